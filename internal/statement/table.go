package statement

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// maxTitleRows is how far down a header may be.
const maxTitleRows = 100

// A table is the rows below a header, in CSV or in a sheet.
type table struct {
	*builder
	header header
	// line is the header's.
	line int
	// at has the position of each of the plan's columns, or -1.
	at    []int
	cells []cell
	// bareSum is the line of an amount on its own, which is a total only if no row follows.
	bareSum int
}

// A headerSearch looks for the header in each way of reading a file.
type headerSearch struct {
	// closest is the row that is most like a header, and lacks is what it lacks.
	closest header
	lacks   name
	score   int
}

// find returns the first of rows that has every column, and its line, or 0.
func (s *headerSearch) find(b *builder, rows iter.Seq2[int, []string]) (header, int) {
	count := 0
	for line, cells := range rows {
		if filled(cells) == 0 {
			continue
		}
		h := newHeader(cells)
		p := b.planFor(h.has)
		lacks, isMissing := p.missing(h.has)
		if !isMissing {
			return h, line
		}
		score := filled(cells)
		if h.has(p.columns[idCell]) {
			score += maxRowBytes
		}
		if score > s.score {
			s.closest, s.lacks, s.score = h, lacks, score
		}
		if count++; count == maxTitleRows {
			break
		}
	}
	return header{}, 0
}

func (s *headerSearch) failure() error {
	if s.score == 0 {
		return ErrEmpty
	}
	return errNoColumn(s.lacks, s.closest.texts)
}

func filled(cells []string) (count int) {
	for _, text := range cells {
		if trim(text) != "" {
			count++
		}
	}
	return count
}

func (b *builder) startTable(h header, line int) (*table, error) {
	b.plan = b.planFor(h.has)
	t := &table{builder: b, header: h, line: line, cells: make([]cell, len(b.columns))}
	for _, n := range b.columns {
		at, err := h.find(n)
		if err != nil {
			return nil, err
		}
		t.at = append(t.at, at)
	}
	return t, nil
}

func (t *table) add(line int, texts []string) error {
	if line <= t.line {
		return nil
	}
	for i, at := range t.at {
		if t.cells[i] = (cell{}); at >= 0 && at < len(texts) {
			t.cells[i] = cell{Kind: jsontree.String, Text: trim(decode(texts[at]))}
		}
	}
	if t.isNotData(texts) {
		return nil
	}
	if t.cells[idCell].Text == "" && filled(texts) == 1 {
		if passes, _ := t.passes(line, t.cells); passes && t.cells[amountCell].Text != "" { // One that cannot be tested is no amount.
			t.bareSum = cmp.Or(t.bareSum, line)
		}
		return nil
	}
	rows := t.Rows
	if err := t.builder.add(line, t.cells); err != nil {
		return err
	}
	if t.bareSum > 0 && t.Rows > rows {
		return t.errNoID(t.bareSum)
	}
	return nil
}

// summary starts the cell that names a row of totals, a balance or a footer.
var summary = regexp.MustCompile(`(?i)^[\s"*#(]*((sub-?|grand |valor )?tota(l|is|ls)|soma|sum|s ?a ?l ?d ?o|((opening|closing) )?balance|gerado|emitido|generated|exported|\d+ (rows?|linhas?|registros?))($|[\s:)])`)

// isNotData reports whether a row is blank, the header again, a total, or a note.
func (t *table) isNotData(texts []string) bool {
	id := t.cells[idCell].Text
	switch hasSpace := strings.ContainsFunc(id, unicode.IsSpace); {
	case strings.Trim(id, "0-–") == "": // Some banks fill the id of a balance with these.
		return isRule(id) || filled(texts) == 0 || slices.ContainsFunc(texts, summary.MatchString)
	case id == t.header.texts[t.at[idCell]], isRule(id):
		return true
	case hasSpace && filled(texts) == 1 && filled(t.header.texts) > 1:
		return true
	case hasSpace || !strings.ContainsFunc(id, unicode.IsDigit):
		return summary.MatchString(id)
	case t.at[idCell] > 0 && len(id) < 8 && id == strconv.Itoa(t.Rows+t.LeftOut): // A total that counts the rows.
		return fold(texts[0]) == "total"
	}
	return false
}

// isRule reports whether text is a line drawn across the page.
func isRule(text string) bool { return len(text) > 2 && strings.Trim(text, "-=_+ ") == "" }

// isSpill reports whether a row is longer than the header by more than blanks.
func (t *table) isSpill(texts []string) bool {
	width := len(t.header.texts)
	return len(texts) > width && filled(texts[width:]) > 0
}
