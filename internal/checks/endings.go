package checks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

const started = "started"

// endingsJob finds the executions that started long ago and never ended.
func (r *Runner) endingsJob() *job {
	rule, starts := r.Settings.NeverEnded, index.Query{All: [][]index.Term{{record.Status.Term(started)}}}
	detail := fmt.Sprintf("An execution started, and %s later no event had said how it ended.", span(rule.After))
	return r.follow("endings", starts, func(ctx context.Context, p *pass, indexes []int64) error {
		var old suspects
		err := r.each(ctx, p, indexes, func(e *trail.Stored) bool {
			if p.isWithin(rule.After, e) {
				return false
			}
			if rule.covers(e.Action()) {
				old.add(e)
			}
			return true
		})
		if err != nil {
			return err
		}
		var problems []findings.Problem
		starts := startSet{}
		err = r.eachAct(ctx, old.indexes, func(a *act.Act, _ *trail.Stored) {
			for externalID, start := range unended(a) {
				if start.Entry.Index < p.Next && rule.covers(start.Action()) {
					starts.add(start.Entry.Index, start)
					problems = append(problems, findings.Problem{
						Key:    findings.Key{Kind: findings.NeverEnded, Name: fmt.Sprintf("%d %s", firstIndex(a), externalID)},
						Action: strings.Clone(start.Action()), Detail: detail, Records: []int64{start.Entry.Index},
					})
				}
			}
		})
		if err != nil {
			return err
		}
		isEnded, err := r.endedElsewhere(ctx, starts)
		p.change.Raise = slices.Values(slices.DeleteFunc(problems, func(problem findings.Problem) bool { return isEnded[problem.Records[0]] }))
		return err
	})
}

// A startSet has, by external id, when each of some records' executions started.
type startSet map[string]map[int64]time.Time

func (s startSet) add(index int64, start *act.Step) {
	id := strings.Clone(externalIDOf(&start.Stored))
	if id == "" || act.IsWithheld(id) {
		return
	}
	if s[id] == nil {
		s[id] = map[int64]time.Time{}
	}
	s[id][index] = start.Time()
}

// endedElsewhere returns the starts whose end shares only their external id with them.
func (r *Runner) endedElsewhere(ctx context.Context, starts startSet) (map[int64]bool, error) {
	isEnded := map[int64]bool{}
	for e, err := range (act.Source{Trail: r.Trail}).Scan(ctx, slices.Collect(maps.Keys(starts)), record.ExternalID) {
		if err != nil {
			return nil, err
		}
		if status := e.Tree.TextAt("execution", "status"); status == "" || status == started {
			continue
		}
		for index, at := range starts[externalIDOf(e)] {
			isEnded[index] = isEnded[index] || !at.After(e.Time())
		}
	}
	return isEnded, nil
}

// unended returns the last start of each of a's executions that has no end, by external id.
func unended(a *act.Act) map[string]*act.Step {
	starts := map[string]*act.Step{}
	for _, step := range a.Steps {
		if step.Status() != started {
			continue
		}
		if o := a.OutcomeOf(externalIDOf(&step.Stored)); o.Status == started {
			starts[externalIDOf(&o.Step.Stored)] = o.Step
		}
	}
	return starts
}

func externalIDOf(e *trail.Stored) string { return e.Tree.TextAt("execution", "external_id") }

// firstIndex names an act by something that is nobody's data.
func firstIndex(a *act.Act) int64 {
	return slices.MinFunc(a.Events, func(a, b *trail.Stored) int { return int(a.Entry.Index - b.Entry.Index) }).Entry.Index
}
