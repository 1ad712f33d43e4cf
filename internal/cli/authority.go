package cli

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/trilha-audit/trilha"
)

type authorityCmd struct {
	Permission string `placeholder:"NAME" help:"Who held this permission."`
	Role       string `placeholder:"NAME" help:"Who held this role."`
	Over       string `placeholder:"AMOUNT" help:"With a limit above this, or with none."`
	Currency   string `placeholder:"CODE" help:"With a limit in this currency, or in none that is stated."`
	Holder     string `placeholder:"ID" help:"Only this holder."`
	Since      string `placeholder:"TIME" help:"Held at some time at or after this: RFC 3339, a date, a month, or an age such as 90d."`
	Until      string `placeholder:"TIME" help:"Held at some time before this."`
}

func (authorityCmd) Help() string {
	return `The answer comes from the trail's authority.granted and authority.revoked events, so it includes those who never used what they held.

Examples:

  trilha authority --permission pix:approve --over 10000 --since 2026-03 --until 2026-04
  trilha authority --holder analyst_7`
}

func (cmd authorityCmd) Run(ctx context.Context, a *app) error {
	query := queryOf("permission", cmd.Permission, "role", cmd.Role, "over", cmd.Over, "currency", cmd.Currency, "holder", cmd.Holder, "since", cmd.Since, "until", cmd.Until)
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/authority", query: query}, a.printAuthority)
}

func (a *app) printAuthority(answer trilha.Authority) (err error) {
	zone := zoneNamed(answer.Window.TimeZone)
	var rows [][]string
	for _, holder := range answer.Holders {
		for _, p := range holder.Periods {
			var notes []string
			if p.Revocation != nil {
				notes = append(notes, "revoked by "+p.Revocation.EventID)
			}
			if p.AfterTheFact {
				notes = append(notes, "recorded after the fact, "+formatTime(p.RecordedAt, zone))
			}
			limit := "unlimited"
			if p.Limit != "" {
				limit = strings.TrimSpace(p.Limit + " " + p.Currency)
			}
			rows = append(rows, []string{
				holder.ID, p.Permission, p.Role, limit, formatTime(p.From, zone), cmp.Or(formatTime(p.Until, zone), "no end"), p.Grant.EventID, strings.Join(notes, "; "),
			})
		}
	}
	if len(rows) == 0 {
		a.printf("No recorded grant matches.\n")
	} else {
		err = a.printTable([]string{"HOLDER", "PERMISSION", "ROLE", "LIMIT", "FROM", "UNTIL", "GRANT", "NOTE"}, rows)
		a.printf("\n%s, in %s.\n", count(len(answer.Holders), "holder"), count(len(rows), "period"))
	}
	window := "at some time"
	if since := answer.Window.Since; !since.IsZero() {
		window += " at or after " + formatTime(since, zone)
	}
	if until := answer.Window.Until; !until.IsZero() && answer.Window.Since.IsZero() {
		window += " before " + formatTime(until, zone)
	} else if !until.IsZero() {
		window += " and before " + formatTime(until, zone)
	}
	a.printf("Window: held %s (dates read in time zone %s).\n", window, answer.Window.TimeZone)
	return err
}
