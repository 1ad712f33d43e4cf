package trail

import (
	"context"
	"fmt"
	"sync"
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

// A policySource reads the policy from the log, so that every server applies the same.
type policySource struct {
	sync.Mutex
	action  string
	compile func(*Stored) (Policy, error)
	// size is how much of the log the policy is known to reflect.
	size int64
}

// FollowPolicy makes each append follow the last record before it that has action.
func (t *Trail) FollowPolicy(ctx context.Context, action string, compile func(*Stored) (Policy, error)) error {
	t.source.Lock()
	t.source.action, t.source.compile, t.source.size = action, compile, 0
	t.source.Unlock()
	return t.updatePolicy(ctx)
}

func (t *Trail) updatePolicy(ctx context.Context) error {
	t.source.Lock()
	defer t.source.Unlock()
	end := t.StateEnd()
	if t.source.compile == nil || t.source.size == end {
		return nil
	}
	for r, err := range t.State(ctx, t.source.size, end, t.source.action) {
		var p Policy
		if err == nil {
			p, err = t.source.compile(r)
		}
		if err != nil {
			return fmt.Errorf("read the rules: %w", err)
		}
		t.policy.Store(&p)
	}
	t.source.size = end
	return nil
}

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
