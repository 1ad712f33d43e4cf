package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// RemovalFacts is the metadata of a proposal's record.
type RemovalFacts struct {
	Ranges record.Ranges `json:"ranges" doc:"The first and last index of each run of records."`
	Reason string        `json:"reason"`
}

// A Removal takes records out of the log by order of two people. Their seals stay.
type Removal struct {
	ID string `json:"id"`
	RemovalFacts
	EventIDs   []string  `json:"event_ids" doc:"Those of its records that are still there, for the approver to read."`
	ProposedAt time.Time `json:"proposed_at"`
	ProposedBy string    `json:"proposed_by"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	ApprovedBy string    `json:"approved_by,omitzero"`
}

// MaxRemovalEvents is how many events one order may name.
const MaxRemovalEvents = 1000

// ProposeRemoval removes nothing yet.
func (k *Keeper) ProposeRemoval(ctx context.Context, by trilha.Actor, eventIDs []string, reason Reason) (Removal, error) {
	if len(eventIDs) == 0 || len(eventIDs) > MaxRemovalEvents {
		return Removal{}, refusal.New(refusal.Invalid, "event_ids must name from 1 to %d events", MaxRemovalEvents).At("/event_ids")
	}
	var indexes []int64
	for i, eventID := range eventIDs {
		r, err := k.trail.Find(ctx, eventID)
		if err != nil {
			return Removal{}, err
		}
		if r == nil {
			return Removal{}, refusal.New(refusal.NotFound, "event id %d of the request is not in this trail, or is removed already", i+1).At(fmt.Sprint("/event_ids/", i))
		}
		indexes = append(indexes, r.Entry.Index)
	}
	facts, id := RemovalFacts{Reason: reason.Text}, newID("removal")
	for _, index := range slices.Compact(slices.Sorted(slices.Values(indexes))) {
		facts.Ranges.Add(index)
	}
	err := k.change(ctx, func(ctx context.Context, _ *state) error {
		if _, err := k.checkRemovable(ctx, facts.Ranges); err != nil {
			return err
		}
		_, err := k.trail.Record(ctx, trail.Act{
			Action: removalProposed, Actor: by, Subject: trilha.Ref{Type: "removal", ID: id}, Metadata: facts, Mentions: reason.Mentions, IsState: true,
		})
		return err
	})
	if err != nil {
		return Removal{}, err
	}
	return k.findRemoval(ctx, id)
}

// checkRemovable needs mu, and returns the pseudonyms that the records mention.
func (k *Keeper) checkRemovable(ctx context.Context, ranges record.Ranges) (mentions map[string]bool, err error) {
	shield, mentions := k.newShield(ctx), map[string]bool{}
	for r, err := range k.trail.Records(ctx, ranges.All()) {
		switch {
		case err != nil:
			return nil, err
		case r.Seal.RetainUntil.Equal(proof.Forever):
			return nil, refusal.New(refusal.Conflict, "record %d is one of Trilha's state records or an authority.* record, and those are never removed", r.Entry.Index)
		case shield.covers(r) && shield.known.Err == nil:
			return nil, refusal.New(refusal.Conflict, "a hold covers record %d, so nothing was removed; lift the hold first", r.Entry.Index)
		}
		for _, mention := range r.Tree.ItemsAt("mentions") {
			mentions[strings.Clone(mention.Text)] = true
		}
	}
	return mentions, shield.known.Err
}

// approvalID lets a proposal be carried out only once.
func approvalID(id string) string { return trail.ActionRemoved + ":" + id }

// ApproveRemoval removes the records, and returns once they are off the disk.
func (k *Keeper) ApproveRemoval(ctx context.Context, by trilha.Actor, id string) (Removal, error) {
	removal, err := k.findRemoval(ctx, id)
	if err != nil || removal.ApprovedBy != "" {
		return removal, err
	}
	if strings.EqualFold(removal.ProposedBy, by.ID) {
		return Removal{}, refusal.New(refusal.Forbidden, "this token proposed the removal, so a different person must approve it")
	}
	err = k.change(ctx, func(ctx context.Context, s *state) error {
		s.version++ // An erasure may be waiting for one of these records.
		mentions, err := k.checkRemovable(ctx, removal.Ranges)
		if err != nil {
			return err
		}
		now, _ := k.now()
		release, err := k.newRelease(ctx, mentions, removal.Ranges, nil, now)
		if err != nil {
			return err
		}
		_, err = k.trail.Remove(ctx, func() ([]trail.Act, error) {
			pseudonyms, err := release.confirm(ctx)
			return []trail.Act{{
				ID: approvalID(id), Action: trail.ActionRemoved, Subject: trilha.Ref{Type: "removal", ID: id}, IsState: true,
				Actor: trilha.Actor{ID: removal.ProposedBy}, Reviewer: trilha.Party(by),
				Metadata: trail.Destruction{Cause: "ordered", Reason: removal.Reason, Ranges: removal.Ranges, Pseudonyms: pseudonyms},
			}}, err
		})
		return err
	})
	if err == nil {
		err = k.trail.Purge(context.WithoutCancel(ctx))
	}
	if err != nil {
		return Removal{}, err
	}
	return k.findRemoval(ctx, id)
}

// Removals returns all that have been proposed, oldest first.
func (k *Keeper) Removals(ctx context.Context) ([]Removal, error) {
	return k.removals(ctx, func(string) bool { return true })
}

func (k *Keeper) findRemoval(ctx context.Context, id string) (Removal, error) {
	found, err := k.removals(ctx, func(candidate string) bool { return candidate == id })
	if err == nil && len(found) == 0 {
		err = refusal.New(refusal.NotFound, "this trail has no removal with that id; list them to see which it has")
	}
	if err != nil {
		return Removal{}, err
	}
	return found[0], nil
}

func (k *Keeper) removals(ctx context.Context, wants func(id string) bool) (found []Removal, err error) {
	err = k.withState(ctx, func(s *state) error {
		for _, proposal := range s.proposals {
			if !wants(proposal.ID) {
				continue
			}
			removal := *proposal
			approval, err := k.trail.Find(ctx, approvalID(removal.ID))
			if err != nil {
				return err
			}
			if approval != nil {
				removal.ApprovedAt, removal.ApprovedBy = approval.Seal.RecordedAt, approval.Tree.TextAt("reviewer", "id")
			}
			for r, err := range k.trail.Records(ctx, removal.Ranges.All()) {
				if err != nil {
					return err
				}
				removal.EventIDs = append(removal.EventIDs, r.ID())
			}
			found = append(found, removal)
		}
		return nil
	})
	return found, err
}
