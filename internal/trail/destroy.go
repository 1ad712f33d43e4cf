package trail

import (
	"context"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// The actions of the records that announce a Destruction.
const (
	ActionErased  = "trilha.erased"
	ActionRemoved = "trilha.removed"
)

// CauseExpired is the cause of a destruction that a retention rule brought about.
const CauseExpired = "expired"

// A Destruction is the metadata of a record that announces one. Nothing is ever
// destroyed but by reading such a record back from the log, so one that a crash
// has interrupted is finished in the same way, and none goes unannounced.
type Destruction struct {
	Cause  string `json:"cause"`
	Reason string `json:"reason,omitzero"`

	// Ranges are the records to remove.
	Ranges record.Ranges `json:"ranges,omitzero"`
	// Items are the originals to erase.
	Items []ErasedItems `json:"items,omitzero"`
	// Pseudonyms, which are sorted, are to be cut off from their identifiers.
	Pseudonyms []string `json:"pseudonyms,omitzero"`
}

// ErasedItems are the same sorted pointers in several records. Each of these
// records loses its fingerprint too.
type ErasedItems struct {
	Pointers []string      `json:"pointers"`
	Ranges   record.Ranges `json:"ranges"`
}

// AddItems takes an index that is higher than all before it.
func (d *Destruction) AddItems(index int64, pointers []string) {
	slices.Sort(pointers)
	i := slices.IndexFunc(d.Items, func(group ErasedItems) bool { return slices.Equal(group.Pointers, pointers) })
	if i < 0 {
		i, d.Items = len(d.Items), append(d.Items, ErasedItems{Pointers: pointers})
	}
	d.Items[i].Ranges.Add(index)
}

func (d *Destruction) erases(index int64, pointer string) bool {
	return slices.ContainsFunc(d.Items, func(group ErasedItems) bool {
		_, found := slices.BinarySearch(group.Pointers, pointer)
		return found && group.Ranges.Has(index)
	})
}

func destructionOf(r *Stored) (*Destruction, error) {
	if action := r.Action(); action != ActionErased && action != ActionRemoved {
		return new(Destruction), nil
	}
	d, err := r.Metadata[Destruction]()
	return &d, err
}

// Erase calls decide while all appends wait, records the acts that it returns,
// and carries out those that announce a Destruction. What they destroy is out
// of reach when it returns, and is off the disk after Purge.
func (t *Trail) Erase(ctx context.Context, decide func() ([]Act, error)) (receipts trilha.Receipts, err error) {
	err = t.Exclusively(context.WithoutCancel(ctx), destroyingLock, func(held context.Context) error {
		if err := t.carryOut(held); err != nil {
			return err
		}
		receipts, err = t.submitAlone(held, func() (*request, error) {
			acts, err := decide()
			if err != nil {
				return nil, err
			}
			return draftActs(held, nil, acts)
		})
		if err != nil {
			return err
		}
		return t.carryOut(held)
	})
	return receipts, err
}

// Remove is Erase for acts that remove records. It is refused as Busy while
// the log is being verified or bundled, which would then miss the records.
func (t *Trail) Remove(ctx context.Context, decide func() ([]Act, error)) (receipts trilha.Receipts, err error) {
	err = t.unlessSteady(ctx, func(held context.Context) (err error) {
		receipts, err = t.Erase(held, decide)
		return err
	})
	return receipts, err
}

// eachAnnounced calls do for the destructions from first on, and returns where it is to go on next time.
func (t *Trail) eachAnnounced(ctx context.Context, first int64, do func(*Stored, *Destruction) error) (int64, error) {
	end := t.StateEnd()
	for r, err := range t.State(ctx, first, end, ActionErased, ActionRemoved) {
		var d *Destruction
		if err == nil {
			d, err = destructionOf(r)
		}
		if err == nil {
			err = do(r, d)
		}
		if err != nil {
			return first, fmt.Errorf("finish an erasure or removal: %w", err)
		}
	}
	return max(first, end), nil
}

// noteOthersPurges saves doing again what another server has finished.
func (t *Trail) noteOthersPurges(ctx context.Context) error {
	if t.shared == nil {
		return nil
	}
	purged, err := t.vault.Purged(ctx)
	if destroyed := t.destroyed.Load(); err == nil && purged > destroyed {
		t.destroyed.CompareAndSwap(destroyed, purged)
	}
	return err
}

// carryOut needs destroyingLock.
func (t *Trail) carryOut(ctx context.Context) error {
	moves, err := t.rewindToMovedVault(ctx)
	if err == nil {
		err = t.noteOthersPurges(ctx)
	}
	if err != nil {
		return err
	}
	done, err := t.eachAnnounced(ctx, t.destroyed.Load(), func(r *Stored, d *Destruction) error {
		t.needsPurge.Store(true)
		// Every turn begins by forgetting pseudonyms.
		if err := t.inTurn(ctx, func(context.Context) error { return nil }); err != nil {
			return err
		}
		if err := t.eraseItems(ctx, r.Entry.Index, d.Items); err != nil {
			return err
		}
		return t.removeRecords(ctx, r.Seal, d)
	})
	if t.destroyed.Store(done); err == nil {
		t.vaultMoves.redone.Store(moves)
	}
	return err
}

func (t *Trail) eraseItems(ctx context.Context, by int64, groups []ErasedItems) error {
	var erasures []vault.Erasure
	for _, group := range groups {
		for r, err := range t.Records(ctx, group.Ranges.All()) {
			if err != nil {
				return err
			}
			erasures = append(erasures, vault.Erasure{Index: r.Entry.Index, Record: r.Seal.RecordHash, Pointers: group.Pointers})
		}
	}
	return t.vault.Erase(ctx, by, erasures)
}

// removeRecords takes them from the log last, since only a record says which terms it has.
func (t *Trail) removeRecords(ctx context.Context, announcement proof.Seal, d *Destruction) error {
	var changes []index.Change
	var removed []Entry
	var indexes []int64
	for e, err := range t.log.Read(ctx, d.Ranges.All()) {
		if err == nil && !e.isRemoved() {
			var r *Stored
			if r, err = parse(e); err == nil && !mayRemove(r.Seal, announcement, d.Cause) {
				continue
			}
			if err == nil {
				doc := record.Summarise(&r.Tree).Doc(r.Seal.RecordedAt)
				e.Trace = record.NewTrace(r.ID(), doc)
				changes = append(changes, index.Change{Index: e.Index, Drop: doc.Terms, Give: e.Trace.Doc(r.Seal.RecordedAt).Terms})
			}
		}
		if err != nil {
			return err
		}
		// One that is removed already is written again, so that it is purged.
		removed, indexes = append(removed, Entry{Index: e.Index, Trace: slices.Clone(e.Trace)}), append(indexes, e.Index)
	}
	if len(removed) == 0 {
		return nil
	}
	if err := t.rewriteIndex(ctx, changes); err != nil {
		return err
	}
	if err := t.vault.Delete(ctx, indexes); err != nil {
		return err
	}
	return t.log.Remove(ctx, announcement.Index, removed)
}

// mayRemove is the verifier's rule. The clock may have gone back since the
// decision, and the log would then never verify again.
func mayRemove(s, announcement proof.Seal, cause string) bool {
	return !s.RetainUntil.Equal(proof.Forever) && (cause != CauseExpired || s.RetainUntil.Before(announcement.RecordedAt))
}

// Purge finishes every destruction that has been announced, and leaves nothing
// of what they destroyed on the disk.
func (t *Trail) Purge(ctx context.Context) error { return t.purge(ctx, false) }

func (t *Trail) purge(ctx context.Context, wholeVault bool) error {
	if isDue, err := t.isPurgeDue(ctx); err != nil || !isDue {
		return err
	}
	return t.Exclusively(ctx, destroyingLock, func(held context.Context) error {
		if err := t.carryOut(held); err != nil || !t.needsPurge.Load() {
			return err
		}
		if err := t.opts.Storage.Purge(held, wholeVault); err != nil {
			return fmt.Errorf("clear erased data from the disk: %w", err)
		}
		t.needsPurge.Store(false)
		// Only a turn knows that this is still the vault in which they were carried out.
		return t.inTurn(held, func(turn context.Context) error {
			if err := t.checkVaultInLine(); err != nil {
				return err
			}
			return t.vault.SetPurged(turn, t.destroyed.Load())
		})
	})
}

// isPurgeDue takes no lock, since it is asked often and seldom true.
func (t *Trail) isPurgeDue(ctx context.Context) (isDue bool, err error) {
	if err := t.noteOthersPurges(ctx); err != nil {
		return false, err
	}
	from := t.destroyed.Load()
	end, err := t.eachAnnounced(ctx, from, func(*Stored, *Destruction) error {
		isDue = true
		return nil
	})
	if !isDue {
		t.destroyed.CompareAndSwap(from, end)
	}
	return isDue || t.needsPurge.Load() || t.checkVaultInLine() != nil, err
}
