package reconcile

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
)

// A Request says what to compare a statement with. It never names a file or a
// database: whoever makes it also hands over the statement's bytes.
type Request struct {
	// Name says where the statement came from, for the record of the run.
	Name string
	// Actions are those of the acts that the statement lists. Each may end in *.
	Actions []string
	// Since and Until bound the acts that must be in the statement, as in a search.
	Since, Until string
	// After, unless it is zero, is where the statement before this one ended. A
	// statement's own period then starts no later, so that no day falls between two.
	After time.Time
	statement.Layout
}

// Parameters are those of a request over HTTP.
var Parameters = []search.Filter{
	{Name: "action", Repeatable: true, Help: "Required. The action of the acts that the statement lists. It may end in *."},
	{Name: "id_column", Help: "The column that holds execution.external_id. A Pix API reply and a BigQuery export need none."},
	{Name: "amount_column", Help: "The column to compare with execution.amount, without its sign."},
	{Name: "date_column", Help: "The column whose first and last days are the period, where since and until are not given."},
	{Name: "since", Help: "Acts that ended at or after this must be in the statement: RFC 3339, a date, a month, or an age such as 90d."},
	{Name: "until", Help: "Acts that ended before this must be in the statement."},
	{Name: "row", Repeatable: true, Help: "Keeps only some rows: Tipo=PIX|TED, Tipo!=Tarifa, Histórico~enviado, Valor<0 or Valor>0. Repeated, all must hold."},
	{Name: "sheet", Help: "The sheet of a workbook, or the list in a JSON object, if several fit."},
	{Name: "decimal", Help: "comma or point, if the amounts do not show which they use."},
	{Name: "date_order", Help: "dmy or mdy, if the dates do not show which they use."},
	{Name: "expect_rows", Help: "How many rows the statement must have, before row applies."},
	{Name: "label", Help: "The BigQuery job label that holds a call's id."},
	{Name: "account", Repeatable: true, Help: "A BigQuery user_email whose jobs need an event. By default, every service account."},
	{Name: "name", Help: "Where the statement came from, for the record of the run."},
}

// ParseRequest reads the values of [Parameters], and takes an empty one for absent.
func ParseRequest(params url.Values) (Request, error) {
	list := func(name string) (values []string) {
		for _, value := range params[name] {
			if value = strings.TrimSpace(value); value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	one := func(name string) string { return strings.TrimSpace(params.Get(name)) }
	r := Request{Name: one("name"), Actions: list("action"), Since: one("since"), Until: one("until"), Layout: statement.Layout{
		IDColumn: one("id_column"), AmountColumn: one("amount_column"), DateColumn: one("date_column"), Rows: list("row"), Sheet: one("sheet"),
		Decimal: strings.ToLower(one("decimal")), DateOrder: strings.ToLower(one("date_order")), Label: one("label"), Accounts: list("account"),
	}}
	if text := one("expect_rows"); text != "" {
		if r.ExpectRows, _ = strconv.Atoi(text); r.ExpectRows < 1 {
			return r, invalid("expect_rows", "--expect-rows must be a whole number above 0")
		}
	}
	return r, r.Check()
}

// Check refuses a request that no statement could make right.
func (r Request) Check() error {
	if len(r.Actions) == 0 {
		return invalid("action", "--action is needed: the action of the events that the statement lists, such as schedule_pix")
	}
	for _, pattern := range r.Actions {
		if err := search.CheckPattern(pattern); err != nil {
			return invalid("action", "--action %v", err)
		}
		if record.IsSystem(pattern) {
			return invalid("action", "--action names Trilha's own records, which no statement lists")
		}
	}
	return r.Layout.Check()
}

func invalid(field, format string, args ...any) error {
	return refusal.New(refusal.Invalid, format, args...).At(field)
}
