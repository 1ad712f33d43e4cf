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
	// fingerprint is nil once it has been erased. Any resend is then a
	// duplicate, so that it brings no data back.
	fingerprint *vault.Fingerprint
	// isDamaged means that there is no telling a resend from another event.
	isDamaged bool
}

func (t *Trail) findEarlier(ctx context.Context, group []*request) (earlierEvents, error) {
	var ids []string
	var terms []index.Term
	for _, r := range group {
		for i := range r.drafts {
			if d := &r.drafts[i]; d.mayBeResend {
				ids, terms = append(ids, d.id), append(terms, record.EventID.Term(d.id))
			}
		}
	}
	candidates, err := t.Having(ctx, terms)
	if err != nil {
		return nil, err
	}
	known, removed := make(earlierEvents, len(ids)), map[string]trilha.Receipt{}
	for e, err := range t.log.Read(ctx, slices.Values(candidates)) {
		if err == nil && e.isRemoved() {
			removed[e.Trace.ID()] = receiptOf(e)
		} else if err == nil {
			err = t.addEarlier(ctx, known, e)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(ids) && len(removed) > 0; i++ {
		if receipt, ok := removed[record.HashID(ids[i])]; ok {
			receipt.EventID = ids[i]
			known[ids[i]] = earlierEvent{receipt: receipt}
		}
	}
	return known, nil
}

func (t *Trail) addEarlier(ctx context.Context, known earlierEvents, e Entry) error {
	r, err := parse(e)
	if err != nil {
		return err
	}
	earlier := earlierEvent{receipt: receiptOf(e)}
	earlier.receipt.EventID = r.ID()
	earlier.fingerprint, err = t.fingerprintOf(ctx, r)
	if earlier.isDamaged = errors.Is(err, vault.ErrDamaged); earlier.isDamaged {
		err = nil // It must not fail the other requests of the group.
	}
	known[earlier.receipt.EventID] = earlier
	return err
}

// receiptOf lacks the event id.
func receiptOf(e Entry) trilha.Receipt {
	seal, _ := proof.ParseSeal(e.Seal) // Verify reports a seal that does not parse.
	hash := proof.EntryHash(e.Seal)
	return trilha.Receipt{Index: e.Index, Hash: hex.EncodeToString(hash[:]), RecordedAt: seal.RecordedAt.Format(proof.TimeLayout)}
}

// fingerprintOf takes r's tree apart.
func (t *Trail) fingerprintOf(ctx context.Context, r *Stored) (*vault.Fingerprint, error) {
	entry, err := t.vault.Entry(ctx, r.Entry.Index, r.Seal.RecordHash)
	switch {
	case err != nil:
		return nil, err
	case entry != nil && !entry.IsErased():
		return &entry.Fingerprint, nil
	case entry != nil, record.WasMasked(&r.Tree) && t.IsLost(r.Entry.Index):
		return nil, nil
	case record.WasMasked(&r.Tree):
		return nil, vault.ErrDamaged
	}
	// Masking changed nothing, so the record holds the event as it was sent.
	for _, field := range event.ServerFields {
		r.Tree.Delete(field)
	}
	return new(fingerprint(&r.Tree)), nil
}

// checkConflicts refuses drafts if one has the id of a different event.
func (known earlierEvents) checkConflicts(drafts []draft) error {
	inRequest := make(map[string]int)
	for i := range drafts {
		d := &drafts[i]
		var conflict *refusal.Error
		if earlier, ok := known[d.id]; ok {
			if earlier.isDamaged {
				conflict = refusal.New(refusal.Unavailable, "event_id is already in the trail, but its vault entry is damaged, so the two cannot be compared; run trilha verify")
			} else if earlier.fingerprint != nil && *earlier.fingerprint != d.fingerprint {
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
