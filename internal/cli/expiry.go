package cli

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/retention"
)

type expiryCmd struct {
	Run    expiryRunCmd    `cmd:"" help:"Expire what is due now, or see what that would do."`
	Resume expiryResumeCmd `cmd:"" help:"Vouch for the server's clock, after a jump suspended expiry."`
}

func (expiryCmd) Help() string {
	return `The server expires records by itself, as the retention rules order. With no rule, nothing expires. These need the compliance role, and are recorded.

Examples:

  trilha expiry run`
}

type expiryRunCmd struct {
	Yes bool `help:"Expire, which cannot be undone. Without it, only show what would go."`
}

func (expiryRunCmd) Help() string {
	return `With --yes, it does now what the server would soon do by itself. The exit code is 1 if expiry is suspended. It needs the compliance role.

Examples:

  trilha expiry run
  trilha expiry run --yes`
}

func (cmd expiryRunCmd) Run(ctx context.Context, a *app) error {
	send := decode[retention.Expiry]
	if cmd.Yes {
		send = awaitChange
	}
	expiry, err := fetch(ctx, a, send, request{method: http.MethodPost, path: "/v1/expiry", body: api.ExpiryRequest{Confirm: cmd.Yes}})
	if err != nil {
		return err
	}
	if err := printAnswer(a, expiry, func(e retention.Expiry) error { return a.printExpiry(e, a.zone) }); err != nil {
		return err
	}
	if expiry.Suspended {
		return exitCode(1)
	}
	return nil
}

func (a *app) printExpiry(e retention.Expiry, zone *time.Location) error {
	if e.Suspended {
		a.printf("Expiry is suspended, and nothing was removed: the server's clock jumped ahead, or it was stopped for days.\n")
		a.printf("The server expected the time to be %s.\n", formatTime(e.At, zone))
		a.printf("Check its clock. If that is right, run \"trilha expiry resume\"; if not, correct it.\n")
		return nil
	}
	actions := slices.Concat(slices.Collect(maps.Keys(e.Records)), slices.Collect(maps.Keys(e.Personal)))
	slices.Sort(actions)
	var rows [][]string
	var records, personal int
	for _, action := range slices.Compact(actions) {
		records, personal = records+e.Records[action], personal+e.Personal[action]
		rows = append(rows, []string{action, strconv.Itoa(e.Records[action]), strconv.Itoa(e.Personal[action])})
	}
	verb := "Expired"
	if e.DryRun {
		verb = "Would expire"
	}
	if len(rows) == 0 && e.Pseudonyms == 0 {
		a.printf("Nothing to expire at %s.\n", formatTime(e.At, zone))
	} else {
		a.printf("%s at %s: %s, the personal data of %d more, and %s.\n", verb, formatTime(e.At, zone), count(records, "record"), personal, count(e.Pseudonyms, "pseudonym"))
	}
	if len(rows) > 0 {
		if err := a.printTable([]string{"ACTION", "RECORDS", "PERSONAL DATA ONLY"}, rows); err != nil {
			return err
		}
	}
	if e.Held > 0 {
		a.printf("Due, but kept by a hold: %s. See \"trilha hold list\".\n", count(e.Held, "record"))
	}
	if e.DryRun {
		a.printf("This dry run changed nothing. The server still expires what is due by itself; --yes does it now.\n")
	}
	return nil
}

type expiryResumeCmd struct{}

func (expiryResumeCmd) Help() string {
	return `Check the server's clock first: all that is due by it then expires, which cannot be undone. It needs the compliance role, and is recorded with your name.

Examples:

  trilha expiry resume`
}

func (expiryResumeCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodPost, path: "/v1/expiry/resume"}, func(done api.Done) error {
		a.printf("You vouched for the server's clock, which read %s. Expiry goes on.\n", formatTime(done.At, a.zone))
		return nil
	})
}
