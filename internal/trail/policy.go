package trail

import (
	"time"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/proof"
)

// A Policy is what a trail's rules mean for the events that are appended.
type Policy struct {
	// Masking is nil for the built-in rules alone.
	Masking *mask.Rules
	// RetainUntil, if set, returns the end of a record's life, if a rule gives one.
	RetainUntil func(action string, recordedAt time.Time) (time.Time, bool)
}

const defaultRetentionYears = 5

// SetPolicy applies to every append that starts after it.
func (t *Trail) SetPolicy(p Policy) { t.policy.Store(&p) }

// Masking returns the rules that events are masked by.
func (t *Trail) Masking() *mask.Rules { return t.policy.Load().Masking }

func (p *Policy) retainUntil(d *draft, now time.Time) time.Time {
	if d.isPermanent {
		return proof.Forever
	}
	if p.RetainUntil != nil {
		if end, ok := p.RetainUntil(d.summary.Action(), now); ok {
			return end
		}
	}
	return now.AddDate(defaultRetentionYears, 0, 0)
}
