package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"
)

func init() { groups = append(groups, pageQuestions) }

// pageQuestions times the console. A row with a form includes sending it and following its redirect.
func pageQuestions(ctx context.Context, s *server, known *samples) ([]question, error) {
	jar, _ := cookiejar.New(nil)
	b := browser{s.url + "/console/", &http.Client{Jar: jar}}
	_, err := b.open(ctx, "sign-in/token", "token", s.token)
	if err == nil {
		err = addRecentCalls(ctx, s, known.events/200)
	}
	if err == nil {
		_, err = b.open(ctx, "holds/place", "on", "flow", "ids", known.payments[0].Flow, "reason", "case 1")
	}
	if err == nil {
		_, err = b.open(ctx, "removals/propose", "ids", known.payments[len(known.payments)-1].EventID, "reason", "order 1")
	}
	if err == nil {
		_, err = s.call(ctx, http.MethodPost, "/v1/findings", strings.NewReader(`{"raise":[{"kind":"outbox_refused","key":"1","detail":"A row was refused."}]}`))
	}
	// counted is text that the page has once for each item.
	row := func(name, counted, page string, fields func(i int) []string) question {
		return question{"Console: " + name, func(ctx context.Context, i int) (int, error) {
			html, err := b.open(ctx, page, fields(i)...)
			return bytes.Count(html, []byte(counted)), err
		}}
	}
	fixed := func(fields ...string) func(int) []string { return func(int) []string { return fields } }
	ask := func(page, field string, value func(i int) string) func(int) []string {
		return func(i int) []string { return []string{"page", page, field, value(i)} }
	}
	active := known.customers[:min(len(known.customers), 1+known.events/200)]
	customer, event := func(i int) string { return pick(active, i) }, func(i int) string { return pick(known.payments, i+300).EventID }
	const listed, split = `<td class="when">`, `<li class="split">`
	return []question{
		// The workload is older than the overview's 90 days. The two searches after it count all of it.
		row("overview", "<rect", "", fixed()),
		row("search with no filter, and its histogram", listed, "search", fixed()),
		row("search of four days, by the hour", listed, "ask", fixed("page", "search", "from", "2026-01-12", "to", "2026-01-15")),
		row("search for an active customer", listed, "ask", ask("search", "q", customer)),
		row("search for the bank's id", listed, "ask", ask("search", "q", func(i int) string { return pick(known.payments, i).Execution.ExternalID })),
		row("what a user did", listed, "ask", ask("search", "by", customer)),
		row("support on a customer's behalf", listed, "ask", fixed("page", "search", "source", "support", "on_behalf_of", "*")),
		row("what happened to an order", listed, "ask", ask("history", "subject", func(i int) string { return pick(known.payments, i+400).Subject.ID })),
		row("event", "<dt>", "ask", ask("event", "event", event)),
		row("story", "<dt>", "ask", ask("story", "id", event)),
		row("authority", `class="held`, "ask", fixed("page", "authority", "permission", "pix:approve", "over", "10000", "month", "2026-03-01")),
		row(fmt.Sprintf("agents, of %d calls", known.events/200), "<rect", "agents", fixed()),
		row("findings", `name="ids"`, "findings", fixed()),
		row("reconciliation's form", `type="file"`, "reconcile", fixed()),
		row("an active customer's report", "<tr><td>", "person/report", func(i int) []string { return []string{"ids", customer(i)} }),
		row("holds", split, "holds", fixed()),
		row("removals", split, "removals", fixed()),
		row("tokens", split, "tokens", fixed()),
	}, err
}

// addRecentCalls spreads tool calls over the last four weeks, each as the gateway's two records.
func addRecentCalls(ctx context.Context, s *server, calls int) error {
	const record = `{"action":"mcp.tool_call","occurred_at":%q,"correlation_id":"call-%d","actor":{"type":"user","id":"analyst_%03d"},` +
		`"agent":{"name":"assistant"},"subject":{"type":"tool","id":"tool_%d"},"execution":%s}` + "\n"
	const period = 28 * 24 * time.Hour
	var batch bytes.Buffer
	for i := range calls {
		at := time.Now().Add(-period + period/time.Duration(calls)*time.Duration(i)).Format(time.RFC3339)
		for _, execution := range []string{`{"status":"started"}`, `{"status":"ok","rows":10,"bytes_billed":10485760}`} {
			fmt.Fprintf(&batch, record, at, i, i%40, i%8, execution)
		}
		if (i+1)%(batchEvents/2) == 0 || i == calls-1 {
			if _, err := s.call(ctx, http.MethodPost, "/v1/events", bytes.NewReader(batch.Bytes())); err != nil {
				return err
			}
			batch.Reset()
		}
	}
	return nil
}

type browser struct {
	root   string
	client *http.Client
}

// open gets a page or, given names and values in turn, sends it a form.
func (b browser) open(ctx context.Context, page string, fields ...string) ([]byte, error) {
	method, form := http.MethodGet, url.Values{}
	for i := 0; i < len(fields); i += 2 {
		method, form[fields[i]] = http.MethodPost, fields[i+1:i+2]
	}
	request, err := http.NewRequestWithContext(ctx, method, b.root+page, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	html, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the page %q answered %d", page, response.StatusCode)
	}
	return html, errors.Join(err, response.Body.Close())
}
