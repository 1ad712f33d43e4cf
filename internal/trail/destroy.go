package trail

import (
	"context"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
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

// Erase calls decide while callers' events wait, records the acts that it
// returns, and carries out those that announce a Destruction. What they destroy
// is out of reach when it returns, and is off the disk after Purge.
func (t *Trail) Erase(ctx context.Context, decide func() ([]Act, error)) (trilha.Receipts, error) {
	ctx = context.WithoutCancel(ctx)
	t.destroying.Lock()
	defer t.destroying.Unlock()
	if err := t.carryOut(ctx); err != nil {
		return trilha.Receipts{}, err
	}
	receipts, err := t.announce(ctx, decide)
	if err != nil {
		return trilha.Receipts{}, err
	}
	return receipts, t.carryOut(ctx)
}

// Remove is Erase for acts that remove records. It is refused as Busy while
// the log is being verified or bundled, which would then miss the records.
func (t *Trail) Remove(ctx context.Context, decide func() ([]Act, error)) (trilha.Receipts, error) {
	if !t.steady.TryLock() {
		return trilha.Receipts{}, refusal.New(refusal.Busy, "the trail is being verified or exported, and nothing was removed; try again when that has ended")
	}
	defer t.steady.Unlock()
	return t.Erase(ctx, decide)
}

// KeepSteady keeps records from being removed until release is called.
func (t *Trail) KeepSteady() (release func()) {
	t.steady.RLock()
	return t.steady.RUnlock
}

// announce also forgets the pseudonyms, before any other event can use them.
func (t *Trail) announce(ctx context.Context, decide func() ([]Act, error)) (trilha.Receipts, error) {
	t.appending.Lock()
	defer t.appending.Unlock()
	acts, err := decide()
	if err != nil || len(acts) == 0 {
		return trilha.Receipts{}, err
	}
	receipts, err := t.Record(ctx, acts...)
	if err != nil {
		return trilha.Receipts{}, err
	}
	return receipts, t.forget(ctx)
}

// eachAnnounced calls do for the destructions from *done on, and moves *done past them.
func (t *Trail) eachAnnounced(ctx context.Context, done *int64, do func(*Stored, *Destruction) error) error {
	end := t.StateEnd()
	for r, err := range t.State(ctx, *done, end, ActionErased, ActionRemoved) {
		var d *Destruction
		if err == nil {
			d, err = destructionOf(r)
		}
		if err == nil {
			err = do(r, d)
		}
		if err != nil {
			return fmt.Errorf("finish an erasure or removal: %w", err)
		}
	}
	*done = max(*done, end)
	return nil
}

func (t *Trail) forget(ctx context.Context) error {
	return t.eachAnnounced(ctx, &t.forgotten, func(r *Stored, d *Destruction) error {
		return t.vault.Forget(ctx, r.Entry.Index, d.Pseudonyms)
	})
}

func (t *Trail) carryOut(ctx context.Context) error {
	if t.forgotten < t.StateEnd() {
		t.appending.Lock()
		err := t.forget(ctx)
		t.appending.Unlock()
		if err != nil {
			return err
		}
	}
	done := t.destroyed.Load()
	defer func() { t.destroyed.Store(done) }()
	return t.eachAnnounced(ctx, &done, func(r *Stored, d *Destruction) error {
		t.needsPurge = true
		if err := t.eraseItems(ctx, r.Entry.Index, d.Items); err != nil {
			return err
		}
		return t.removeRecords(ctx, r.Seal, d)
	})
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
	if err := t.index.Rewrite(ctx, changes); err != nil {
		return err
	}
	if err := t.vault.Delete(ctx, indexes); err != nil {
		return err
	}
	return t.log.Remove(ctx, removed)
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
	t.destroying.Lock()
	defer t.destroying.Unlock()
	if err := t.carryOut(ctx); err != nil || !t.needsPurge {
		return err
	}
	if err := t.opts.Storage.Purge(ctx, wholeVault); err != nil {
		return fmt.Errorf("clear erased data from the disk: %w", err)
	}
	t.needsPurge = false
	return t.vault.SetPurged(ctx, t.destroyed.Load())
}
