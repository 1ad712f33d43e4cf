package cli

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/retention"
)

type holdCmd struct {
	Place holdPlaceCmd `cmd:"" help:"Place a hold and print its id."`
	Lift  holdLiftCmd  `cmd:"" help:"Lift a hold."`
	List  holdListCmd  `cmd:"" help:"List the holds, lifted ones too."`
}

func (holdCmd) Help() string {
	return `A hold stops erasure, expiry and removal, of later events too. Placing and lifting need the compliance role, and are recorded.

Examples:

  trilha hold place --person cli_8821 --reason 'Lawsuit 2026/0417'
  trilha hold list`
}

type holdPlaceCmd struct {
	Person  []string `xor:"target" sep:"none" placeholder:"ID" help:"An account id, CPF, e-mail or phone. Repeat it for each of one person's identifiers."`
	Subject string   `xor:"target" placeholder:"ID" help:"A subject's id; matches about too."`
	Flow    string   `xor:"target" aliases:"correlation-id,correlation_id" placeholder:"ID" help:"A correlation_id."`
	Action  string   `xor:"target" placeholder:"ACTION" help:"An action; may end in *."`
	Since   string   `placeholder:"TIME" help:"With --action: occurred at or after. RFC 3339, a date, a month, or an age such as 90d."`
	Until   string   `placeholder:"TIME" help:"With --action: occurred before."`
	Reason  string   `required:"" placeholder:"TEXT" help:"Why. It is recorded with your name."`
}

func (holdPlaceCmd) Help() string {
	return `Give one of --person, --subject, --flow and --action. Only the hold's id goes to standard output. It needs the compliance role.

Examples:

  trilha hold place --person cli_8821 --person ana@example.com --reason 'Lawsuit 2026/0417'
  trilha hold place --flow flow-5512 --reason 'Disputed payment'
  trilha hold place --action 'pix.*' --since 2026-01 --until 2026-04 --reason 'Inspection'`
}

func (cmd holdPlaceCmd) Run(ctx context.Context, a *app) error {
	if cmd.Person == nil && cmd.Subject+cmd.Flow+cmd.Action == "" {
		return errors.New("say what the hold is on, with one of --person, --subject, --flow and --action")
	}
	return ask(ctx, a, request{method: http.MethodPost, path: "/v1/holds", body: access.HoldOrder(cmd)}, func(hold retention.Hold) error {
		a.printf("%s\n", hold.ID)
		a.aside().printf("It holds %s.\n", describeScope(hold.Scope, a.zone))
		if hold.CoversNothingYet {
			a.aside().printf("No event matches it so far. It will cover later ones, but check the spelling.\n")
		}
		return nil
	})
}

func describeScope(scope retention.Scope, zone *time.Location) string {
	text := scope.On + " " + strings.Join(scope.Names, ", ")
	if !scope.Since.IsZero() {
		text += " from " + formatTime(scope.Since, zone)
	}
	if !scope.Until.IsZero() {
		text += " to before " + formatTime(scope.Until, zone)
	}
	return text
}

type holdLiftCmd struct {
	Hold   string `arg:"" help:"The hold's id."`
	Reason string `required:"" placeholder:"TEXT" help:"Why. It is recorded with your name."`
}

func (holdLiftCmd) Help() string {
	return `Erasures and expiry that only this hold stopped then go ahead, and cannot be undone. It needs the compliance role.

Examples:

  trilha hold lift hold_k3f7a27qm2xd --reason 'Lawsuit closed'`
}

func (cmd holdLiftCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodPost, path: "/v1/holds/" + segment(cmd.Hold) + "/lift", body: api.LiftRequest{Reason: cmd.Reason}}
	return ask(ctx, a, r, func(hold retention.Hold) error {
		a.printf("%s, on %s, was lifted by %s at %s.\n", hold.ID, describeScope(hold.Scope, a.zone), hold.LiftedBy, formatTime(hold.LiftedAt, a.zone))
		a.printf("Erasures and expiry that only this hold stopped now go ahead.\n")
		return nil
	})
}

type holdListCmd struct{}

func (holdListCmd) Help() string {
	return `It needs the auditor or compliance role.

Examples:

  trilha hold list`
}

func (holdListCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/holds"}, func(list api.HoldList) error {
		if len(list.Holds) == 0 {
			a.printf("No hold has been placed.\n")
			return nil
		}
		var rows [][]string
		for _, hold := range list.Holds {
			state := "active"
			if !hold.LiftedAt.IsZero() {
				state = "lifted"
			} else if hold.CoversAll {
				state = "covers all since a restore"
			}
			rows = append(rows, []string{
				hold.ID, state, describeScope(hold.Scope, a.zone), formatTime(hold.PlacedAt, a.zone), hold.PlacedBy,
				formatTime(hold.LiftedAt, a.zone), hold.LiftedBy, hold.Reason,
			})
		}
		return a.printTable([]string{"ID", "STATE", "ON", "PLACED", "BY", "LIFTED", "BY", "REASON"}, rows)
	})
}
