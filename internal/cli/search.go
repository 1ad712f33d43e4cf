package cli

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

type searchCmd struct {
	Filters filters `embed:"" group:"filters"`
	Limit   int     `default:"100" placeholder:"N" help:"How many events to show: 100 by default, and at most 1,000. For more, use export."`
	Cursor  string  `placeholder:"CURSOR" help:"Continue an earlier search, with the same filters."`
}

func (searchCmd) Help() string {
	return `An event must match every filter. Personal data stays masked. The search itself is recorded.

Examples:

  trilha search --actor cli_8821 --action schedule_pix
  trilha search --person 12.ABC.345/01DE-35 --since 2026-01 --until 2026-02
  trilha search --decision auto --where 'proposal.amount_brl>=2000' --json`
}

func (cmd searchCmd) Run(ctx context.Context, a *app) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	bar := a.progress("Searching", "found", false)
	page, err := fillPage(ctx, c, cmd.Filters.query(), cmd.Cursor, cmd.Limit, bar.Set)
	bar.Stop()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(page)
	}
	return a.printPage(page)
}

// fillPage follows cursors, since the server bounds the work of each request
// and may answer with few events or none while more remain.
func fillPage(ctx context.Context, c *client, query url.Values, cursor string, limit int, progress func(done, total int64)) (trilha.Page, error) {
	full := trilha.Page{NextCursor: cursor}
	for {
		query.Set("limit", strconv.Itoa(limit-len(full.Events)))
		if full.NextCursor != "" {
			query.Set("cursor", full.NextCursor)
		}
		page, err := call[trilha.Page](ctx, c, request{method: http.MethodGet, path: "/v1/events", query: query})
		if err != nil {
			return trilha.Page{}, err
		}
		full.Events, full.NextCursor, full.Window = append(full.Events, page.Events...), page.NextCursor, page.Window
		if full.NextCursor == "" || len(full.Events) >= limit {
			return full, nil
		}
		progress(int64(len(full.Events)), 0)
	}
}

var searchHeader = []string{"TIME", "EVENT", "ACTION", "ACTOR", "FOR", "SUBJECT", "DECISION", "REVIEWER", "STATUS", "AMOUNT"}

func (a *app) printPage(page trilha.Page) error {
	zone := zoneNamed(page.Window.TimeZone)
	var rows [][]string
	undated := false
	for _, entry := range page.Events {
		record, seal, err := parseEntry(entry)
		if err != nil {
			return err
		}
		when := formatTimeText(record.TextAt("occurred_at"), zone)
		if when == "" {
			when, undated = formatTimeText(seal.TextAt("recorded_at"), zone)+"*", true
		}
		amount := strings.TrimSpace(record.TextAt("execution", "amount") + " " + record.TextAt("execution", "currency"))
		rows = append(rows, []string{
			when, record.TextAt("event_id"), clip(record.TextAt("action")), clip(record.TextAt("actor", "id")),
			clip(record.TextAt("on_behalf_of", "id")), clip(record.TextAt("subject", "id")), record.TextAt("decision"),
			clip(record.TextAt("reviewer", "id")), record.TextAt("execution", "status"), clip(amount),
		})
	}

	if len(rows) == 0 {
		a.printf("No events match.\n")
	} else {
		if err := a.printTable(searchHeader, rows); err != nil {
			return err
		}
		a.printf("\n%s. To read one: trilha show EVENT\n", count(len(rows), "event"))
	}
	if undated {
		a.printf("* When it was recorded: the event does not say when it occurred.\n")
	}
	a.printWindow(page.Window)
	if page.NextCursor != "" {
		a.printf("There may be more. For the next page, repeat this search with:\n  %s\n", shellWords("--cursor="+page.NextCursor))
	}
	return nil
}

func (a *app) printWindow(w trilha.Window) {
	zone := zoneNamed(w.TimeZone)
	span := func(since, until time.Time) string {
		switch {
		case since.IsZero() && until.IsZero():
			return "at any time"
		case until.IsZero():
			return "at or after " + formatTime(since, zone)
		case since.IsZero():
			return "before " + formatTime(until, zone)
		default:
			return "at or after " + formatTime(since, zone) + " and before " + formatTime(until, zone)
		}
	}
	a.printf("Window: occurred %s", span(w.Since, w.Until))
	if !w.RecordedSince.IsZero() || !w.RecordedUntil.IsZero() {
		a.printf("; recorded %s", span(w.RecordedSince, w.RecordedUntil))
	}
	a.printf(" (dates read in time zone %s).\n", w.TimeZone)
	isEmpty := func(since, until time.Time) bool { return !until.IsZero() && !since.Before(until) }
	if isEmpty(w.Since, w.Until) || isEmpty(w.RecordedSince, w.RecordedUntil) {
		a.printf("This window is empty: its end is not included, so give the day or month after the last one that you want.\n")
	}
}

// clip keeps one long value from widening the whole table.
func clip(text string) string {
	const width = 40
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

func parseEntry(entry trilha.Entry) (record, seal jsontree.Node, err error) {
	if record, err = parseAnswer(entry.Record); err == nil {
		seal, err = parseAnswer(entry.Seal)
	}
	return record, seal, err
}

func parseAnswer(value jsontext.Value) (jsontree.Node, error) {
	node, err := jsontree.Parse(value)
	if err != nil {
		return node, fmt.Errorf("the server sent an event that cannot be read (%w); try --json", err)
	}
	return node, nil
}
