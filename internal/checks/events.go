package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// eventsJob reads each of the callers' events once, for all the checks that the
// index cannot answer. It loads a whole act only if one event leaves a doubt.
func (r *Runner) eventsJob() *job {
	callers := index.Query{None: []index.Term{record.Trait.Term(record.TraitSystem)}}
	return r.follow("events", callers, func(ctx context.Context, p *pass, indexes []int64) error {
		if p.Sources == nil {
			p.Sources = map[string]*habit{}
		}
		var doubtful suspects
		found, first, seenUntil := tallies{}, p.Next, p.now
		err := r.each(ctx, p, indexes, func(e *trail.Stored) bool {
			if r.Settings.Incomplete.covers(e.Action()) && r.mayBeIncomplete(e) {
				// The rest of its flow may be on its way.
				if act.FlowOf(e) != "" && p.isWithin(r.Settings.Incomplete.After, e) {
					seenUntil = e.Seal.RecordedAt
					return false
				}
				doubtful.add(e)
			}
			r.checkTimes(e, found)
			r.noteSource(p, e)
			return true
		})
		if err != nil {
			return err
		}
		err = r.eachAct(ctx, doubtful.indexes, func(a *act.Act, suspect *trail.Stored) {
			if missing := r.newlyMissing(a, first); len(missing) > 0 {
				found.add(findings.Incomplete, suspect, "Acts of this action lack evidence that they need.", missing...)
			}
		})
		// Acts that a full tally did not count would otherwise raise it anew once it is resolved.
		problems := found.all()
		p.mustBeLast = len(problems) > 0
		if !p.isFull {
			var silent []findings.Problem
			silent, p.change.Settle = r.judgeSources(p, seenUntil)
			problems = append(problems, silent...)
		}
		p.change.Raise = slices.Values(problems)
		return err
	})
}

// mayBeIncomplete is true of at least one event of every act that lacks something.
func (r *Runner) mayBeIncomplete(e *trail.Stored) bool {
	alone := act.Act{Steps: []act.Step{{Stored: *e}}}
	if len(alone.Missing(r.Rules)) > 0 {
		return true
	}
	// The amount and the word that it ran may be in two events.
	o, hasOthers := alone.Outcome(), act.FlowOf(e) != "" || e.Tree.Get("corrects") != nil
	return hasOthers && o.Ran() && o.ExternalID == ""
}

// newlyMissing leaves out what the passes before the record at first have counted.
func (r *Runner) newlyMissing(a *act.Act, first int64) []string {
	missing := a.Missing(r.Rules)
	if len(missing) == 0 {
		return nil
	}
	for _, earlier := range act.Group(slices.DeleteFunc(slices.Clone(a.Events), func(e *trail.Stored) bool { return e.Entry.Index >= first })) {
		counted := earlier.Needs(r.Rules)
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(counted, name) })
	}
	return missing
}

func (r *Runner) checkTimes(e *trail.Stored, found tallies) {
	late, future := r.Settings.RecordedLate, r.Settings.FutureDated
	switch at := e.Time(); {
	case at.Before(e.Seal.RecordedAt.Add(-late.After)) && late.covers(e.Action()):
		found.add(findings.RecordedLate, e, fmt.Sprintf("Events of this action were recorded more than %s after they occurred.", span(late.After)))
	case at.After(e.Seal.RecordedAt.Add(future.After)) && future.covers(e.Action()):
		found.add(findings.FutureDated, e, fmt.Sprintf("Events of this action are dated more than %s after they were recorded.", span(future.After)))
	}
}

// tallies gather a pass's problems into one for each kind and action.
type tallies map[findings.Key]*findings.Problem

func (t tallies) add(kind findings.Kind, e *trail.Stored, detail string, missing ...string) {
	p := t[findings.Key{Kind: kind, Name: e.Action()}]
	if p == nil {
		action := strings.Clone(e.Action())
		p = &findings.Problem{Key: findings.Key{Kind: kind, Name: action}, Action: action, Detail: detail}
		t[p.Key] = p
	}
	if p.Count++; len(p.Records) < findings.MaxRecords {
		p.Records = append(p.Records, e.Entry.Index)
	}
	for _, name := range missing {
		if !slices.Contains(p.Missing, name) {
			p.Missing = append(p.Missing, name)
		}
	}
}

func (t tallies) all() (problems []findings.Problem) {
	for _, p := range t {
		problems = append(problems, *p)
	}
	slices.SortFunc(problems, func(a, b findings.Problem) int {
		return cmp.Or(cmp.Compare(a.Records[0], b.Records[0]), cmp.Compare(a.Kind, b.Kind))
	})
	return problems
}
