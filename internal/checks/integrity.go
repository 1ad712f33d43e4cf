package checks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// newRecordsJob checks the log's tail against the signed head.
func (r *Runner) newRecordsJob() *job {
	return r.follow("integrity_new", index.Query{}, func(ctx context.Context, p *pass, indexes []int64) error {
		if len(indexes) == 0 {
			return nil
		}
		end := indexes[len(indexes)-1] + 1
		report, err := r.Trail.VerifyRange(ctx, p.Next, end)
		p.Next, p.read, p.change = end, len(indexes), r.tampering(report)
		return err
	})
}

// wholeTrailJob checks everything, with the index and the vault, once a day.
func (r *Runner) wholeTrailJob() *job {
	j := &job{name: "integrity_all", every: r.Settings.Every, next: r.daily(*r.Settings.Integrity.At)}
	j.plan = func(ctx context.Context, _ bool) (work, error) {
		last, err := r.lastRun(ctx, j)
		since := last
		if err == nil && last.IsZero() {
			since, err = r.createdAt(ctx)
		}
		if err != nil || !r.isDue(j, since) {
			return nil, err
		}
		return func(ctx context.Context) error {
			// This run makes up for them, and so settles the finding.
			if err := r.applyNews(ctx, raising(r.missedRuns(j, j.name, last)...)); err != nil {
				return err
			}
			report, err := r.Trail.Verify(ctx, proof.Options{})
			if err != nil {
				return err
			}
			change := r.tampering(report)
			change.With = []trail.Act{{Action: progressAction(j.name), IsState: true, Metadata: map[string]any{"verdict": report.Verdict, "size": report.Size}}}
			return r.applying(change)(ctx)
		}, nil
	}
	return j
}

func (r *Runner) createdAt(ctx context.Context) (at time.Time, err error) {
	for first, err := range r.Trail.Records(ctx, slices.Values([]int64{0})) {
		if err != nil {
			return at, err
		}
		at = first.Seal.RecordedAt
	}
	return at, nil
}

// tampering gives a finding that only a person can close: putting a record back does not explain it.
func (r *Runner) tampering(report proof.Report) findings.Change {
	if report.Verdict == "" || report.Verdict == proof.Intact {
		return findings.Change{}
	}
	// A trail in this state may be unable to record the finding.
	r.Logger.Error("the trail failed its verification; run trilha verify", "verdict", report.Verdict, "detail", report.Detail)
	problem := findings.Problem{Key: findings.Key{Kind: findings.Integrity, Name: string(report.Verdict)}, Detail: report.Detail}
	if report.FirstBadIndex != nil {
		problem.Ref = fmt.Sprintf("record %d", *report.FirstBadIndex)
		problem.Name = problem.Ref
	}
	return raising(problem)
}
