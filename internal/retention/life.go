package retention

import (
	"context"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// never is later than any time that will come.
var never = proof.Forever

// A Life is how long a record lasts under the present rules.
type Life struct {
	// IsRuled is false if no rule covers it. It is then never removed.
	IsRuled bool
	// Until is when it may go, and PersonalUntil when its personal data does.
	Until, PersonalUntil time.Time
	LegalDuty            bool
}

func (k *Keeper) lifeOf(r *trail.Stored) Life { return k.state.lifeOf(r, k.opts.Zone) }

func (s *state) lifeOf(r *trail.Stored, zone *time.Location) Life {
	life := Life{Until: r.Seal.RetainUntil, PersonalUntil: r.Seal.RetainUntil}
	rule := s.rules.find(r.Action())
	if rule == nil {
		return life
	}
	start := s.startOf(r.Entry.Index, r.Seal.RecordedAt)
	life.IsRuled, life.LegalDuty, life.Until = true, rule.LegalDuty, latest(life.Until, rule.keep.end(start, zone))
	if life.PersonalUntil = life.Until; rule.personal != nil {
		life.PersonalUntil = earliest(life.Until, rule.personal.end(start, zone))
	}
	return life
}

// Lives returns a function that tells any record's Life, as the rules are now.
func (k *Keeper) Lives(ctx context.Context) (lifeOf func(*trail.Stored) Life, err error) {
	err = k.withState(ctx, func(s *state) error {
		frozen := &state{rules: s.rules, marks: s.marks}
		lifeOf = func(r *trail.Stored) Life { return frozen.lifeOf(r, k.opts.Zone) }
		return nil
	})
	return lifeOf, err
}
