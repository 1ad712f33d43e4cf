package access

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A HoldOrder has one of Person, Subject, Flow and Action.
type HoldOrder struct {
	Person  []string `json:"person,omitzero" doc:"One person's identifiers, in any spelling."`
	Subject string   `json:"subject,omitzero" doc:"The id of a subject, or of anything in about."`
	Flow    string   `json:"flow,omitzero" doc:"A correlation_id."`
	Action  string   `json:"action,omitzero" doc:"It may end in *."`
	Since   string   `json:"since,omitzero" doc:"With action: occurred at or after. RFC 3339, a date, a month or an age."`
	Until   string   `json:"until,omitzero" doc:"With action: occurred before."`
	Reason  string   `json:"reason"`
}

// PlaceHold takes effect before it returns.
func (s *Session) PlaceHold(ctx context.Context, order HoldOrder) (retention.Hold, error) {
	reason, err := s.reasonFor(ctx, ManageHolds, order.Reason)
	if err != nil {
		return retention.Hold{}, err
	}
	targets := map[string][]string{retention.OnPerson: order.Person, retention.OnSubject: {order.Subject}, retention.OnFlow: {order.Flow}, retention.OnAction: {order.Action}}
	maps.DeleteFunc(targets, func(on string, ids []string) bool { return ids == nil || on != retention.OnPerson && ids[0] == "" })
	if len(targets) != 1 {
		return retention.Hold{}, refusal.New(refusal.Invalid, "a hold is on exactly one of person, subject, flow and action; place one for each")
	}
	scope := retention.Scope{On: slices.Collect(maps.Keys(targets))[0]}
	ids := targets[scope.On]
	if err := checkIdentifiers(scope.On, ids); err != nil {
		return retention.Hold{}, err
	}
	if err := s.readPeriod(order, &scope); err != nil {
		return retention.Hold{}, err
	}
	if scope.On == retention.OnAction {
		if err := search.CheckPattern(order.Action); err != nil {
			return retention.Hold{}, refusal.New(refusal.Invalid, "action %v", err).At("/action")
		}
		scope.Names, ids = ids, nil
	}
	names := s.newRedactor(ctx)
	for _, id := range ids {
		scope.Names = append(scope.Names, names.term(strings.TrimSpace(id), scope.On == retention.OnPerson))
	}
	hasEvents, err := s.hasEvents(ctx, order)
	if err != nil {
		return retention.Hold{}, err
	}
	hold, err := s.gate.Keeper.PlaceHold(ctx, s.actor(), scope, ids, reason)
	hold.CoversNothingYet = !hasEvents
	return hold, err
}

func (s *Session) hasEvents(ctx context.Context, order HoldOrder) (has bool, err error) {
	filters := url.Values{
		"person": order.Person, "subject": {order.Subject}, "correlation_id": {order.Flow},
		"action": {order.Action}, "since": {order.Since}, "until": {order.Until},
	}
	maps.DeleteFunc(filters, func(_ string, values []string) bool { return len(values) == 0 || values[0] == "" })
	q, err := s.newQuery(ctx, wholeRecords, filters)
	if err != nil {
		return false, err
	}
	err = q.Page(ctx, 1, func(*trail.Stored) { has = true })
	return has || !q.Done(), err
}

func (s *Session) readPeriod(order HoldOrder, scope *retention.Scope) error {
	now := s.gate.Trail.Now().In(s.gate.settings.Zone)
	for _, bound := range []struct {
		field, text string
		at          *time.Time
	}{{"since", order.Since, &scope.Since}, {"until", order.Until, &scope.Until}} {
		if bound.text == "" {
			continue
		}
		at, err := search.ParseTime(bound.text, now)
		switch *bound.at = at.UTC(); {
		case scope.On != retention.OnAction:
			return refusal.New(refusal.Invalid, "%s goes only with action; any other hold covers all time", bound.field).At("/" + bound.field)
		case err != nil:
			return refusal.New(refusal.Invalid, "%s %v", bound.field, err).At("/" + bound.field)
		}
	}
	if order.Until != "" && !scope.Until.After(scope.Since) {
		return refusal.New(refusal.Invalid, "until is not after since, so the hold would cover nothing; until itself is left out").At("/until")
	}
	return nil
}

// LiftHold lets deferred erasures and expiry go on.
func (s *Session) LiftHold(ctx context.Context, id, why string) (retention.Hold, error) {
	reason, err := s.reasonFor(ctx, ManageHolds, why)
	if err != nil {
		return retention.Hold{}, err
	}
	return s.gate.Keeper.LiftHold(ctx, s.actor(), id, reason)
}

// Holds returns all that the trail has had.
func (s *Session) Holds(ctx context.Context) ([]retention.Hold, error) {
	return recorded(ctx, s, ReadHolds, "trilha.holds_listed", s.gate.Keeper.Holds)
}

// recorded requires p, records action, and then does it.
func recorded[T any](ctx context.Context, s *Session, p Permission, action string, do func(context.Context) (T, error)) (answer T, err error) {
	if err := s.Require(ctx, p); err != nil {
		return answer, err
	}
	if _, err := s.Record(ctx, trail.Act{Action: action}); err != nil {
		return answer, err
	}
	return do(ctx)
}

// ProposeRemoval is the first of an ordered removal's two steps.
func (s *Session) ProposeRemoval(ctx context.Context, eventIDs []string, why string) (retention.Removal, error) {
	reason, err := s.reasonFor(ctx, OrderRemoval, why)
	if err != nil {
		return retention.Removal{}, err
	}
	return s.gate.Keeper.ProposeRemoval(ctx, s.actor(), eventIDs, reason)
}

// ApproveRemoval is the second, by another token.
func (s *Session) ApproveRemoval(ctx context.Context, id string) (retention.Removal, error) {
	if err := s.Require(ctx, OrderRemoval); err != nil {
		return retention.Removal{}, err
	}
	removal, err := s.gate.Keeper.ApproveRemoval(ctx, s.actor(), id)
	if refusal.KindOf(err) == refusal.Forbidden {
		err = s.deny(ctx, err)
	}
	return removal, err
}

// Removals returns all that have been proposed.
func (s *Session) Removals(ctx context.Context) ([]retention.Removal, error) {
	return recorded(ctx, s, ReadHolds, "trilha.removals_listed", s.gate.Keeper.Removals)
}
