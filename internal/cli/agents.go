package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha/internal/agents"
	"github.com/trilha-audit/trilha/internal/api"
)

type agentsCmd struct {
	Since   string   `placeholder:"TIME" help:"Started at or after: RFC 3339, a date, a month, or an age such as 90d. With no period, 30d."`
	Until   string   `placeholder:"TIME" help:"Started before."`
	Actor   string   `aliases:"person" placeholder:"ID" help:"Who called: an id, or an e-mail or CPF in any spelling."`
	Agent   string   `placeholder:"NAME" help:"Through which software."`
	Tool    string   `aliases:"subject" placeholder:"NAME" help:"The tool, resource or prompt."`
	GroupBy []string `sep:"none" placeholder:"WHAT" help:"person, agent, tool or day, or several with commas between them. Repeat it for more tables. By default, one for each."`
	Reveal  bool     `help:"Show who each pseudonym is. Needs --reason and the compliance role."`
	Reason  string   `placeholder:"TEXT" help:"With --reveal: why. It is recorded with your name."`
}

func (agentsCmd) Help() string {
	return `It counts the calls that "trilha mcp" and mcpaudit recorded, and tool spans from OpenTelemetry. What a tool did not report is unknown, never 0. The report itself is recorded.

Examples:

  trilha agents
  trilha agents --since 2026-01 --until 2026-02 --group-by person,tool
  trilha agents --group-by person --reveal --reason 'ticket 4412'`
}

func (cmd agentsCmd) Run(ctx context.Context, a *app) error {
	if cmd.Reveal != (cmd.Reason != "") {
		return errors.New("--reveal and --reason go together: give both to see who the people are")
	}
	r := request{method: http.MethodGet, path: "/v1/agents", query: url.Values{"group_by": cmd.GroupBy}}
	for name, value := range map[string]string{"since": cmd.Since, "until": cmd.Until, "actor": cmd.Actor, "agent": cmd.Agent, "subject": cmd.Tool} {
		if value != "" {
			r.query.Set(name, value)
		}
	}
	if cmd.Reveal {
		r.method, r.path, r.body = http.MethodPost, "/v1/agents/reveal", api.RevealRequest{Reason: cmd.Reason}
	}
	report, err := fetch(ctx, a, decode[agents.Report], r)
	if err != nil {
		return err
	}
	return printAnswer(a, report, a.printAgents)
}

func (a *app) printAgents(report agents.Report) error {
	total := report.Total
	if total.Calls == 0 {
		a.printf("No calls match.\n")
		a.printWindow(report.Window)
		return nil
	}
	a.printf("%s, %s, %d denied, %d interrupted. Rows: %s. Bytes billed: %s.\n",
		count(total.Calls, "call"), count(total.Errors, "error"), total.Denied, total.Interrupted, formatFigure(total.Rows), formatFigure(total.BytesBilled))
	for _, breakdown := range report.Breakdowns {
		if err := a.printBreakdown(breakdown); err != nil {
			return err
		}
	}
	zone := zoneNamed(report.Window.TimeZone)
	for _, list := range []struct {
		what  string
		count int64
		calls []agents.Call
	}{{"started and never ended", total.NeverEnded, report.NeverEnded}, {"with no person", total.NoPerson, report.NoPerson}} {
		if list.count == 0 {
			continue
		}
		var rows [][]string
		for _, c := range list.calls[:min(len(list.calls), 10)] {
			rows = append(rows, []string{formatTime(c.At, zone), c.EventID, clip(c.Actor), clip(c.Agent), clip(c.Tool)})
		}
		if a.printf("\n%s %s", count(list.count, "call"), list.what); int64(len(rows)) < list.count {
			a.printf("; the latest %d", len(rows))
		}
		a.printf(":\n")
		if err := a.printTable([]string{"TIME", "EVENT", "ACTOR", "AGENT", "TOOL"}, rows); err != nil {
			return err
		}
	}
	a.printf("\n")
	if total.Sampled > 0 {
		a.printf("%s came from sampled traces, so others are missing. Export every span to Trilha.\n", count(total.Sampled, "call"))
	}
	a.printWindow(report.Window)
	return nil
}

func (a *app) printBreakdown(b agents.Breakdown) error {
	header := slices.Concat(strings.Fields(strings.ToUpper(strings.Join(b.By, " "))), []string{"NAME", "CALLS", "ERRORS", "DENIED", "NEVER ENDED", "ROWS", "BYTES BILLED", "TABLES"})
	var rows [][]string
	for _, g := range b.Groups {
		var row []string
		for _, dimension := range b.By {
			row = append(row, cmp.Or(clip(g.Value(dimension)), "(none)"))
		}
		tables := strings.Join(g.Tables[:min(len(g.Tables), 2)], ", ")
		if len(g.Tables) > 2 {
			tables += ", …"
		}
		rows = append(rows, append(row, g.Name, fmt.Sprint(g.Calls), fmt.Sprint(g.Errors), fmt.Sprint(g.Denied), fmt.Sprint(g.NeverEnded),
			formatFigure(g.Rows), formatFigure(g.BytesBilled), tables))
	}
	a.printf("\n")
	return a.printTable(header, rows)
}

func formatFigure(f agents.Figure) string {
	switch {
	case f.Unknown == 0 && f.Sum == nil:
		return "none ran"
	case f.Sum == nil:
		return "unknown"
	case f.Unknown > 0:
		return fmt.Sprintf("%d + unknown for %s", *f.Sum, count(f.Unknown, "call"))
	}
	return strconv.FormatInt(*f.Sum, 10)
}
