package mask

import "strings"

// A class is a set of bytes.
type class uint16

const (
	digit class = 1 << iota
	lower
	upper
	hexLetter
	nonASCII
	blank
	lineBreak
	quote
	joiner // between the words of a key
	dot
	opening
	closing

	letter = lower | upper
	alnum  = letter | digit
	space  = blank | lineBreak
)

var classes = func() (table [256]class) {
	for members, c := range map[string]class{
		"0123456789": digit, "abcdefghijklmnopqrstuvwxyz": lower, "ABCDEFGHIJKLMNOPQRSTUVWXYZ": upper,
		"abcdefABCDEF": hexLetter, " \t": blank, "\r\n": lineBreak, "\"'`": quote, "_-": joiner, ".": dot,
		"{[(": opening, "}])": closing,
	} {
		for _, b := range []byte(members) {
			table[b] |= c
		}
	}
	for b := 0x80; b < len(table); b++ {
		table[b] = nonASCII
	}
	return table
}()

// at returns text[i], or 0 beyond either end.
func at(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func is(text string, i int, c class) bool { return classes[at(text, i)]&c != 0 }

// skip returns the end of the run of c that starts at i.
func skip(text string, i int, c class) int {
	for i < len(text) && classes[text[i]]&c != 0 {
		i++
	}
	return i
}

// skipTo returns where the first byte of c is from i on, or the text's end.
func skipTo(text string, i int, c class) int {
	for i < len(text) && classes[text[i]]&c == 0 {
		i++
	}
	return i
}

// skipBack returns the start of the run of c that ends at i. It goes back no
// more than maxKeyBytes, which keeps a scan linear.
func skipBack(text string, i int, c class) int {
	for limit := max(i-maxKeyBytes, 0); i > limit && classes[text[i-1]]&c != 0; {
		i--
	}
	return i
}

func all(text string, c class) bool { return skip(text, 0, c) == len(text) }
func has(text string, c class) bool { return skipTo(text, 0, c) < len(text) }

// upTo cuts text short, to bound a search that starts at i.
func upTo(text string, i, bytes int) string { return text[:min(len(text), i+bytes)] }

// fits reports whether text has a shape at i. In a shape, 9 is any digit and f
// any hex digit.
func fits(text string, i int, shape string) bool {
	if i < 0 || i+len(shape) > len(text) {
		return false
	}
	for j := range len(shape) {
		switch b := text[i+j]; {
		case shape[j] == '9' && classes[b]&digit != 0, shape[j] == 'f' && classes[b]&(digit|hexLetter) != 0, shape[j] == b:
		default:
			return false
		}
	}
	return true
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// setOf makes a set of the words in a list.
func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
