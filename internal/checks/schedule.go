package checks

import (
	"fmt"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/findings"
)

// daily returns the first moment after a given one at which the clock says at.
func (r *Runner) daily(at TimeOfDay) func(time.Time) time.Time {
	return func(after time.Time) time.Time {
		year, month, day := after.In(r.Zone).Date()
		for ; ; day++ {
			if next := time.Date(year, month, day, at.Hour, at.Minute, 0, 0, r.Zone); next.After(after) {
				return next
			}
		}
	}
}

// isDue does not wait for a last run that a wrong clock has put in the future.
func (r *Runner) isDue(j *job, last time.Time) bool {
	now := r.Trail.Now()
	return !now.Before(j.next(last)) || last.Sub(now) > maxSkew
}

// missedRuns returns a problem if a whole run has been passed over since the last.
func (r *Runner) missedRuns(j *job, key string, last time.Time) []findings.Problem {
	due := j.next(last)
	if last.IsZero() || r.Trail.Now().Before(j.next(due)) {
		return nil
	}
	return []findings.Problem{{
		Key: findings.Key{Kind: findings.CheckNotRun, Name: key}, Ref: j.name,
		Detail: fmt.Sprintf("The check was due at %s, and had not run by the time that it was due again.", r.moment(due)),
	}}
}

func (r *Runner) moment(t time.Time) string { return t.In(r.Zone).Format("2006-01-02 15:04 -07:00") }

// span writes a duration as the configuration does.
func span(d time.Duration) string {
	text := d.Round(time.Second).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
