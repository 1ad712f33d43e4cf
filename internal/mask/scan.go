package mask

import (
	"cmp"
	"slices"
	"strings"
)

// A span is a part of a text that must be hidden. Only an identifier has a Value.
type span struct {
	start, end int
	Identifier
}

func (s span) identifies() bool { return s.Value != "" }

// A scanner finds spans. The zero value is ready, and can be used again.
//
// It takes linear time: every search from a trigger is either bounded by a
// constant, or moves one of the marks that keep it from being repeated.
type scanner struct {
	// rules are nil in the scanner of the built-in rules.
	rules *Rules
	spans []span
	// scopes are the brackets that are open, under one for the whole text.
	scopes []scope
	// headings are the keys that the present line is indented under.
	headings []heading
	// names wait for a CPF to turn up in their scope.
	names []span
	// cells are the values of a table or an SQL INSERT that the scan has yet to pass.
	cells []assignment
	pass
}

// A pass is the state of one reading of one text.
type pass struct {
	text string
	// first is where its spans start.
	first  int
	strict bool
	// encoded is whether decoding the text would change it.
	encoded bool
	// assigned is the last value that was given to a key.
	assigned assignment
	// The last identifier found lends its context to the next in a list.
	lastEnd     int
	lastContext context
	// untracked counts the brackets open beyond maxScopes.
	untracked int

	// How far each kind of search has got.
	personalTo, tableTo, insertTo, notJWTTo, notSecretTo, tokenTo, userinfoTo int
}

// maxDecodings is how many layers of escapes and percent-encoding are undone.
const maxDecodings = 3

// scan returns text's spans, which may overlap, in order and with the outer
// ones first. They are good until the next scan.
func (s *scanner) scan(text string, c context) []span {
	s.spans = s.spans[:0]
	if c&(isSecret|maybeSecret|isPersonal) != 0 && s.hideValue(text, 0, len(text), c) == secret {
		return s.spans
	}
	if !mayHoldSomething(text) {
		return s.spans
	}
	s.read(text, c&^(byKey|ruled), maxDecodings)
	if len(s.spans) > 1 {
		sortSpans(s.spans)
		s.spans = slices.Compact(s.spans)
	}
	return s.spans
}

// mayHoldSomething is false of most keys and labels: joined words, too short for
// a credential and with too few digits for an identifier.
func mayHoldSomething(text string) bool {
	if len(text) >= minTokenBytes {
		return true
	}
	digits := 0
	for i := range len(text) {
		c := classes[text[i]]
		if c == 0 || c&(space|quote|opening|nonASCII) != 0 {
			return true
		}
		digits += int(c & digit)
	}
	return digits >= minDigits || digits >= 2 && len(text) >= cnpjDigits
}

// scanWhole returns one span, over all of text, if text is one identifier.
func (s *scanner) scanWhole(text string, c context) []span {
	spans := s.scan(text, c)
	if !coversAll(text, spans) || !spans[0].identifies() {
		return nil
	}
	spans[0].start, spans[0].end = 0, len(text)
	return spans[:1]
}

func coversAll(text string, spans []span) bool {
	return len(spans) > 0 && isPadding(text[:spans[0].start]) && isPadding(text[spans[0].end:])
}

// isPadding allows for the invisible characters that come with a pasted value.
func isPadding(text string) bool {
	return strings.Trim(text, " \t\r\n\u00a0\u200b\u200e\u202a\u202c\ufeff") == ""
}

func sortSpans(spans []span) { slices.SortStableFunc(spans, compareSpans) }

func compareSpans(a, b span) int {
	rank := func(s span) int {
		switch s.Kind {
		case secret:
			return 0
		case personal:
			return 2
		}
		return 1
	}
	return cmp.Or(a.start-b.start, b.end-a.end, rank(a)-rank(b))
}

// Most bytes cannot start or give away anything, and the scan runs past them.
var triggers = func() (table [256]uint8) {
	for _, b := range []byte("0123456789-_ABbJ$@/:=>\"'{[(}])\n&%\\\xC2\xE2\xEF") {
		table[b] = 1
	}
	return table
}()

// nextTrigger takes four bytes at a step: this loop sees every byte of every event.
func nextTrigger(text string, i int) int {
	rest := text[min(i, len(text)):]
	for len(rest) >= 4 && triggers[rest[0]]|triggers[rest[1]]|triggers[rest[2]]|triggers[rest[3]] == 0 {
		rest = rest[4:]
	}
	for len(rest) > 0 && triggers[rest[0]] == 0 {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// read appends the spans of text, and then those of text decoded.
func (s *scanner) read(text string, c context, decodings int) {
	s.pass = pass{text: text, first: len(s.spans), strict: c&strict != 0}
	s.scopes = append(s.scopes[:0], scope{context: c})
	s.headings, s.names, s.cells = s.headings[:0], s.names[:0], s.cells[:0]
	if s.rules != nil {
		s.matchPatterns(c)
	}
	s.table(0)
	for i := nextTrigger(text, 0); i < len(text); {
		i = nextTrigger(text, max(i+1, s.trigger(i)))
	}
	for len(s.names) > 0 {
		s.closeScope()
	}
	if s.encoded && decodings > 0 {
		s.readDecoded(c, decodings)
	}
}

// trigger looks at what is around the byte at i. Like the methods that it
// calls, it returns where the scan may go on from, or 0 for the next byte.
func (s *scanner) trigger(i int) int {
	text := s.text
	switch text[i] {
	case 'A', 'B', 'b', '$':
		if !is(text, i-1, alnum) {
			return s.credential(i)
		}
	case 'J':
		return s.jwt(i - len("ey"))
	case '-', '_':
		if is(text, i-1, letter) {
			start := skipBack(text, i, alnum)
			return max(s.credential(start), s.uuid(start))
		}
		return max(s.pem(i), s.userFlag(i))
	case '@':
		return s.email(i)
	case '/':
		// A CNPJ may have no digit before its slash.
		return max(s.cnpj(i-len("AB.CDE.FGH")), s.cnpj(i-len("ABCDEFGH")))
	case ':':
		if strings.HasPrefix(text[i:], "://") {
			return s.urlPassword(i + len("://"))
		}
		return s.assignment(i)
	case '=':
		return s.assignment(i)
	case '>':
		return s.element(i)
	case '"', '\'':
		return s.operand(i)
	case '{', '[', '(':
		return s.open(i)
	case '}', ']', ')':
		s.close()
	case '\n':
		s.table(i + 1)
	case '%', '&', '\\', 0xC2, 0xE2, 0xEF:
		if !s.encoded {
			_, width := decodeAt(text, i)
			s.encoded = width > 0
		}
	default:
		return s.wordWithDigit(i)
	}
	return 0
}

// wordWithDigit looks at the run of letters and digits whose first digit is at i.
func (s *scanner) wordWithDigit(i int) int {
	text := s.text
	start, end := skipBack(text, i, alnum), skip(text, i, alnum)
	if next := s.credential(start); next > 0 {
		return next
	}
	if next := s.afterItsName(start); next > 0 {
		return next
	}
	if next := s.uuid(start); next > 0 {
		return next
	}
	if next := max(s.iban(start), s.brCode(i), s.cnpj(start)); next > 0 {
		return next
	}
	// Digits inside a word, such as a hash, are never an identifier: only those
	// that end it can be, as in CPF12345678909.
	if skip(text, i, digit) == end {
		return max(end, s.number(i))
	}
	if i-start > len("CNPJ") || !hasPrefixFold(text[start:], "CNPJ") {
		return end
	}
	return max(end, s.cnpj(i))
}

// add notes a span that has no identifier.
func (s *scanner) add(start, end int, kind Kind) int {
	s.spans = append(s.spans, span{start, end, Identifier{Kind: kind}})
	if kind == personal {
		s.personalTo = max(s.personalTo, end)
	}
	return end
}

// found notes an identifier, and the context that it stood in.
func (s *scanner) found(start, end int, id Identifier, c context) int {
	s.spans = append(s.spans, span{start, end, id})
	s.lastEnd, s.lastContext = end, c
	if id.Kind == CPF {
		s.scope().hasCPF = true
	}
	return end
}

// hideValue hides text[start:end] if its key alone makes it personal or secret.
func (s *scanner) hideValue(text string, start, end int, c context) Kind {
	value := text[start:end]
	kind := personal
	switch {
	case isPadding(value) || alreadyMasked(value):
		return ""
	case c&isSecret != 0, c&maybeSecret != 0 && len(value) >= minTokenBytes && has(value, digit) && !has(value, space):
		kind = secret
	case c&isPersonal == 0, c&isAddress != 0 && strings.HasPrefix(value, "0x") && all(value[2:], digit|hexLetter):
		return ""
	case c&asID != 0 && s.rules != nil && !is(text, start-1, opening):
		s.addAs(text, start, end, asID)
		return ID
	}
	s.add(start, end, kind)
	return kind
}

func alreadyMasked(value string) bool {
	switch value {
	case "[REDACTED]", "[redacted]", "<redacted>", "[FILTERED]":
		return true
	}
	return isMask(value) || strings.Contains(value, "***") && 3*strings.Count(value, "*") >= len(value)
}

func isMask(value string) bool {
	_, hasPseudonym := ParseMask(value)
	return hasPseudonym || value == personalMask || value == secretMask || value == vaultMask
}
