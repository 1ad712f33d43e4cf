package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A period is a Period in the index's instants, with both ends included.
type period index.Span

var always = period(index.Always)

func (p period) holds(instant int64) bool { return p.Min <= instant && instant <= p.Max }

func (p Period) instants() period {
	instants := always
	if !p.Since.IsZero() {
		instants.Min = record.Instant(p.Since)
	}
	if !p.Until.IsZero() {
		instants.Max = record.Instant(p.Until.Add(-time.Nanosecond))
	}
	return instants
}

// periodOf never takes the period from the acts that matched: a file that was
// cut off would then shorten its own period, and match in full.
func periodOf(req Request, s *statement.Statement, now time.Time) (p Period, err error) {
	switch p.TimeZone = search.ZoneName(now); {
	case req.Since != "" || req.Until != "":
		p.From = "request"
	case s.Since != "":
		p.From = "statement"
	default:
		p.From = "whole_trail"
	}
	parse := func(name, text string) (at time.Time) {
		if text != "" && err == nil {
			if at, err = search.ParseTime(text, now); err != nil {
				err = invalid(name, "--%s %v", name, err)
			}
		}
		return at.UTC()
	}
	p.Since, p.Until = parse("since", cmp.Or(req.Since, s.Since)), parse("until", cmp.Or(req.Until, s.Until))
	if p.From == "statement" && !req.After.IsZero() && req.After.Before(p.Since) {
		p.Since = req.After.UTC()
	}
	if instants := p.instants(); err == nil && instants.Min > instants.Max {
		err = invalid("until", "the period ends before it starts; --until is exclusive, so for one day give the next day")
	}
	return p, err
}

// wholeDays widens p to the days that it touches.
func (p period) wholeDays(zone *time.Location) period {
	start := func(instant int64, later int) time.Time {
		year, month, day := time.Unix(0, instant).In(zone).Date()
		return time.Date(year, month, day+later, 0, 0, 0, 0, zone)
	}
	return Period{Since: start(p.Min, 0), Until: start(p.Max, 1)}.instants()
}

// matchedInOtherPeriods returns the records, from first on, whose ids were in
// the statement of a period apart from p. A payment that the bank booked just
// before midnight, and the trail just after, is not missing from the next day.
func matchedInOtherPeriods(ctx context.Context, t *trail.Trail, p period, first int64) (found bitset, err error) {
	runs, err := t.Having(ctx, []index.Term{record.Action.Term(Reconciled)})
	if err != nil {
		return nil, err
	}
	for r, err := range t.Records(ctx, slices.Values(slices.DeleteFunc(runs, func(i int64) bool { return i < first }))) {
		if err != nil {
			return nil, err
		}
		if r.Action() != Reconciled {
			continue
		}
		facts, err := r.Metadata[runFacts]()
		if err != nil {
			return nil, err
		}
		if other := facts.Period.instants(); other.Max < p.Min || other.Min > p.Max {
			for index := range facts.Outside.All() {
				found.add(index)
			}
		}
	}
	return found, nil
}
