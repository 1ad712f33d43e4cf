package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/report"
)

type personReportCmd struct {
	IDs      []string `arg:"" name:"id" help:"One person's identifiers: account id, CPF, e-mail or phone, in any spelling."`
	Language string   `aliases:"lang" placeholder:"en|pt" help:"The page's language (en by default). Without --document, the page goes to standard output."`
	Document string   `placeholder:"FILE" help:"Write the HTML page that can be sent to the person."`
}

func (personReportCmd) Help() string {
	return `It needs the privacy role, and is recorded. The output starts with what each identifier matched, which may name other people and is for you alone. The page has none of that, is readable only by its owner, and never replaces a file.

Examples:

  trilha person report cli_8821 ana@example.com '+55 11 98765-4321'
  trilha person report cli_8821 --language pt --document resposta.html`
}

func (cmd personReportCmd) Run(ctx context.Context, a *app) (err error) {
	req := api.ReportRequest{IDs: cmd.IDs, Language: cmd.Language}
	if cmd.Document != "" {
		req.Language = cmp.Or(cmd.Language, "en")
	}
	var target *staging
	if cmd.Document != "" && cmd.Document != "-" {
		if target, err = stage(cmd.Document, false); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, target.discard()) }()
	}
	made, err := fetch(ctx, a, call[access.PersonReport], request{method: http.MethodPost, path: "/v1/person/report", body: req})
	if err != nil {
		return err
	}
	writePage := func(w io.Writer) error {
		_, err := io.WriteString(w, made.Document)
		return err
	}
	if target != nil {
		staged, err := target.create(writePage)
		if err != nil {
			return err
		}
		if err := target.publish(staged); err != nil {
			return err
		}
	}
	switch {
	case a.json:
		return a.printJSON(made)
	case target == nil && req.Language != "":
		a.aside().printOfficersPart(cmd.IDs, made)
		return writePage(a.data)
	}
	a.printOfficersPart(cmd.IDs, made)
	if err := a.printReport(made.Report, a.zone); err != nil {
		return err
	}
	if target != nil {
		a.printf("\nWrote %s, the page to send to the person.\n", cmd.Document)
	} else {
		a.printf("\nFor a page to send to the person, add --document FILE.\n")
	}
	return nil
}

func (a *app) printOfficersPart(ids []string, made access.PersonReport) {
	a.printf("For you alone; do not send this part\n")
	a.printMatches(ids, made.Matches)
}

func (a *app) printReport(r report.Report, zone *time.Location) error {
	a.printf("\nReport made at %s: %s\n", formatTime(r.MadeAt, zone), count(r.Events, "event"))

	a.printf("\nWhat is kept%s\n", noneIf(len(r.Kept) == 0))
	for _, kept := range r.Kept {
		a.printKept(kept, zone)
	}

	var decisions, readers [][]string
	for _, d := range r.Decisions {
		decisions = append(decisions, []string{formatTime(d.At, zone), d.Action, d.Purpose, d.Agent, d.Model, d.PolicyVersion, d.EventID})
	}
	for _, reader := range r.Readers {
		readers = append(readers, []string{
			reader.ID, reader.Type, reader.Role, reader.Agent, reader.Where, reader.Action, reader.Purpose,
			strconv.Itoa(reader.Count), formatTime(reader.First, zone), formatTime(reader.Last, zone),
		})
	}
	return cmp.Or(
		a.printTitledTable("Automated decisions", []string{"WHEN", "ACTION", "PURPOSE", "AGENT", "MODEL", "POLICY", "EVENT"}, decisions),
		a.printTitledTable("Who read it", []string{"WHO", "TYPE", "ROLE", "AGENT", "WHERE", "ACTION", "PURPOSE", "TIMES", "FIRST", "LAST"}, readers),
	)
}

func (a *app) printKept(kept *report.Kept, zone *time.Location) {
	row := func(label, value string) { a.printf("    %-15s %s\n", label+":", value) }
	a.printf("  %s: %s\n", kept.Action, count(kept.Count, "event"))
	when := formatTime(kept.First, zone)
	if last := formatTime(kept.Last, zone); last != when {
		when += " to " + last
	}
	row("When", when)
	row("Purpose", cmp.Or(kept.Purpose, "not stated"))
	row("Legal basis", cmp.Or(kept.LegalBasis, "not stated"))
	row("In the vault", cmp.Or(strings.Join(kept.Data, ", "), "nothing"))
	switch until := formatTime(kept.RetainUntil, zone); {
	case until == "":
		row("Kept", "for ever")
	case kept.Expires:
		row("Kept", "until "+until)
	default:
		row("Kept", "at least until "+until+"; no rule removes it")
	}
	if !kept.PersonalUntil.IsZero() {
		row("Personal data", "until "+formatTime(kept.PersonalUntil, zone))
	}
	if kept.LegalDuty {
		row("Legal duty", "the law requires keeping it, so an erasure waits")
	}
}

func (a *app) printTitledTable(title string, header []string, rows [][]string) error {
	a.printf("\n%s%s\n", title, noneIf(len(rows) == 0))
	if len(rows) == 0 {
		return nil
	}
	return a.printTable(header, rows)
}

func noneIf(isEmpty bool) string {
	if isEmpty {
		return ": nothing recorded"
	}
	return ""
}
