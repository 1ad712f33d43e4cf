package retention

import (
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
)

// Keeps tells whoever has a copy of some records how long each must be kept, as
// the rules and holds are now. It is for one goroutine.
type Keeps struct {
	// ChangedAt is the index of the last record that may have lengthened a life, or 0.
	ChangedAt int64
	HasHolds  bool

	rules  *state
	zone   *time.Location
	shield *shield
}

// Keeps starts looking.
func (k *Keeper) Keeps(ctx context.Context) (keeps Keeps, err error) {
	err = k.withState(ctx, func(s *state) error {
		keeps = Keeps{
			ChangedAt: s.lengthenedAt, HasHolds: slices.ContainsFunc(s.holds, func(h *Hold) bool { return h.LiftedAt.IsZero() }),
			rules: &state{rules: s.rules, marks: s.marks}, zone: k.opts.Zone, shield: k.newShield(ctx),
		}
		return nil
	})
	return keeps, err
}

// Of returns the end of a record's life, and whether a hold keeps it past that.
func (k Keeps) Of(r *trail.Stored) (until time.Time, isHeld bool, err error) {
	isHeld = k.HasHolds && k.shield.covers(r)
	return k.rules.lifeOf(r, k.zone).Until, isHeld, k.shield.known.Err
}
