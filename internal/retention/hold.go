package retention

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// What a hold can be on.
const (
	OnPerson  = "person"
	OnSubject = "subject"
	OnFlow    = "flow"
	OnAction  = "action"
)

// A Scope is what a hold covers, and why. It is the metadata of its record.
type Scope struct {
	On string `json:"on" enum:"person,subject,flow,action"`
	// Names are masked, so they are for people, and Pseudonyms do the matching.
	Names      []string  `json:"names" doc:"The ids, masked if they are personal, or the action."`
	Pseudonyms []string  `json:"pseudonyms,omitzero"`
	Since      time.Time `json:"since,omitzero" doc:"For an action: occurred at or after."`
	Until      time.Time `json:"until,omitzero" doc:"For an action: occurred before."`
	Reason     string    `json:"reason"`
}

// A Hold stops the erasure, expiry and removal of what it covers, later events included.
type Hold struct {
	ID string `json:"id"`
	Scope
	PlacedAt         time.Time `json:"placed_at"`
	PlacedBy         string    `json:"placed_by"`
	LiftedAt         time.Time `json:"lifted_at,omitzero"`
	LiftedBy         string    `json:"lifted_by,omitzero"`
	CoversNothingYet bool      `json:"covers_nothing_yet,omitzero" doc:"Only when it is placed: no event matches it so far, which may be a slip."`
	CoversAll        bool      `json:"covers_all,omitzero" doc:"A restore lost the pseudonyms by which it finds its records, so it covers every record. Place it again, and lift this one."`
}

// A Reason has been masked, and comes with the pseudonyms that it mentions.
type Reason struct {
	Text     string
	Mentions []string
}

// newID is short enough to type, and never passes for personal data.
func newID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:12]) }

// PlaceHold takes a scope without its Pseudonyms. Unless it is on an action, ids
// are what it is on, as typed. They get a pseudonym if they have none, so that
// events which are yet to come are covered.
func (k *Keeper) PlaceHold(ctx context.Context, by trilha.Actor, scope Scope, ids []string, reason Reason) (placed Hold, err error) {
	id := newID("hold")
	var readings []mask.Identifier
	var given []string
	known := k.trail.Pseudonyms(ctx)
	err = k.change(ctx, func(ctx context.Context, _ *state) error {
		for _, id := range ids {
			if pseudonym, isMask := mask.ParseMask(id); !isMask {
				readings = append(readings, mask.Identify(id)...)
			} else if given = append(given, pseudonym); !known.Exists(pseudonym) {
				return refusal.New(refusal.Invalid, "that pseudonym is not one of this trail's, or has been erased; name the person by an id").At("/" + scope.On)
			}
		}
		_, err := k.trail.RecordNaming(ctx, readings, func(pseudonyms []string) trail.Act {
			scope.Pseudonyms, scope.Reason = slices.Concat(given, pseudonyms), reason.Text
			return trail.Act{
				Action: holdPlaced, Actor: by, Subject: trilha.Ref{Type: "hold", ID: id},
				Metadata: scope, Mentions: slices.Concat(scope.Pseudonyms, reason.Mentions), IsState: true,
			}
		})
		return err
	})
	if err != nil {
		return Hold{}, err
	}
	return k.findHold(ctx, id)
}

var errNoHold = refusal.New(refusal.NotFound, "this trail has no hold with that id; list them to see which it has")

// LiftHold changes nothing the second time.
func (k *Keeper) LiftHold(ctx context.Context, by trilha.Actor, id string, reason Reason) (Hold, error) {
	err := k.change(ctx, func(ctx context.Context, s *state) (err error) {
		if hold := s.hold(id); hold != nil && hold.LiftedAt.IsZero() {
			_, err = k.trail.Record(ctx, trail.Act{
				Action: holdLifted, Actor: by, Subject: trilha.Ref{Type: "hold", ID: id},
				Metadata: map[string]string{"reason": reason.Text}, Mentions: reason.Mentions, IsState: true,
			})
		}
		return err
	})
	if err != nil {
		return Hold{}, err
	}
	return k.findHold(ctx, id)
}

func (k *Keeper) findHold(ctx context.Context, id string) (found Hold, err error) {
	err = k.withState(ctx, func(s *state) error {
		hold := s.hold(id)
		if hold == nil {
			return errNoHold
		}
		found = *hold
		return nil
	})
	return found, err
}

// Holds returns all that the trail has had, oldest first.
func (k *Keeper) Holds(ctx context.Context) (holds []Hold, err error) {
	err = k.withState(ctx, func(s *state) error {
		for _, hold := range s.holds {
			holds = append(holds, *hold)
		}
		return nil
	})
	return holds, err
}

func (s *state) hold(id string) *Hold {
	if i := slices.IndexFunc(s.holds, func(h *Hold) bool { return h.ID == id }); i >= 0 {
		return s.holds[i]
	}
	return nil
}

// A shield is the holds in force, arranged so that their number does not add to the cost of a record.
type shield struct {
	known *trail.Pseudonyms
	// on has the pseudonyms of each kind of hold.
	on        map[string]map[string]bool
	actions   []*Hold
	coversAll bool
}

func (k *Keeper) newShield(ctx context.Context) *shield {
	s := &shield{known: k.trail.Pseudonyms(ctx), on: map[string]map[string]bool{OnPerson: {}, OnSubject: {}, OnFlow: {}}}
	for _, hold := range k.state.holds {
		if !hold.LiftedAt.IsZero() {
			continue
		}
		s.coversAll = s.coversAll || hold.CoversAll
		if hold.On == OnAction {
			s.actions = append(s.actions, hold)
		}
		for _, pseudonym := range hold.Pseudonyms {
			s.on[hold.On][pseudonym] = true
		}
	}
	return s
}

// needs reports whether a hold finds its records by pseudonym.
func (s *shield) needs(pseudonym string) bool {
	return s.on[OnPerson][pseudonym] || s.on[OnSubject][pseudonym] || s.on[OnFlow][pseudonym]
}

func (s *shield) holdsPerson(pseudonym string) bool { return s.on[OnPerson][pseudonym] }

// covers errs on the side of keeping: if the vault fails, everything is covered.
func (s *shield) covers(r *trail.Stored) bool {
	names := func(on string, fields ...record.Field) bool {
		held := s.on[on]
		isHeld := func(id string) bool {
			readings := mask.Identify(id)
			return held[s.known.Find(readings[len(readings)-1])] || slices.ContainsFunc(mask.PseudonymsIn(id), func(p string) bool { return held[p] })
		}
		return len(held) > 0 && slices.ContainsFunc(fields, func(f record.Field) bool { return f.Any(&r.Tree, isHeld) })
	}
	return s.coversAll || record.Mention.Any(&r.Tree, s.holdsPerson) ||
		names(OnPerson, record.Actor, record.OnBehalfOf, record.Reviewer, record.Subject) ||
		names(OnSubject, record.Subject) || names(OnFlow, record.CorrelationID) ||
		slices.ContainsFunc(s.actions, func(h *Hold) bool {
			return search.MatchAction(h.Names[0], r.Action()) && (h.Since.IsZero() || !r.Time().Before(h.Since)) && (h.Until.IsZero() || r.Time().Before(h.Until))
		}) || s.known.Err != nil
}
