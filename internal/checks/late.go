package checks

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/trail"
)

// lateEventsJob judges the open findings again whenever the trail has grown.
func (r *Runner) lateEventsJob() *job {
	var judgedAt int64
	return &job{name: "late_events", every: r.Settings.Every, isOnePiece: true, plan: func(ctx context.Context, _ bool) (work, error) {
		size := r.Trail.Head().Size
		open, err := r.Book.OpenCounts(ctx)
		if size == judgedAt || len(open) == 0 || err != nil {
			return nil, err
		}
		return func(ctx context.Context) error {
			mended, err := r.mended(ctx)
			if err == nil {
				err = errors.Join(r.applyNews(ctx, findings.Change{SettleIDs: mended}), reconcile.Recheck(ctx, r.Trail, r.Book))
			}
			if err == nil {
				judgedAt = size
			}
			return err
		}, nil
	}}
}

// mended returns the findings whose acts now have what they lacked. One whose
// events were removed stays open, and so does a tally that points to only some.
func (r *Runner) mended(ctx context.Context) (ids []string, err error) {
	open, err := r.Book.Open(ctx, findings.Incomplete, findings.NeverEnded)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(f findings.Finding) bool { return f.IsOverflow || f.Count > int64(len(f.Records)) })
	var indexes []int64
	for _, f := range open {
		indexes = append(indexes, f.Records...)
	}
	isSound := map[findings.Kind]map[int64]bool{findings.Incomplete: {}, findings.NeverEnded: {}}
	waiting := startSet{}
	err = r.eachAct(ctx, indexes, func(a *act.Act, _ *trail.Stored) {
		isComplete, starts := len(a.Missing(r.Rules)) == 0, unended(a)
		for _, e := range a.Events {
			isSound[findings.Incomplete][e.Entry.Index] = isComplete
			isSound[findings.NeverEnded][e.Entry.Index] = starts[externalIDOf(e)] == nil
			if start := starts[externalIDOf(e)]; start != nil {
				waiting.add(e.Entry.Index, start)
			}
		}
	})
	isEnded, failure := r.endedElsewhere(ctx, waiting)
	maps.Copy(isSound[findings.NeverEnded], isEnded)
	for _, f := range open {
		if !slices.ContainsFunc(f.Records, func(index int64) bool { return !isSound[f.Kind][index] }) {
			ids = append(ids, f.ID)
		}
	}
	return ids, errors.Join(err, failure)
}
