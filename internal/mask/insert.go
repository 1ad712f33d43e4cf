package mask

import "strings"

// insert pairs the columns before the VALUES at keyword with the rows from i on.
func (s *scanner) insert(keyword, i int) {
	text := s.text
	listEnd := skipBack(text, keyword, space) - 1
	if i < s.insertTo || at(text, listEnd) != ')' {
		return
	}
	listStart := strings.LastIndexByte(text[:listEnd], '(') + 1
	var columns []context
	var hasCPF context
	for name := range strings.SplitSeq(text[listStart:listEnd], ",") {
		c, _ := context(0).underPath(strings.TrimSpace(name))
		columns, hasCPF = append(columns, c), hasCPF|c&surelyCPF
	}
	s.cells = s.cells[:0]
	for at(text, i) == '(' {
		for column := 0; i < len(text) && text[i] != ')'; column++ {
			start := skip(text, i+1, space)
			i = cellEnd(text, start)
			if column >= len(columns) || start == i {
				continue
			}
			c := columns[column]
			if c&maybeName != 0 && hasCPF != 0 {
				c |= isPersonal
			}
			if c&(isPersonal|isSecret) != 0 {
				valueStart, valueEnd, _ := valueAt(text[:i], start, c)
				s.hideValue(text, valueStart, valueEnd, c)
			}
			s.cells = append(s.cells, assignment{start, i, c, true})
		}
		if i = skip(text, min(i+1, len(text)), space); at(text, i) == ',' {
			i = skip(text, i+1, space)
		}
	}
	// The values are still to be scanned, from their start.
	s.insertTo, s.personalTo = i, 0
}

// cellEnd returns where the comma or parenthesis after the value at i is.
func cellEnd(text string, i int) int {
	for ; i < len(text) && text[i] != ',' && text[i] != ')'; i++ {
		if is(text, i, quote) {
			i = closingQuote(text, i)
		} else if is(text, i, opening) {
			i = closingBracket(text, i)
		}
	}
	return min(i, len(text))
}
