package checks

import (
	"cmp"
	"context"
	"time"
)

// A JobStatus says how a check is doing.
type JobStatus struct {
	Name      string    `json:"name"`
	LastRun   time.Time `json:"last_run,omitzero" doc:"When it last ran to its end. Absent if it has not yet."`
	Due       time.Time `json:"due" doc:"When it should next have run."`
	IsFailing bool      `json:"failing" doc:"Its last try on this server failed."`
}

// Status describes each check, and the sending of alerts if there is a webhook.
func (r *Runner) Status(ctx context.Context) ([]JobStatus, error) {
	var all []JobStatus
	for _, j := range r.allJobs() {
		recorded, err := r.lastRun(ctx, j)
		if err != nil {
			return nil, err
		}
		j.mu.Lock()
		s := JobStatus{Name: j.name, LastRun: recorded, IsFailing: j.failures > 0}
		if j.next == nil && j.ranAt.After(recorded) {
			s.LastRun = j.ranAt // A run that finds nothing is not always recorded.
		}
		j.mu.Unlock()
		if j.next != nil {
			s.Due = j.next(cmp.Or(s.LastRun, r.startedAt))
		} else if s.Due = r.startedAt.Add(j.every); s.LastRun.After(r.startedAt) {
			s.Due = s.LastRun.Add(j.every)
		}
		s.LastRun, s.Due = s.LastRun.UTC(), s.Due.UTC()
		all = append(all, s)
	}
	return all, nil
}

func (r *Runner) lastRun(ctx context.Context, j *job) (time.Time, error) {
	last, err := r.Trail.Latest(ctx, progressAction(j.name))
	if last == nil || err != nil {
		return time.Time{}, err
	}
	return last.Seal.RecordedAt, nil
}
