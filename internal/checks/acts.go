package checks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/trail"
)

// These bound what is in memory while acts are judged. An act that is larger
// alone is not judged: its correlation_id is that of many acts.
const (
	actsAtOnce   = 250
	eventsAtOnce = 5000
	bytesAtOnce  = 32 << 20
)

// suspects are records whose whole acts must be judged, one for each flow.
type suspects struct {
	indexes []int64
	flows   map[string]bool
}

func (s *suspects) add(r *trail.Stored) {
	if flow := act.FlowOf(r); flow != "" {
		if s.flows[flow] {
			return
		}
		if s.flows == nil {
			s.flows = map[string]bool{}
		}
		s.flows[strings.Clone(flow)] = true
	}
	s.indexes = append(s.indexes, r.Entry.Index)
}

// eachAct passes judge the acts of the records at indexes, each with the first
// of those records that it has. A record that was removed has no act.
func (r *Runner) eachAct(ctx context.Context, indexes []int64, judge func(a *act.Act, suspect *trail.Stored)) error {
	for part := range slices.Chunk(indexes, actsAtOnce) {
		if err := r.judgeActs(ctx, part, judge); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) judgeActs(ctx context.Context, indexes []int64, judge func(*act.Act, *trail.Stored)) error {
	acts, err := act.Source{Trail: r.Trail, MaxEvents: eventsAtOnce, MaxBytes: bytesAtOnce}.Load(ctx, indexes)
	if half := len(indexes) / 2; errors.Is(err, act.ErrTooLarge) && half > 0 {
		return errors.Join(r.judgeActs(ctx, indexes[:half], judge), r.judgeActs(ctx, indexes[half:], judge))
	} else if errors.Is(err, act.ErrTooLarge) {
		return r.reportTooLarge(ctx, indexes)
	}
	for _, a := range acts {
		judge(a, a.Events[slices.IndexFunc(a.Events, func(e *trail.Stored) bool { return slices.Contains(indexes, e.Entry.Index) })])
	}
	return err
}

// reportTooLarge keeps an act that was not judged from passing for a sound one.
func (r *Runner) reportTooLarge(ctx context.Context, indexes []int64) error {
	var problems []findings.Problem
	for e, err := range r.Trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return err
		}
		action := strings.Clone(e.Action())
		problems = append(problems, findings.Problem{
			Key: findings.Key{Kind: findings.CheckNotRun, Name: "too large " + action}, Action: action, Records: []int64{e.Entry.Index},
			Detail: "An act has too many events to be checked; give each act a correlation_id of its own.",
		})
	}
	return r.applyNews(ctx, raising(problems...))
}
