package retention

import (
	"context"
	"time"
)

// A PendingErasure was requested and is not complete. It does not name the person.
type PendingErasure struct {
	ID          string    `json:"id"`
	RequestedAt time.Time `json:"requested_at"`
	RequestedBy string    `json:"requested_by"`
	Reason      string    `json:"reason"`
	Deferred    []Note    `json:"deferred" doc:"What it waits for now. If nothing, it is about to complete."`
}

// PendingErasures returns them oldest first.
func (k *Keeper) PendingErasures(ctx context.Context) (pending []PendingErasure, err error) {
	stale := map[int]erasure{}
	err = k.withState(ctx, func(s *state) error {
		now, _ := k.now()
		for i, e := range s.erasures {
			if pending = append(pending, PendingErasure{e.id, e.requestedAt, e.requestedBy, e.Reason, e.deferred}); e.isDue(s, now) {
				stale[i] = *e
			}
		}
		return nil
	})
	for i, preview := range stale {
		preview.id = ""
		p, err := k.resume(ctx, &preview)
		if err != nil {
			return nil, err
		}
		pending[i].Deferred = p.deferrals()
	}
	return pending, err
}
