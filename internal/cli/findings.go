package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
)

type findingsCmd struct {
	List    findingsListCmd    `cmd:"" default:"withargs" help:"List the open findings, the newest first. This is the default."`
	Resolve findingsResolveCmd `cmd:"" help:"Close findings, with a note."`
	Check   findingsCheckCmd   `cmd:"" help:"Run the scheduled checks now, and show how they are doing."`
}

func (findingsCmd) Help() string {
	return `A finding is one problem. It stays open until a late event settles it, or a person resolves it. "trilha findings list --help" has the filters.

Examples:

  trilha findings
  trilha findings --kind without_event --status all
  trilha findings resolve F812-3 --note 'Paid at the counter; ticket 4471'`
}

type findingsListCmd struct {
	Status string   `placeholder:"WORD" help:"open (the default), settled, resolved or all."`
	Kind   []string `placeholder:"KIND" help:"Such as without_event or incomplete. May be repeated."`
	Action string   `placeholder:"ACTION" help:"The action of the events concerned; may end in *."`
	Limit  *int     `placeholder:"N" help:"How many to list: 100 by default, and at most 1,000."`
	Cursor string   `placeholder:"ID" help:"List those that are older than this one."`
}

func (findingsListCmd) Help() string {
	return `It needs the auditor or compliance role.

Examples:

  trilha findings list --action 'pix.*'`
}

func (cmd findingsListCmd) Run(ctx context.Context, a *app) error {
	query := url.Values{"kind": cmd.Kind}
	for name, value := range map[string]string{"status": cmd.Status, "action": cmd.Action, "cursor": cmd.Cursor} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if cmd.Limit != nil {
		query.Set("limit", strconv.Itoa(*cmd.Limit))
	}
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/findings", query: query}, func(list findings.Listing) error {
		for _, f := range list.Findings {
			a.printFinding(f, a.zone)
		}
		switch {
		case list.NextCursor != "":
			a.printf("These are %d of %d. For the next, add --cursor %s\n", len(list.Findings), list.Total, list.NextCursor)
		case list.Total == 0 && query.Encode() == "":
			a.printf("No finding is open.\n")
		case list.Total == 0:
			a.printf("No finding matches.\n")
		default:
			a.printf("%s in all.\n", count(list.Total, "finding"))
		}
		return nil
	})
}

// eventsShown is how many of a finding's events people are shown. --json has them all.
const eventsShown = 5

func (a *app) printFinding(f findings.Finding, zone *time.Location) {
	a.printf("%s  %s  %s, raised %s\n", f.ID, string(f.Kind), string(f.Status), formatTime(f.RaisedAt, zone))
	a.printf("  %s\n", f.Detail)
	var events []string
	for _, e := range f.Events[:min(len(f.Events), eventsShown)] {
		events = append(events, e.EventID)
	}
	if len(f.Events) > eventsShown {
		events = append(events, "…")
	}
	var closed, times string
	if f.Status != findings.Open {
		closed = strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", formatTime(f.ClosedAt, zone), f.ClosedBy, f.Note), ": ")
	}
	if f.Count > 1 {
		times = strconv.FormatInt(f.Count, 10)
	}
	if f.Count > findings.MaxCount {
		times = "at least " + times
	}
	for _, line := range [][2]string{
		{"action", f.Action}, {"about", f.Ref}, {"amount", f.Amount}, {"missing", strings.Join(f.Missing, ", ")},
		{"count", times}, {"events", strings.Join(events, ", ")}, {"closed", closed},
	} {
		if line[1] != "" {
			a.printf("  %-8s %s\n", line[0], line[1])
		}
	}
	a.printf("\n")
}

type findingsResolveCmd struct {
	IDs  []string `arg:"" name:"id" help:"Up to 1,000 findings."`
	Note string   `required:"" aliases:"reason" placeholder:"TEXT" help:"Why they can be closed. It is recorded with your name."`
}

func (findingsResolveCmd) Help() string {
	return `It resolves all of them or none, and needs the compliance role. The same problem is not raised again.

Examples:

  trilha findings resolve F812-3 F812-4 --note 'Paid at the counter; ticket 4471'`
}

func (cmd findingsResolveCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodPost, path: "/v1/findings/resolve", body: api.ResolveRequest(cmd)}
	return ask(ctx, a, r, func(answer api.ResolveAnswer) error {
		a.printf("Resolved %s.\n", count(len(answer.Findings), "finding"))
		return nil
	})
}

type findingsCheckCmd struct{}

func (findingsCheckCmd) Help() string {
	return `It does what the server would do within the minute, and exits 1 if a finding is then open or a check is failing. It needs the auditor or compliance role.

Examples:

  trilha findings check`
}

func (findingsCheckCmd) Run(ctx context.Context, a *app) error {
	health, err := fetch(ctx, a, awaitChange[access.Health], request{method: http.MethodPost, path: "/v1/checks"})
	if err != nil {
		return err
	}
	err = printAnswer(a, health, func(health access.Health) error { return a.printHealth(health, a.zone) })
	if err == nil && (len(health.Open) > 0 || slices.ContainsFunc(health.Checks, func(s checks.JobStatus) bool { return s.IsFailing })) {
		return exitCode(1)
	}
	return err
}

func (a *app) printHealth(health access.Health, zone *time.Location) error {
	var rows [][]string
	for _, check := range health.Checks {
		state := "ok"
		if check.IsFailing {
			state = "failing"
		} else if check.LastRun.IsZero() {
			state = "not yet run"
		}
		rows = append(rows, []string{check.Name, state, formatTime(check.LastRun, zone), formatTime(check.Due, zone)})
	}
	if err := a.printTable([]string{"CHECK", "STATE", "LAST RUN", "DUE"}, rows); err != nil {
		return err
	}
	var open []string
	for _, kind := range findings.Kinds {
		if n := health.Open[kind]; n > 0 {
			open = append(open, fmt.Sprintf("%d %s", n, kind))
		}
	}
	if len(open) == 0 {
		a.printf("\nNo finding is open.\n")
	} else {
		a.printf("\nOpen findings: %s. trilha findings lists them.\n", strings.Join(open, ", "))
	}
	return nil
}
