package mask

import (
	"slices"
	"strings"
)

const (
	minDigits      = 8
	maxDigits      = 19
	maxGroups      = 19
	usualGroups    = 6
	maxGapInNumber = len(") - ")
)

// A number is groups of digits with a little punctuation between them.
type number struct {
	text   string
	groups []group
	// digits are those of all the groups.
	digits []byte
}

type group struct{ start, end int }

func (g group) size() int { return g.end - g.start }

func (n number) start() int { return n.groups[0].start }
func (n number) end() int   { return n.groups[len(n.groups)-1].end }

// gap returns the punctuation before group i.
func (n number) gap(i int) string { return n.text[n.groups[i-1].end:n.groups[i].start] }

// written returns the number as it stands in the text.
func (n number) written() string { return n.text[n.start():n.end()] }

func (n number) hasSizes(sizes ...int) bool {
	return slices.EqualFunc(n.groups, sizes, func(g group, size int) bool { return g.size() == size })
}

// isWhole reports whether the number is all of its text, or of a quoted string.
func (n number) isWhole() bool {
	before, after := skipBack(n.text, n.start(), blank|opening), skip(upTo(n.text, n.end(), maxKeyBytes), n.end(), space)
	if fits(n.text, after, ".0") {
		after += len(".0")
	}
	return (before == 0 || is(n.text, before-1, quote) || n.text[before-1] == '=' || n.text[before-1] == ':') &&
		(after == len(n.text) || is(n.text, after, quote|closing) || n.text[after] == '&' || n.text[after] == ',')
}

// isPart reports whether the number is part of a longer one, or of an amount.
func (n number) isPart() bool {
	text, start, end := n.text, n.start(), n.end()
	before, after := at(text, start-1), at(text, end)
	return is(text, start-2, digit) && (before == '.' || before == '-' || before == ',' && text[start-2] == '0' && !is(text, start-3, digit)) ||
		is(text, end+1, digit) && (after == '.' || after == '-') ||
		fits(text, end, ",99") && !is(text, end+3, digit) && at(text, end+3) != ',' && at(text, end+3) != '/' && before != ',' ||
		before == '$' || before == ' ' && at(text, start-2) == '$'
}

// readGroups appends the groups from i on, as many as fit.
func readGroups(groups []group, text string, i int) []group {
	for len(groups) < cap(groups) {
		end := skip(text, i, digit)
		if is(text, end, letter) {
			break
		}
		groups = append(groups, group{i, end})
		for i = end; i-end < maxGapInNumber && i < len(text) && strings.IndexByte(" .-/()+", text[i]) >= 0; {
			i++
		}
		if !is(text, i, digit) {
			break
		}
	}
	return groups
}

// paperwork has the groups of a bank boleto, a utility boleto in two styles,
// and an NF-e access key. Parts of them pass for identifiers.
var paperwork = [][]int{{5, 5, 5, 6, 5, 6, 1, 14}, {10, 11, 11, 1, 14}, {11, 1, 11, 1, 11, 1, 11, 1}, {4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}}

// number looks at the digits that start at i, taking more and more groups.
func (s *scanner) number(i int) int {
	var groupBuffer [maxGroups]group
	groups := groupBuffer[:0]
	// Only where a row of small numbers starts can it be one, dictated digit by digit.
	if is(s.text, skipBack(s.text, i-1, blank|joiner|dot)-1, digit) && !fits(s.text, i, "9999") {
		groups = groupBuffer[:0:usualGroups]
	}
	groups = readGroups(groups, s.text, i)
	total := 0
	for _, g := range groups {
		total += g.size()
	}
	if total < minDigits || total == minDigits && (s.scope().context|s.assigned.context)&clues == 0 {
		return 0
	}
	for _, sizes := range paperwork {
		if n := (number{groups: groups[:min(len(sizes), len(groups))]}); n.hasSizes(sizes...) &&
			(len(groups) == len(sizes) || groups[len(sizes)].size() != groups[0].size()) {
			return n.end()
		}
	}

	var digitBuffer [maxDigits]byte
	n := number{text: s.text, digits: digitBuffer[:0]}
	var c context
	var best span
	for count, g := range groups {
		if len(n.digits)+g.size() > maxDigits {
			break
		}
		n.groups, n.digits = groups[:count+1], append(n.digits, s.text[g.start:g.end]...)
		if len(n.digits) < minDigits {
			continue
		}
		if len(n.digits)-g.size() < minDigits {
			c = s.contextAt(i, groups[len(groups)-1].end)
		}
		// The shortest reading wins, since what follows a number is often another.
		// Only a foreign phone has no length to go by.
		if found := s.identify(n, c); found.end > 0 &&
			(best.end == 0 || best.Kind == personal || n.isWhole() && found.identifies() || best.Kind == Phone && isOpenEnded(best.Value)) {
			best = found
		}
	}
	switch {
	case best.end == 0:
		return 0
	case best.Kind == personal:
		return s.add(best.start, best.end, personal)
	}
	return s.found(best.start, best.end, best.Identifier, c)
}

// identify returns the span that n is, or the zero span.
func (s *scanner) identify(n number, c context) span {
	whole := func(kind Kind, value string) span { return span{n.start(), n.end(), Identifier{kind, value}} }
	if fits(n.text, n.start(), cpfShape) && len(n.digits) == cpfDigits && validCPF(n.digits) {
		return whole(CPF, string(n.digits))
	}
	if is(n.text, n.start()-1, letter) && !readKey(n.text[skipBack(n.text, n.start(), alnum):n.start()]).is(cpfWord|cnpjWord|phoneWord|cardWord) {
		return span{}
	}
	if found := internationalPhone(n); found.end > 0 {
		return found
	}
	if kind, value := taxID(n, c, s.strict); kind != "" {
		return whole(kind, value)
	}
	if n.isPart() && (c&clues == 0 || !n.isWhole()) {
		return span{}
	}
	if found := brazilianPhone(n, c, s.strict); found.end > 0 {
		return found
	}
	if isCard(n, c, s.strict) {
		return whole(Card, string(n.digits))
	}
	if kind, value := mistypedTaxID(n, c); kind != "" {
		return whole(kind, value)
	}
	if c&surelyPhone != 0 && n.isWhole() && isUnreadablePhone(n) {
		return whole(personal, "")
	}
	return span{}
}
