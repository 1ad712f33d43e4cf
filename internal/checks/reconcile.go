package checks

import (
	"context"
	"errors"
	"time"

	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/internal/trail"
)

// queryTimeout keeps a database that hangs from ending a check unnoticed.
const queryTimeout = time.Hour

func (r *Runner) reconcileJob(c Reconciliation) *job {
	j := &job{name: "reconcile." + c.Name, every: r.Settings.Every}
	switch {
	case c.Folder != "":
		j.next = func(last time.Time) time.Time { return last.Add(c.MaxWait) }
		j.plan = (&folder{Runner: r, Reconciliation: c, job: j, dealtWith: map[string]version{}}).plan
		return j
	case c.Every > 0:
		j.next = func(last time.Time) time.Time { return last.Add(c.Every) }
	default:
		j.next = r.daily(*c.At)
	}
	j.plan = func(ctx context.Context, _ bool) (work, error) {
		last, err := r.lastRun(ctx, j)
		if err != nil || !r.isDue(j, last) {
			return nil, err
		}
		return func(ctx context.Context) error {
			// A query for "yesterday" does not make up for a day that was missed, so only a person closes this.
			change := raising(r.missedRuns(j, j.name+" after "+last.UTC().String(), last)...)
			if err := r.reconcileQuery(ctx, c); err != nil {
				return err
			}
			change.With = []trail.Act{{Action: progressAction(j.name), IsState: true}}
			return r.applying(change)(ctx)
		}, nil
	}
	return j
}

func (r *Runner) reconcileQuery(ctx context.Context, c Reconciliation) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, err := statement.Query(ctx, c.URL, c.Query)
	if err != nil {
		return err
	}
	c.Request.Name = c.Name
	_, err = r.Reconcile(ctx, c.Request, rows)
	return errors.Join(err, rows.Close())
}
