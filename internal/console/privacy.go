package console

import (
	"io"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/report"
	"github.com/trilha-audit/trilha/internal/retention"
)

type personPage struct {
	Matches []match
	Report  *report.Report
	Erasure *retention.Erasure
	Pending []retention.PendingErasure
}

// A match is what one of the identifiers that were typed found.
type match struct {
	person.Match
	Typed string
}

func pairMatches(ids []string, found []person.Match) (matches []match) {
	for _, m := range found {
		matches = append(matches, match{m, ids[m.Identifier-1]})
	}
	return matches
}

func (c *call) person() error {
	pending, err := c.session.PendingErasures(c.ctx)
	if err != nil {
		return err
	}
	return c.show("person", personPage{Pending: pending})
}

func (c *call) reportPerson() error {
	ids := c.typedLines("ids")
	made, err := c.session.ReportPerson(c.ctx, ids, "")
	if err != nil {
		return err
	}
	return c.show("person", personPage{Matches: pairMatches(ids, made.Matches), Report: &made.Report})
}

func (c *call) personDocument() error {
	made, err := c.session.ReportPerson(c.ctx, c.typedLines("ids"), c.typed("language"))
	if err == nil {
		_, err = io.WriteString(c.download("text/html; charset=utf-8", "trilha-person-report.html"), made.Document)
	}
	return err
}

func (c *call) erasePerson() error {
	ids := c.typedLines("ids")
	erasure, err := c.session.ErasePerson(c.ctx, retention.ErasureOrder{
		Identifiers: ids, Reason: retention.Reason{Text: c.typed("reason")}, NoLegalDuty: c.typed("no_legal_duty") != "", Confirmed: c.typed("confirm") != "",
	})
	if err != nil {
		return err
	}
	return c.show("person", personPage{Matches: pairMatches(ids, erasure.Matches), Erasure: &erasure})
}

func (c *call) holds() error {
	holds, err := c.session.Holds(c.ctx)
	if err != nil {
		return err
	}
	slices.Reverse(holds)
	return c.show("holds", holds)
}

func (c *call) placeHold() error {
	order := access.HoldOrder{Since: c.typed("from"), Until: addDays(c.typed("to"), 1), Reason: c.typed("reason")}
	lines := c.typedLines("ids")
	if c.typed("on") == retention.OnPerson {
		order.Person = append([]string{}, lines...)
	} else if len(lines) > 1 {
		return errOneAtATime
	} else if field := map[string]*string{retention.OnSubject: &order.Subject, retention.OnFlow: &order.Flow, retention.OnAction: &order.Action}[c.typed("on")]; field != nil {
		*field = strings.Join(lines, "")
	}
	hold, err := c.session.PlaceHold(c.ctx, order)
	if hold.CoversNothingYet {
		return c.done(err, "holds", "held-nothing")
	}
	return c.done(err, "holds", "held")
}

var errOneAtATime = refusal.New(refusal.Invalid, "only a hold on a person takes several ids; place one for each")

func (c *call) liftHold() error {
	_, err := c.session.LiftHold(c.ctx, c.typed("id"), c.typed("why"))
	return c.done(err, "holds", "lifted")
}

func (c *call) removals() error {
	removals, err := c.session.Removals(c.ctx)
	if err != nil {
		return err
	}
	slices.Reverse(removals)
	return c.show("removals", removals)
}

func (c *call) proposeRemoval() error {
	_, err := c.session.ProposeRemoval(c.ctx, c.typedLines("ids"), c.typed("reason"))
	return c.done(err, "removals", "proposed")
}

func (c *call) approveRemoval() error {
	_, err := c.session.ApproveRemoval(c.ctx, c.typed("id"))
	return c.done(err, "removals", "removed")
}
