package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/statement"
)

// A field with a param tag is sent as that parameter of the API.
type reconcileCmd struct {
	File string `arg:"" optional:"" help:"CSV, xlsx, JSON or JSON Lines; - for standard input."`

	Action       []string `param:"action" required:"" sep:"none" placeholder:"ACTION" help:"The action of the events that the statement lists; may end in *. May be repeated."`
	IDColumn     string   `param:"id_column" aliases:"id_column" placeholder:"NAME" help:"The column that holds execution.external_id. A Pix API reply and a BigQuery export need none."`
	AmountColumn string   `param:"amount_column" aliases:"amount_column" placeholder:"NAME" help:"The column to compare with execution.amount, without its sign."`
	Since        string   `param:"since" placeholder:"TIME" help:"Acts that ended at or after this must be in the statement. By default, all in the trail must."`
	Until        string   `param:"until" placeholder:"TIME" help:"Acts that ended before this must be in the statement."`
	DateColumn   string   `param:"date_column" aliases:"date_column" placeholder:"NAME" help:"Take the period from this column's first and last days."`
	Row          []string `param:"row" sep:"none" placeholder:"TEST" help:"Keep only some rows: 'Tipo=PIX|TED', 'Tipo!=Tarifa', 'Histórico~enviado', 'Valor<0'. May be repeated."`

	Sheet      string `param:"sheet" placeholder:"NAME" help:"The sheet of a workbook, or the list in a JSON object, if several fit."`
	Decimal    string `param:"decimal" placeholder:"comma|point" help:"The decimal mark, if the amounts do not show it."`
	DateOrder  string `param:"date_order" aliases:"date_order" placeholder:"dmy|mdy" help:"Whether the day or the month is first, if the dates do not show it."`
	ExpectRows string `param:"expect_rows" aliases:"expect_rows" placeholder:"N" help:"Refuse a statement with any other number of rows."`

	Query    string `placeholder:"SQL" help:"Instead of a file, the rows of this SELECT. This command runs it, not the server."`
	Database string `placeholder:"URL" help:"The PostgreSQL database to run --query on (default: TRILHA_RECONCILE_DATABASE)."`

	Label   string   `param:"label" placeholder:"KEY" help:"The BigQuery job label that holds a call's id (default: trilha_call)."`
	Account []string `param:"account" sep:"none" placeholder:"EMAIL" help:"A BigQuery account whose jobs need an event (default: every service account). May be repeated."`
}

func (*reconcileCmd) Help() string {
	return `It lists executions without an event, events without an execution, different amounts or outcomes, and duplicates, and exits 1 if there are any. The run is recorded, and each difference becomes a finding.

Examples:

  trilha reconcile extrato.csv --action schedule_pix --id-column 'ID da transação' --amount-column Valor --since 2026-01 --until 2026-02
  trilha reconcile pix.json --action schedule_pix
  trilha reconcile jobs.json --action mcp.tool_call --date-column creation_time
  trilha reconcile --query 'SELECT id, amount FROM payments' --action schedule_pix --id-column id --amount-column amount`
}

func (cmd *reconcileCmd) Run(ctx context.Context, a *app) error {
	params := url.Values{}
	for field, value := range reflect.ValueOf(*cmd).Fields() {
		if name := field.Tag.Get("param"); name != "" && !value.IsZero() {
			params[name] = texts(value)
		}
	}
	if _, err := reconcile.ParseRequest(params); err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	source, name, closeSource, err := cmd.open(ctx, a)
	if err != nil {
		return err
	}
	defer closeSource()
	params.Set("name", name)
	body := &watchedReader{r: source}
	result, err := c.api.Call[reconcile.Result](ctx, trilha.Request{Method: http.MethodPost, Path: "/v1/reconcile", Query: params, Body: body, ContentType: "application/octet-stream"})
	if failure := body.err.Load(); failure != nil && err != nil && ctx.Err() == nil {
		return fmt.Errorf("nothing was compared: %s", terminal.Line((*failure).Error()))
	}
	if err != nil {
		return c.explain(ctx, err)
	}
	if err := printAnswer(a, result, a.printReconciliation); err != nil || result.IsClean() {
		return err
	}
	return exitCode(1)
}

func (cmd *reconcileCmd) open(ctx context.Context, a *app) (_ io.Reader, name string, closeSource func(), err error) {
	database := cmp.Or(cmd.Database, a.getenv("TRILHA_RECONCILE_DATABASE"))
	switch {
	case (cmd.File == "") == (cmd.Query == ""), cmd.File != "" && cmd.Database != "":
		return nil, "", nil, errors.New("give either a statement's file, or --query and --database")
	case cmd.File != "":
		file, closeFile, err := a.open(cmd.File, "a statement")
		return file, filepath.Base(inputName(cmd.File)), closeFile, err
	case database == "":
		return nil, "", nil, errors.New("--query needs a database; give its URL in TRILHA_RECONCILE_DATABASE or --database")
	}
	rows, err := statement.Query(ctx, database, cmd.Query)
	if err != nil {
		return nil, "", nil, errors.New(terminal.Line(err.Error()))
	}
	return rows, "a PostgreSQL query", func() { _ = rows.Close() }, nil
}

// A watchedReader keeps its source's failure, which net/http would report as the connection's.
type watchedReader struct {
	r   io.Reader
	err atomic.Pointer[error]
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err.Store(&err)
	}
	return n, err
}

// shownDifferences is how many of each kind are printed for people.
const shownDifferences = 20

func (a *app) printReconciliation(r reconcile.Result) error {
	a.printf("Compared %s", count(r.Source.Rows, "row"))
	if r.Source.LeftOut > 0 {
		a.printf(", and left out %d", r.Source.LeftOut)
	}
	a.printf(": %d matched, %d without an event, %d without an execution, %d mismatched, %d duplicated.\n",
		r.Matched, len(r.WithoutEvent), len(r.WithoutExecution), len(r.Mismatched), len(r.Duplicated))
	a.printf("Acts that had to be in the statement: %s.\n", describePeriod(r.Period, a.zone))
	if jobs := r.Jobs; jobs != nil {
		a.printf("No person accounts for %s, with %d of the %d bytes billed.\n", count(len(jobs.Unaccounted), "job"), jobs.UnaccountedBytesBilled, jobs.BytesBilled)
		for _, id := range jobs.Unaccounted[:min(len(jobs.Unaccounted), shownDifferences)] {
			a.printf("  %s\n", id)
		}
		if jobs.OfOthers > 0 {
			a.printf("Other accounts ran %s, which need no event.\n", count(jobs.OfOthers, "job"))
		}
	}
	if err := a.printDifferences(r); err != nil {
		return err
	}
	a.printf("\n")
	for _, note := range r.Notes {
		a.printf("%s\n", note)
	}
	a.printf("Recorded as %s. Findings: %d new, %d settled.\n", r.EventID, r.Findings.Raised, r.Findings.Settled)
	return nil
}

func describePeriod(p reconcile.Period, zone *time.Location) string {
	var bounds []string
	if !p.Since.IsZero() {
		bounds = append(bounds, "from "+formatTime(p.Since, zone))
	}
	if !p.Until.IsZero() {
		bounds = append(bounds, "before "+formatTime(p.Until, zone))
	}
	if len(bounds) == 0 {
		return "all in the trail that ended ok"
	}
	text := "those that ended ok " + strings.Join(bounds, " and ")
	if p.From == "statement" {
		text += ", the statement's own period"
	}
	return text
}

func (a *app) printDifferences(r reconcile.Result) error {
	var rows [][]string
	for _, kind := range []string{reconcile.WithoutEvent, reconcile.WithoutExecution, reconcile.Mismatched, reconcile.Duplicated} {
		limit := len(rows) + shownDifferences
		for _, d := range r.Details {
			if d.Kind != kind || len(rows) == limit {
				continue
			}
			var lines []string
			for _, line := range d.Lines {
				lines = append(lines, strconv.Itoa(line))
			}
			rows = append(rows, []string{d.Kind, d.ExternalID, strings.Join(lines, ","), d.EventID, d.Detail})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	a.printf("\n")
	place := "ROW"
	if r.Source.Format == "csv" {
		place = "LINE"
	}
	err := a.printTable([]string{"KIND", "ID", place, "EVENT", "WHY"}, rows)
	if more := r.Differences() - len(rows); more > 0 {
		a.printf("There are %d more; --json lists all.\n", more)
	}
	return err
}
