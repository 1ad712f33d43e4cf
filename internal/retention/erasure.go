package retention

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/trail"
)

// erasureFacts is the metadata of the record of a request.
type erasureFacts struct {
	Person      person.Person  `json:"person"`
	Places      []person.Place `json:"ids_at,omitempty"`
	Reason      string         `json:"reason"`
	NoLegalDuty bool           `json:"no_legal_duty,omitzero"`
}

// An erasure is a request that is not completed.
type erasure struct {
	id string
	erasureFacts
	requestedAt time.Time
	requestedBy string
	// end is where the log stood when it was deferred, or 0 until then. Later
	// events are not what the officer agreed to erase.
	end int64

	// It is worth another try once the state's version differs, or after due.
	version int
	due     time.Time
	// deferred is what the last try met.
	deferred []Note
}

func (e *erasure) isDue(s *state, now time.Time) bool {
	return e.version != s.version || now.After(e.due)
}

func (s *state) erasure(id string) *erasure {
	if i := slices.IndexFunc(s.erasures, func(e *erasure) bool { return e.id == id }); i >= 0 {
		return s.erasures[i]
	}
	return nil
}

// An ErasureOrder names a person.
type ErasureOrder struct {
	Identifiers []string
	Reason      Reason
	// NoLegalDuty lets events that moved money be erased although no rule covers them.
	NoLegalDuty bool
	// Confirmed is false to see what would happen, and change nothing.
	Confirmed bool
}

// An Erasure tells the officer what was done. Confidential events are in none of its counts.
type Erasure struct {
	ID         string         `json:"id,omitzero" doc:"Absent from a preview."`
	Confirmed  bool           `json:"confirmed" doc:"If false, nothing was changed, and the rest says what would be."`
	Matches    []person.Match `json:"matches"`
	Events     int            `json:"events" doc:"From how many events items are erased."`
	Items      int            `json:"items" doc:"How many originals are erased."`
	Pseudonyms int            `json:"pseudonyms" doc:"How many identifiers no longer lead to any record."`
	Deferred   []Note         `json:"deferred" doc:"What has to wait. It is erased within a minute of the obstacle's end."`
	NotErased  []Note         `json:"not_erased" doc:"What an erasure cannot or must not reach."`
}

// A Note is a cause for programs, and a sentence for people.
type Note struct {
	Cause  string `json:"cause"`
	Detail string `json:"detail"`
}

// Erase erases what it may at once, and leaves the rest to Run. When it returns,
// what it has erased is off the disk.
func (k *Keeper) Erase(ctx context.Context, by trilha.Actor, order ErasureOrder) (done Erasure, err error) {
	err = k.trail.Exclusively(ctx, erasingLock, func(held context.Context) (err error) {
		done, err = k.erase(held, by, order)
		return err
	})
	return done, err
}

func (k *Keeper) erase(ctx context.Context, by trilha.Actor, order ErasureOrder) (Erasure, error) {
	leftovers := newLeftovers(order.Identifiers)
	survey, err := person.Look(ctx, k.trail, order.Identifiers, func(action string) bool { return !k.opts.IsConfidential(action) }, leftovers.visit)
	if err != nil {
		return Erasure{}, err
	}
	places, err := survey.Person.Places(ctx, k.trail)
	if err != nil {
		return Erasure{}, err
	}
	e := &erasure{erasureFacts: erasureFacts{survey.Person, places, order.Reason.Text, order.NoLegalDuty}}
	act := trail.Act{Action: "trilha.erasure_previewed", Actor: by, Metadata: e.erasureFacts, Mentions: slices.Concat(e.Person.Pseudonyms, order.Reason.Mentions)}
	if order.Confirmed {
		e.id, ctx = newID("erasure"), context.WithoutCancel(ctx)
		act.Action, act.Subject, act.IsState = erasureRequested, trilha.Ref{Type: "erasure", ID: e.id}, true
	}
	if _, err := k.trail.Record(ctx, act); err != nil {
		return Erasure{}, err
	}
	p, err := k.advance(ctx, e, by)
	if err == nil && order.Confirmed {
		err = k.change(ctx, e.hurryEarlier)
	}
	if err != nil {
		return Erasure{}, err
	}
	return Erasure{
		ID: e.id, Confirmed: order.Confirmed, Matches: survey.Matches, Events: p.events, Items: p.items, Pseudonyms: p.pseudonyms,
		Deferred: p.deferrals(), NotErased: leftovers.notes(),
	}, nil
}

// hurryEarlier has the same person's other erasures tried again, since e may have
// erased what they were waiting for.
func (e *erasure) hurryEarlier(_ context.Context, s *state) error {
	for _, other := range s.erasures {
		if other.id != e.id && (slices.ContainsFunc(other.Person.Pseudonyms, e.Person.Has) || slices.ContainsFunc(other.Person.IDs, e.Person.Is)) {
			other.due = time.Time{}
		}
	}
	return nil
}

// resumeErasures goes on with those that a crash interrupted, or whose obstacle may have ended.
func (k *Keeper) resumeErasures(ctx context.Context) error {
	if due, err := k.dueErasures(ctx); err != nil || len(due) == 0 {
		return err
	}
	return k.trail.UnlessBusy(ctx, erasingLock, func(held context.Context) error {
		due, err := k.dueErasures(held) // Another server may have completed some.
		for i := 0; i < len(due) && held.Err() == nil; i++ {
			_, failure := k.resume(held, &due[i])
			err = errors.Join(err, failure)
		}
		return err
	})
}

func (k *Keeper) dueErasures(ctx context.Context) (due []erasure, err error) {
	err = k.withState(ctx, func(s *state) error {
		now, _ := k.now()
		for _, e := range s.erasures {
			if e.isDue(s, now) {
				due = append(due, *e)
			}
		}
		return nil
	})
	return due, err
}

func (k *Keeper) resume(ctx context.Context, e *erasure) (*erasurePass, error) {
	named, err := person.At(ctx, k.trail, e.Places)
	if err != nil {
		return nil, err
	}
	e.Person = person.Join(e.Person, named)
	return k.advance(ctx, e, trilha.Actor{})
}

// erasureChunk is how many records one trilha.erased record speaks of, at most.
const erasureChunk = 1000

// advance erases whatever of e nothing stops. With no id, e is only a preview.
func (k *Keeper) advance(ctx context.Context, e *erasure, by trilha.Actor) (*erasurePass, error) {
	p := &erasurePass{Keeper: k, erasure: e, by: by, causes: map[string]bool{}, kept: map[string]bool{}, visible: map[string]bool{}, due: never}
	indexes, err := e.Person.Records(ctx, k.trail)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(indexes, erasureChunk) {
		if err := k.decide(ctx, func(ctx context.Context, _ *state) error { return p.eraseItems(ctx, chunk) }); err != nil {
			return nil, err
		}
	}
	err = k.decide(ctx, func(ctx context.Context, s *state) error {
		if err := p.finish(ctx); err != nil {
			return err
		}
		if pending := s.erasure(e.id); pending != nil {
			pending.Person, pending.version, pending.due, pending.deferred = e.Person, p.version, p.due, p.deferrals()
		}
		return nil
	})
	if err == nil && p.hasErased {
		err = k.trail.Purge(ctx)
	}
	return p, err
}

func (e *erasure) covers(index int64) bool { return index < cmp.Or(e.end, math.MaxInt64) }
