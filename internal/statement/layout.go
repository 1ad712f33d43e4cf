package statement

import (
	"github.com/trilha-audit/trilha/internal/refusal"
)

// A Layout says how to read a statement. A reply of the Pix API and an export
// of BigQuery jobs need none of it.
type Layout struct {
	// A column is named in any case, with or without accents. Valor#2 is the
	// second that fits Valor, and valor.original is a member of a JSON object.
	IDColumn, AmountColumn, DateColumn string
	// Rows are tests that a row must all pass: Tipo=PIX|TED, Tipo!=Tarifa,
	// Histórico~enviado, Valor<0 or Valor>0.
	Rows []string
	// Sheet is the sheet of a workbook, or the list in a JSON object, if several fit.
	Sheet string
	// Decimal is comma or point, for a column that does not show which it uses.
	Decimal string
	// DateOrder is dmy or mdy, likewise.
	DateOrder string
	// ExpectRows, unless it is 0, is how many rows there must be before the tests.
	ExpectRows int
	// Label is the key of the BigQuery job label that holds a call's id.
	Label string
	// Accounts are the user_email values whose jobs need an event. By default
	// they are all service accounts.
	Accounts []string
}

// Check refuses a layout that no statement could be read with.
func (l Layout) Check() error {
	switch {
	case l.Decimal != "" && l.Decimal != "comma" && l.Decimal != "point":
		return invalid("--decimal must be comma, as in 2.300,00, or point, as in 2,300.00").At("decimal")
	case l.DateOrder != "" && l.DateOrder != "dmy" && l.DateOrder != "mdy":
		return invalid("--date-order must be dmy, as in 31/01/2026, or mdy, as in 01/31/2026").At("date_order")
	case l.ExpectRows < 0:
		return invalid("--expect-rows must be a whole number above 0").At("expect_rows")
	}
	_, err := parseRowTests(l.Rows)
	return err
}

func invalid(format string, args ...any) *refusal.Error {
	return refusal.New(refusal.Invalid, format, args...)
}
