package mask

import (
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// readDecoded reads the text again without one layer of encoding, and maps the
// spans back. Both readings count: an encoded & does not end a password, and
// LIKE '%41855764636%' is not encoded at all.
func (s *scanner) readDecoded(c context, decodings int) {
	first, middle := s.first, len(s.spans)
	decoded, offsets := decode(s.text)
	s.read(decoded, c, decodings-1)

	raw, inner := s.spans[first:middle], s.spans[middle:]
	for i := range inner {
		inner[i].start, inner[i].end = int(offsets[inner[i].start]), int(offsets[inner[i].end])
	}
	sortSpans(raw)
	sortSpans(inner)
	// Where both found an identifier, the decoded one is spelt right.
	next := 0
	kept := slices.DeleteFunc(raw, func(r span) bool {
		for next < len(inner) && (inner[next].end <= r.start || !inner[next].identifies()) {
			next++
		}
		if !r.identifies() || next == len(inner) {
			return false
		}
		// An id has no shape to show that a shorter reading is all of it.
		return inner[next].start < r.end && (r.Kind != ID || inner[next].start <= r.start && inner[next].end >= r.end)
	})
	s.spans = append(s.spans[:first+len(kept)], inner...)
}

// decode also returns where in text each byte, and the end, came from.
func decode(text string) (string, []int32) {
	decoded, offsets := make([]byte, 0, len(text)), make([]int32, 0, len(text)+1)
	for i := 0; i < len(text); {
		r, width := decodeAt(text, i)
		switch {
		case width == 0:
			decoded, width = append(decoded, text[i]), 1
		case r != invisible:
			decoded = utf8.AppendRune(decoded, r)
		}
		for len(offsets) < len(decoded) {
			offsets = append(offsets, int32(i))
		}
		i += width
	}
	return string(decoded), append(offsets, int32(len(text)))
}

const invisible rune = -1

// decodeAt reads a percent-encoded character, a JSON escape, an HTML entity or
// a lookalike of an ASCII character. The width is 0 if there is none at i.
func decodeAt(text string, i int) (r rune, width int) {
	switch text[i] {
	case '%':
		return percentEncoded(text, i)
	case '&':
		if end := skip(upTo(text, i, maxWordBytes), i+2, alnum); at(text, end) == ';' {
			if decoded := []rune(html.UnescapeString(text[i : end+1])); len(decoded) == 1 {
				return decoded[0], end + 1 - i
			}
		}
	case '\\':
		if fits(text, i, `\uffff`) {
			return hexValue(text[i+2 : i+6]), len(`\uffff`)
		}
		if j := strings.IndexByte(`"'\/nrt`, at(text, i+1)); j >= 0 {
			return rune("\"'\\/\n\r\t"[j]), len(`\n`)
		}
	case 0xC2, 0xE2, 0xEF:
		switch r, width = utf8.DecodeRuneInString(text[i:]); {
		case r == '\u00a0', r == '\u2007', r == '\u2009', r == '\u202f':
			return ' ', width
		case r >= '\u2010' && r <= '\u2013', r == '\u2212':
			return '-', width
		case r == '\u00ad', r >= '\u200b' && r <= '\u200f', r >= '\u202a' && r <= '\u202e', r == '\u2060', r == '\ufeff':
			return invisible, width
		case r >= '！' && r <= '～':
			return r - '！' + '!', width
		}
	}
	return 0, 0
}

func percentEncoded(text string, i int) (r rune, width int) {
	var bytes [utf8.UTFMax]byte
	n := 0
	for ; !utf8.FullRune(bytes[:n]) && fits(text, i+3*n, "%ff"); n++ {
		bytes[n] = byte(hexValue(text[i+3*n+1 : i+3*n+3]))
	}
	if r, _ = utf8.DecodeRune(bytes[:n]); r == utf8.RuneError || r < ' ' && classes[r]&space == 0 {
		return 0, 0
	}
	return r, 3 * n
}

func hexValue(digits string) rune {
	value, _ := strconv.ParseUint(digits, 16, 16) // The caller has checked them.
	return rune(value)
}
