package mask

import (
	"slices"
	"strings"
)

const maxHeaderBytes = 1024

// columnsOf returns the context of each column in a list of names.
func (s *scanner) columnsOf(names, separator string) (columns []context) {
	var together context
	for name := range strings.SplitSeq(names, separator) {
		c, _ := s.under(0, strings.TrimSpace(name))
		columns, together = append(columns, c), together|c
	}
	for i, c := range columns {
		if c&maybeName != 0 && together&surelyCPF != 0 {
			columns[i] |= isPersonal
		}
	}
	return columns
}

// table gives each cell its column's context, if a CSV, TSV or Markdown table
// starts on the line at from. It stops at a line with another number of cells.
func (s *scanner) table(from int) {
	text := s.text
	i := from + strings.IndexByte(upTo(text, from, maxHeaderBytes)[from:], '\n')
	if i < from || from < max(s.tableTo, s.insertTo) || s.strict {
		return
	}
	header := strings.TrimSuffix(text[from:i], "\r")
	first := strings.IndexAny(header, ",;\t|")
	if first < 0 || strings.Contains(header, ", ") || strings.Contains(header, "; ") || strings.ContainsAny(header, ":=({?!") {
		return
	}
	separator := header[first]
	// Lines of code end in a comma or a semicolon too.
	if strings.HasSuffix(header, ",") || separator == ';' && first == len(header)-1 {
		return
	}
	columns := s.columnsOf(header, string(separator))
	if !slices.ContainsFunc(columns, func(c context) bool { return c&(clues|isPersonal|isSecret) != 0 }) {
		return
	}
	personalTo := s.personalTo
	for i < len(text) {
		row := len(s.cells)
		for more := true; more; more = at(text, i) == separator {
			start := i + 1
			if i = start; at(text, i) == '"' {
				i = closingQuote(text, i)
			}
			for i < len(text) && text[i] != separator && text[i] != '\n' {
				i++
			}
			if len(s.cells)-row > len(columns) {
				break
			}
			s.cells = append(s.cells, assignment{start: start, end: i, decisive: true})
		}
		if len(s.cells)-row != len(columns) {
			s.cells = s.cells[:row]
			break
		}
		for column, c := range columns {
			cell := &s.cells[row+column]
			for cell.context = c; cell.start < cell.end && is(text, cell.start, space|quote); {
				cell.start++
			}
			if value := strings.TrimRight(text[cell.start:cell.end], " \r\""); strings.Trim(value, "-:") != "" {
				s.hideValue(text, cell.start, cell.start+len(value), c)
			}
		}
		// Only the cells that say something are worth remembering.
		s.cells = s.cells[:row+len(slices.DeleteFunc(s.cells[row:], func(cell assignment) bool { return cell.context&(clues|opaque|serial) == 0 }))]
	}
	s.tableTo, s.personalTo = i, personalTo
}

// insert pairs the columns before the VALUES at keyword with the rows from i on.
func (s *scanner) insert(keyword, i int) {
	text := s.text
	listEnd := skipBack(text, keyword, space) - 1
	if i < s.insertTo || at(text, listEnd) != ')' {
		return
	}
	listStart := strings.LastIndexByte(text[:listEnd], '(') + 1
	columns := s.columnsOf(text[listStart:listEnd], ",")
	s.cells = s.cells[:0]
	personalTo := s.personalTo
	for at(text, i) == '(' {
		for column := 0; i < len(text) && text[i] != ')'; column++ {
			start := skip(text, i+1, space)
			i = cellEnd(text, start)
			if column >= len(columns) || start == i {
				continue
			}
			c := columns[column]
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
	s.insertTo, s.personalTo = i, personalTo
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
