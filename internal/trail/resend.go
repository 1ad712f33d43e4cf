package trail

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// earlierEvents are those, by id, that a group's events may be resends of.
type earlierEvents map[string]earlierEvent

type earlierEvent struct {
	receipt trilha.Receipt
	// fingerprint is nil if the vault no longer has it. Any resend is then a
	// duplicate, so that it brings no data back.
	fingerprint *vault.Fingerprint
}

func (t *Trail) findEarlier(ctx context.Context, group []*request) (earlierEvents, error) {
	var terms []index.Term
	for _, r := range group {
		for i := range r.drafts {
			if d := &r.drafts[i]; d.mayBeResend {
				terms = append(terms, record.EventID.Term(d.id))
			}
		}
	}
	known := make(earlierEvents, len(terms))
	slices.Sort(terms) // In order, the index reads each of its blocks once.
	found, err := t.index.Lookup(ctx, slices.Compact(terms))
	if err != nil {
		return nil, err
	}
	candidates := slices.Concat(found...)
	slices.Sort(candidates)
	for r, err := range t.Records(ctx, slices.Values(candidates)) {
		if err != nil {
			return nil, err
		}
		hash := proof.EntryHash(r.Entry.Seal)
		earlier := earlierEvent{receipt: trilha.Receipt{
			EventID: r.ID(), Index: r.Entry.Index, Hash: hex.EncodeToString(hash[:]), RecordedAt: r.Seal.RecordedAt.Format(proof.TimeLayout),
		}}
		if earlier.fingerprint, err = t.fingerprintOf(ctx, r); err != nil {
			return nil, err
		}
		known[earlier.receipt.EventID] = earlier
	}
	return known, nil
}

// fingerprintOf takes r's tree apart.
func (t *Trail) fingerprintOf(ctx context.Context, r *Stored) (*vault.Fingerprint, error) {
	entry, err := t.vault.Entry(ctx, r.Entry.Index, r.Seal.RecordHash)
	switch {
	case errors.Is(err, vault.ErrDamaged):
		return nil, nil // Verify reports it. It must not fail the other requests of the group.
	case err != nil:
		return nil, err
	case entry != nil:
		return &entry.Fingerprint, nil
	case r.wasMasked():
		return nil, nil
	}
	// Masking changed nothing, so the record holds the event as it was sent.
	for _, field := range event.ServerFields {
		r.Tree.Delete(field)
	}
	return new(useCanonical(&r.Tree, vault.NewFingerprint)), nil
}

// checkConflicts refuses drafts if one has the id of a different event.
func (known earlierEvents) checkConflicts(drafts []draft) error {
	inRequest := make(map[string]int)
	for i := range drafts {
		d := &drafts[i]
		var conflict *refusal.Error
		if earlier, ok := known[d.id]; ok {
			if earlier.fingerprint != nil && *earlier.fingerprint != d.fingerprint {
				conflict = refusal.New(refusal.Conflict, "event_id is already in the trail with other content; give a new event a new id, and name the old one in corrects")
			}
		} else if first, ok := inRequest[d.id]; !ok {
			inRequest[d.id] = i
		} else if drafts[first].fingerprint != d.fingerprint {
			conflict = refusal.New(refusal.Conflict, "event_id is that of an earlier event in this request, with other content; give each event its own id")
		}
		if conflict != nil {
			return refusal.InEvent(conflict.At("/event_id"), i)
		}
	}
	return nil
}
