package statement

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"
)

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	// A stray quote in a description is common. One that swallows rows is caught below.
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	return reader
}

// readCSV takes the separator that gives the widest header with every column.
func (b *builder) readCSV(text io.Reader, start []byte) error {
	b.Format = "csv"
	if !bytes.Contains(start, []byte("\n")) && bytes.Contains(start, []byte("\r")) {
		text, start = macLines{text}, bytes.ReplaceAll(start, []byte("\r"), []byte("\n"))
	}
	var (
		search    headerSearch
		widest    header
		line      int
		separator rune
	)
	for _, candidate := range ",;\t|" {
		if h, at := search.find(b, csvRows(newCSVReader(bytes.NewReader(start), candidate))); len(h.texts) > len(widest.texts) {
			widest, line, separator = h, at, candidate
		}
	}
	if line == 0 && hasJSONLine.Match(start) {
		return invalid("the statement has text before its JSON, such as a comment; take that out")
	}
	if line == 0 {
		return search.failure()
	}
	t, err := b.startTable(widest, line)
	if err != nil {
		return err
	}
	return t.readCSVRows(text, separator)
}

// csvRows stops at a failure, which with lazy quotes can only be the source's.
func csvRows(reader *csv.Reader) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for {
			cells, err := reader.Read()
			if err != nil {
				return
			}
			if line, _ := reader.FieldPos(0); !yield(line, cells) {
				return
			}
		}
	}
}

// endMark is a row that is put after the file's last. If it does not come out as
// a row, a quote was open.
const endMark = "\x00end"

func (t *table) readCSVRows(text io.Reader, separator rune) error {
	source := &limiter{r: text, left: maxRowBytes, refusal: errRowTooLarge}
	var (
		// shortLine is the row before this one, if it has too few cells.
		shortLine int
		// failure is that row's, which being cut off would explain better.
		failure error
	)
	for line, cells := range csvRows(newCSVReader(io.MultiReader(source, strings.NewReader("\n"+endMark)), separator)) {
		source.left = maxRowBytes
		isEnd, isSummary := len(cells) == 1 && cells[0] == endMark, func() bool { return slices.ContainsFunc(cells, summary.MatchString) }
		switch {
		case isEnd && shortLine > 0 && source.last != '\n':
			return invalid("the file ends in the middle of line %d, so it is cut off; export or download it again", shortLine)
		case isEnd || failure != nil:
			return failure
		case strings.HasSuffix(cells[len(cells)-1], endMark):
			return invalid("a quote in line %d is never closed, so the file is cut off or damaged; export it again", line)
		case line <= t.line:
			continue
		case slices.ContainsFunc(cells, func(text string) bool { return t.holdsRows(text, separator) }):
			return invalid("a quote in line %d is closed only lines later, and hides the rows between; export the file again, with the quotes inside cells doubled", line)
		case t.isSpill(cells) && !isSummary():
			return invalid("line %d has %d cells, and the header has %d; a cell that holds the separator, as 2300,00 may, must be in quotes", line, len(cells), len(t.header.texts))
		}
		if shortLine = 0; len(cells) < len(t.header.texts) && filled(cells) > 0 && !isSummary() {
			shortLine = line
		}
		failure = t.add(line, cells)
	}
	return cmp.Or(failure, source.err)
}

// holdsRows reports whether a cell spans lines, and has a quote and a whole row's
// separators. A query may well have all three, so an export of jobs is not judged.
func (t *table) holdsRows(text string, separator rune) bool {
	return !t.isJobs && strings.Contains(text, "\n") && strings.Contains(text, `"`) && strings.Count(text, string(separator)) >= len(t.header.texts)-1
}

// macLines turns the line ends of "CSV (Macintosh)" into those that package csv knows.
type macLines struct{ io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
