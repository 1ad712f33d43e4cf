package cli

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/retention"
)

type personEraseCmd struct {
	IDs         []string `arg:"" name:"id" help:"One person's identifiers: account id, CPF, e-mail or phone, in any spelling."`
	Reason      string   `required:"" placeholder:"TEXT" help:"Why, such as the request's number. It is recorded with your name."`
	Yes         bool     `help:"Erase, which cannot be undone. Without it, only show what would go."`
	NoLegalDuty bool     `help:"State that no law requires keeping the events that moved money and have no retention rule."`
}

func (personEraseCmd) Help() string {
	return `It needs the privacy role, and is recorded. The records stay in the log, masked, so every proof still holds. With --yes, the exit code is 1 if any part is deferred; that part is erased by itself when its obstacle ends.

Examples:

  trilha person erase cli_8821 ana@example.com --reason 'Request 2026/0417'
  trilha person erase cli_8821 ana@example.com --reason 'Request 2026/0417' --yes`
}

// deferralSteps has what the officer can do about a cause of deferral.
var deferralSteps = map[string]string{
	"hold":        `Someone with the compliance role can see it with "trilha hold list", and lift it.`,
	"moved_money": `That is "trilha rules set", or this command with --no-legal-duty.`,
}

func (cmd personEraseCmd) Run(ctx context.Context, a *app) error {
	req := api.EraseRequest{IDs: cmd.IDs, Reason: cmd.Reason, Confirm: cmd.Yes, NoLegalDuty: cmd.NoLegalDuty}
	send := decode[retention.Erasure]
	if cmd.Yes {
		send = awaitChange
	}
	erasure, err := fetch(ctx, a, send, request{method: http.MethodPost, path: "/v1/person/erase", body: req})
	if err != nil {
		return err
	}
	if !a.json {
		cmd.print(a, erasure)
	} else if err := a.printJSON(erasure); err != nil {
		return err
	}
	if erasure.Confirmed && len(erasure.Deferred) > 0 {
		return exitCode(1)
	}
	return nil
}

func (cmd personEraseCmd) print(a *app, e retention.Erasure) {
	erased, deferred, left := "Erased", "Deferred", "Not erased"
	if !e.Confirmed {
		erased, deferred, left = "Would erase", "Would be deferred", "Would not be erased"
	}
	a.printf("Matches\n")
	a.printMatches(cmd.IDs, e.Matches)
	a.printf("\n%s: %s in %s, and %s.\n", erased, count(e.Items, "value"), count(e.Events, "event"), count(e.Pseudonyms, "pseudonym"))
	if len(e.Deferred) > 0 {
		a.printf("\n%s\n", deferred)
	}
	for _, note := range e.Deferred {
		a.printf("  - %s\n", note.Detail)
		if step, ok := deferralSteps[note.Cause]; ok {
			a.printf("    %s\n", step)
		}
	}
	if len(e.NotErased) > 0 {
		a.printf("\n%s\n", left)
	}
	for _, note := range e.NotErased {
		a.printf("  - %s\n", note.Detail)
	}
	switch {
	case !e.Confirmed:
		a.printf("\nNothing was changed. To erase, which cannot be undone, run the same command with --yes.\n")
	case len(e.Deferred) > 0:
		a.printf("\nRecorded as %s, and not complete. What is deferred is erased by itself when its obstacle ends; \"trilha person pending\" lists it until then.\n", e.ID)
	default:
		a.printf("\nRecorded as %s. Backups, and data that was revealed earlier, are beyond its reach.\n", e.ID)
	}
}

type personPendingCmd struct{}

func (personPendingCmd) Help() string {
	return `An erasure that is not listed is complete. It needs the privacy, auditor or compliance role.

Examples:

  trilha person pending`
}

func (personPendingCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/erasures"}, func(list api.ErasureList) error {
		if len(list.Erasures) == 0 {
			a.printf("No erasure is pending.\n")
			return nil
		}
		var rows [][]string
		for _, e := range list.Erasures {
			var causes []string
			for _, note := range e.Deferred {
				causes = append(causes, note.Cause)
			}
			rows = append(rows, []string{e.ID, formatTime(e.RequestedAt, a.zone), e.RequestedBy, cmp.Or(strings.Join(causes, ","), "nothing"), e.Reason})
		}
		return a.printTable([]string{"ID", "REQUESTED", "BY", "WAITS FOR", "REASON"}, rows)
	})
}
