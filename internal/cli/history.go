package cli

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha"
)

type historyCmd struct {
	Subject     string `arg:"" help:"The id of an order, an account, a person or any other subject."`
	SubjectType string `aliases:"subject_type" placeholder:"TYPE" help:"Its type, if things of several types share the id."`
}

func (historyCmd) Help() string {
	return `It lists all of it, oldest first. An auditor or compliance also gets each read and export of those events, and each refused request for them.

Examples:

  trilha history pay_771
  trilha history 1042 --subject-type order --json`
}

func (cmd historyCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodGet, path: "/v1/history", query: queryOf("subject", cmd.Subject, "subject_type", cmd.SubjectType, "limit", "1000")}
	history, err := fetch(ctx, a, allPages, r)
	if err != nil {
		return err
	}
	return printAnswer(a, history, a.printHistory)
}

func allPages(ctx context.Context, c *client, r request) (all trilha.Page, _ error) {
	for {
		page, err := call[trilha.Page](ctx, c, r)
		if all.Events, all.Window = append(all.Events, page.Events...), page.Window; err != nil || page.NextCursor == "" {
			return all, err
		}
		r.query.Set("cursor", page.NextCursor)
	}
}

func (a *app) printHistory(history trilha.Page) error {
	var rows [][]string
	for _, entry := range history.Events {
		record, seal, err := parseEntry(entry)
		if err != nil {
			return err
		}
		details := []string{record.TextAt("decision"), record.TextAt("execution", "status"), record.TextAt("execution", "amount"), record.TextAt("execution", "currency")}
		if strings.HasPrefix(record.TextAt("action"), "trilha.") {
			details = []string{record.TextAt("metadata", "format"), record.TextAt("metadata", "route"), record.TextAt("metadata", "reason")}
		}
		rows = append(rows, []string{
			formatTimeText(cmp.Or(record.TextAt("occurred_at"), seal.TextAt("recorded_at")), zoneNamed(history.Window.TimeZone)), strconv.FormatInt(entry.Index, 10),
			record.TextAt("event_id"), clip(record.TextAt("action")), clip(record.TextAt("actor", "id")), clip(record.TextAt("on_behalf_of", "id")),
			clip(strings.Join(strings.Fields(strings.Join(details, " ")), " ")),
		})
	}
	if len(rows) == 0 {
		a.printf("Nothing is recorded about that subject.\n")
		return nil
	}
	err := a.printTable([]string{"TIME", "#", "EVENT", "ACTION", "ACTOR", "FOR", "DETAILS"}, rows)
	a.printf("\n%s. To read one: trilha show EVENT\n", count(len(rows), "record"))
	return err
}
