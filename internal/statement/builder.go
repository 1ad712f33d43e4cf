package statement

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// The cells that a format hands to the builder, in this order. Those of the row
// tests follow.
const (
	idCell = iota
	amountCell
	dateCell
	pixTimeCell
	labelsCell
	accountCell
	bytesCell
	tablesCell
	parentCell
	errorCell
	firstTestCell
)

// A cell is a JSON value. Those of a table are all strings.
type cell = jsontree.Node

// A plan has the name of each cell's column. It is blank for one that is not read.
type plan struct {
	columns []name
	isJobs  bool
}

// A builder makes a Statement of the rows that a format gives it.
type builder struct {
	*Statement
	plan
	layout Layout
	tests  []rowTest
	days   days
	pix    pixPeriod
	// parents has the parent_job_id of each job that has one.
	parents map[int]string
}

func newBuilder(layout Layout, zone *time.Location) (*builder, error) {
	if err := layout.Check(); err != nil {
		return nil, err
	}
	b := &builder{Statement: &Statement{repeats: map[int][]row{}}, layout: layout, days: days{zone: zone}, parents: map[int]string{}}
	b.tests, _ = parseRowTests(layout.Rows) // Check has.
	return b, nil
}

// planFor chooses columns, given which ones there are. Those that have a
// parameter must be among them.
func (b *builder) planFor(has func(name) bool) plan {
	p := plan{columns: make([]name, firstTestCell)}
	id, amount, known := newName("id_column", b.layout.IDColumn), newName("amount_column", b.layout.AmountColumn), func(text string) name { return newName("", text) }
	isID := func(text string) bool { return has(known(text)) && (id.text == "" || id.folded == fold(text)) }
	switch {
	case isID("job_id") && (has(known("total_bytes_billed")) || has(known("labels")) || has(known("user_email"))):
		p.isJobs, id = true, newName("id_column", cmp.Or(id.text, "job_id"))
		p.columns[labelsCell], p.columns[accountCell], p.columns[bytesCell] = known("labels"), known("user_email"), known("total_bytes_billed")
		p.columns[tablesCell], p.columns[parentCell], p.columns[errorCell] = known("referenced_tables"), known("parent_job_id"), known("error_result")
	case isID("endToEndId"):
		if id.text == "" && amount.text == "" && has(known("valor")) {
			amount = newName("amount_column", "valor")
		}
		id, p.columns[pixTimeCell] = newName("id_column", cmp.Or(id.text, "endToEndId")), known("horario")
	case isID("txid") && has(known("calendario")) && has(known("valor.original")): // A charge of the Pix API.
		if id.text == "" && amount.text == "" || amount.folded == "valor" {
			amount = newName("amount_column", "valor.original")
		}
		id = newName("id_column", cmp.Or(id.text, "txid"))
	}
	p.columns[idCell], p.columns[amountCell], p.columns[dateCell] = id, amount, newName("date_column", b.layout.DateColumn)
	for _, test := range b.tests {
		p.columns = append(p.columns, test.column)
	}
	return p
}

// missing returns a column that the plan needs and has denies.
func (p plan) missing(has func(name) bool) (name, bool) {
	for i, n := range p.columns {
		if (i == idCell || n.parameter != "" && n.text != "") && !has(n) {
			return n, true
		}
	}
	return name{}, false
}

func (b *builder) add(line int, cells []cell) error {
	if b.Rows+b.LeftOut == MaxRows {
		return errTooLarge
	}
	if ok, err := b.passes(line, cells); !ok {
		b.LeftOut++
		return err
	}
	id, err := b.readID(line, cells[idCell])
	if err != nil {
		return err
	}
	amount, err := b.amounts.add(line, cells[amountCell], b.Format == "xlsx")
	if err != nil {
		return invalid("the amount in %s %d %v; check --amount-column, or leave such rows out with --row", b.Place(), line, err).At("amount_column")
	}
	if !b.days.add(cells[dateCell].Text) {
		return invalid("the date in %s %d is not one such as 2026-01-31 or 31/01/2026; check --date-column, or give --since and --until instead", b.Place(), line).At("date_column")
	}
	b.pix.add(cells[pixTimeCell].Text)
	b.Rows++
	n, isNew := b.IDs.Add(id)
	if !isNew {
		b.repeats[n] = append(b.repeats[n], row{uint32(line), amount})
		return nil
	}
	b.first = append(b.first, row{uint32(line), amount})
	if b.isJobs {
		return b.addJob(line, cells)
	}
	return nil
}

// rounded is how a spreadsheet writes a long number.
var rounded = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d+$`)

func (b *builder) readID(line int, c cell) (string, error) {
	// These two keep a spreadsheet from taking an id for a number.
	id := strings.TrimPrefix(c.Text, "'")
	if quoted, ok := strings.CutPrefix(id, `="`); ok {
		id = strings.TrimSuffix(quoted, `"`)
	}
	switch {
	case id == "":
		return "", b.errNoID(line)
	case len(id) > trilha.MaxIDBytes:
		return "", invalid("the id in %s %d is longer than %d bytes, which no external_id is; check --id-column", b.Place(), line, trilha.MaxIDBytes).At("id_column")
	case strings.Contains(id, "+") && rounded.MatchString(id):
		return "", invalid("the id in %s %d was rounded by a spreadsheet, as in 1.23E+17; export again, with that column as text", b.Place(), line)
	}
	return id, nil
}

func (b *builder) errNoID(line int) error {
	return invalid("%s %d has no id, so no event can account for it; if such rows are not executions, leave them out with --row '%s!='",
		b.Place(), line, printableList([]string{b.columns[idCell].text})).At("row")
}

// bqDefaultRows is where the bq command stops, unless it is told otherwise.
const bqDefaultRows = 100

func (b *builder) finish() (err error) {
	switch count := b.Rows + b.LeftOut; {
	case b.layout.ExpectRows > 0 && count != b.layout.ExpectRows:
		return invalid("the statement has %d rows, and --expect-rows says %d; export it again", count, b.layout.ExpectRows).At("expect_rows")
	case b.Rows == 0:
		return ErrEmpty
	case b.isJobs && count == bqDefaultRows && b.layout.ExpectRows == 0:
		return invalid("the export has exactly 100 jobs, which is where bq query stops; run it with a higher --max_rows or, if there are no more, give --expect-rows 100").At("expect_rows")
	}
	b.HasAmounts = b.columns[amountCell].text != ""
	if !b.amounts.settle(b.layout.Decimal) {
		return invalid("the amount in %s %d has one separator and then three digits, as 1.234 does, and the column does not show whether that is thousands or decimals; "+
			"give --decimal comma for amounts such as 2.300,00, or --decimal point for 2,300.00", b.Place(), b.amounts.ambiguousLine).At("decimal")
	}
	if b.layout.DateColumn == "" {
		b.Since, b.Until = b.pix.period()
	} else if b.Since, b.Until, err = b.days.period(b.layout.DateOrder); err != nil {
		return err
	}
	b.linkScripts()
	return nil
}

// chosen returns the candidates that --sheet leaves.
func (b *builder) chosen(candidates []string) []string {
	if b.layout.Sheet == "" {
		return candidates
	}
	if slices.Contains(candidates, b.layout.Sheet) {
		return []string{b.layout.Sheet}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(text string) bool { return fold(text) != fold(b.layout.Sheet) })
}
