package cli

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/server"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Create a token and print it, this once."`
	List   tokenListCmd   `cmd:"" help:"List the trail's tokens."`
	Revoke tokenRevokeCmd `cmd:"" help:"Revoke a token for ever."`
}

func (tokenCmd) Help() string {
	return `These need the admin role, and are recorded in the trail.

Examples:

  trilha token create --name payments-api --role writer
  trilha token list`
}

type tokenCreateCmd struct {
	Name    string      `required:"" placeholder:"NAME" help:"A handle never used in this trail. Not an e-mail or CPF."`
	Role    []string    `required:"" placeholder:"ROLE" help:"writer, agent-user, support, engineer, auditor, compliance, privacy or admin. May be repeated."`
	Action  []string    `sep:"none" placeholder:"ACTION" help:"Limit the token to this action, which may end in *. May be repeated."`
	Expires string      `placeholder:"WHEN" help:"When it stops working: 90d, 12h, the start of a date such as 2027-01-31, or an RFC 3339 time."`
	Folder  folderFlags `embed:""`
}

func (tokenCreateCmd) Help() string {
	return `Only the token goes to standard output. If every admin token is lost, stop the server and use --data; that is recorded in the trail too.

Examples:

  trilha token create --name payments-api --role writer --action 'pix.*' > payments.token
  trilha token create --name audit-2026 --role auditor --expires 30d
  trilha token create --data ./trilha-data --name rescue --role admin`
}

func (cmd tokenCreateCmd) Validate() error { return cmd.Folder.check() }

func (cmd tokenCreateCmd) Run(ctx context.Context, a *app) error {
	cfg, err := a.config(cmd.Folder.Data)
	if err != nil {
		return err
	}
	req := api.TokenRequest{Name: cmd.Name, Roles: cmd.Role, Actions: cmd.Action}
	if a.zone = cfg.TimeZone; cmd.Expires != "" {
		if cmd.Folder.Data == "" {
			// A date is read in the server's zone, which any answer names.
			if _, err := fetch(ctx, a, call[trilha.Identity], request{method: http.MethodGet, path: "/v1/whoami"}); err != nil {
				return err
			}
		}
		if req.ExpiresAt, err = parseExpiry(cmd.Expires, time.Now().In(a.zone)); err != nil {
			return err
		}
	}
	printText := func(created api.NewToken) error {
		a.printf("%s\n", created.Token)
		if !created.ExpiresAt.IsZero() {
			a.aside().printf("It expires at %s.\n", formatTime(created.ExpiresAt, a.zone))
		}
		return nil
	}
	if cmd.Folder.Data == "" {
		return ask(ctx, a, request{method: http.MethodPost, path: "/v1/tokens", body: req}, printText)
	}
	created, err := server.RecoverToken(cfg, cmd.Folder.trail(), req)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(created)
	}
	return printText(created)
}

// parseExpiry reads a date in the zone of now.
func parseExpiry(text string, now time.Time) (time.Time, error) {
	var expiry time.Time
	number, unit := text[:len(text)-1], text[len(text)-1:]
	if n, err := strconv.ParseUint(number, 10, 16); err == nil && unit == "d" {
		expiry = now.AddDate(0, 0, int(n))
	} else if err == nil && unit == "h" {
		expiry = now.Add(time.Duration(n) * time.Hour)
	} else if expiry, err = time.ParseInLocation(time.DateOnly, text, now.Location()); err != nil {
		if expiry, err = time.Parse(time.RFC3339, text); err != nil {
			return time.Time{}, errors.New("--expires is not a time; write it like 90d, 12h, 2027-01-31 or 2027-01-31T18:00:00-03:00")
		}
	}
	if !expiry.After(now) {
		return time.Time{}, errors.New("--expires is not in the future; give a later time")
	}
	return expiry.Truncate(time.Second).UTC(), nil
}

type tokenListCmd struct{}

func (tokenListCmd) Help() string {
	return `Examples:

  trilha token list`
}

func (tokenListCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/tokens"}, func(list api.TokenList) error {
		var rows [][]string
		for _, t := range list.Tokens {
			state := "active"
			if !t.RevokedAt.IsZero() {
				state = "revoked"
			} else if !t.ExpiresAt.IsZero() && !t.ExpiresAt.After(time.Now()) {
				state = "expired"
			}
			rows = append(rows, []string{
				t.Name, state, strings.Join(t.Roles, ","), strings.Join(t.Actions, ","), formatTime(t.CreatedAt, a.zone),
				t.CreatedBy, formatTime(t.ExpiresAt, a.zone), formatTime(t.RevokedAt, a.zone),
			})
		}
		return a.printTable([]string{"NAME", "STATE", "ROLES", "ACTIONS", "CREATED", "BY", "EXPIRES", "REVOKED"}, rows)
	})
}

type tokenRevokeCmd struct {
	Name string `arg:"" help:"The token's name."`
}

func (tokenRevokeCmd) Help() string {
	return `Examples:

  trilha token revoke payments-api`
}

func (cmd tokenRevokeCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodDelete, path: "/v1/tokens/" + segment(cmd.Name)}, func(revoked api.TokenInfo) error {
		a.printf("Revoked %s. Its name cannot be used again.\n", revoked.Name)
		return nil
	})
}
