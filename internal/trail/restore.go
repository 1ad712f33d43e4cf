package trail

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A Refill puts entries that were kept elsewhere into an empty log. It trusts
// them: the log must be verified afterwards.
type Refill struct {
	Log Log

	tree  proof.Tree
	last  proof.Hash
	batch []Entry
	bytes int
}

const refillBatchBytes = 4 << 20

// refilling stands for the checkpoint until the last entry is there, so that no server extends a part.
var refilling = []byte("This trail is being restored.\n")

// Size returns how many entries have been added.
func (f *Refill) Size() int64 { return f.tree.Size() }

// Add takes the next entry, and keeps none of its bytes. trace is a removed record's, if it is known.
func (f *Refill) Add(ctx context.Context, e proof.Entry, trace record.Trace) error {
	seal, err := proof.ParseSeal(e.Seal)
	if err != nil || seal.Index != f.Size() {
		return fmt.Errorf("%w: entry %d is missing or malformed", ErrCorrupt, f.Size())
	}
	if seal.Index > 0 && seal.PrevHash != f.last {
		return fmt.Errorf("%w: entry %d does not follow the one before it", ErrOtherHistory, seal.Index)
	}
	if f.bytes >= refillBatchBytes {
		if err := f.Commit(ctx, refilling); err != nil {
			return err
		}
	}
	f.last = proof.EntryHash(e.Seal)
	entry := Entry{Index: seal.Index, Seal: slices.Clone(e.Seal), Record: slices.Clone(e.Record), Subtrees: slices.Clone(storedSubtrees(f.tree.Append(f.last)))}
	if e.Record == nil {
		if entry.Trace = slices.Clone(trace); !trace.IsValid() {
			entry.Trace = record.NewTrace(seal.RecordHash.String(), record.Summary{}.Doc(seal.RecordedAt))
		}
	}
	f.batch, f.bytes = append(f.batch, entry), f.bytes+len(e.Seal)+len(e.Record)
	return nil
}

// Commit ends the log with its checkpoint.
func (f *Refill) Commit(ctx context.Context, checkpoint []byte) error {
	if len(f.batch) == 0 {
		return ErrEmpty
	}
	batch := f.batch
	f.batch, f.bytes = nil, 0
	return f.Log.Commit(ctx, batch, checkpoint)
}

// A Restoration says where a restored trail came from.
type Restoration struct {
	FromBackup  int64 `json:"from_backup"`
	FromArchive int64 `json:"from_archive"`
	// VaultSize is how many records the restored vault covers. With 0, there is none yet.
	VaultSize int64 `json:"vault_size"`
}

// Mend makes a trail of a refilled log and a copied vault: it builds the index,
// and carries out every erasure and removal that the log announces. It signs
// nothing, so it needs no private key, and the trail is read-only. What is to be
// recorded waits in the vault for DeclareRestore. A nil from leaves that as it is.
func Mend(ctx context.Context, opts Options, from *Restoration) (*Trail, error) {
	opts.ReadOnly = true
	t, err := newTrail(opts)
	if err != nil {
		return nil, err
	}
	size, _, err := t.log.Head(ctx)
	if err == nil && from != nil && from.VaultSize == 0 {
		err = t.createVault(ctx, size)
	}
	if err == nil {
		err = t.openStores(ctx, size)
	}
	if err == nil {
		err = t.recover(ctx, nil)
	}
	if err == nil && from != nil {
		err = t.noteRestore(ctx, *from)
	}
	if err == nil {
		err = t.loadLosses(ctx)
	}
	if err == nil {
		err = t.purge(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	return t, t.Settle(ctx)
}

// createVault first reads the log without one, to learn the origin that it belongs to.
func (t *Trail) createVault(ctx context.Context, size int64) error {
	key := t.opts.Keys.Vault
	t.opts.Keys.Vault = nil
	if err := t.openStores(ctx, size); err != nil {
		return err
	}
	t.opts.Keys.Vault = key
	return vault.Create(ctx, t.opts.Storage.Vault, t.Head().keys.firstOrigin(), key)
}

func (t *Trail) noteRestore(ctx context.Context, from Restoration) error {
	earlier, err := t.readRestoreNote(ctx)
	if err != nil {
		return err
	}
	size := t.Head().Size
	note := restoreNote{ID: fmt.Sprintf("%x", random(8)), Restoration: from, Lost: earlier.Lost}
	isLoss, err := t.needsVault(ctx, from.VaultSize, size)
	if isLoss {
		note.Lost = append(note.Lost, [2]int64{from.VaultSize, size - 1})
	}
	data, jsonErr := json.Marshal(note)
	if err := cmp.Or(err, jsonErr); err != nil {
		return err
	}
	return t.vault.LeaveRestoreNote(ctx, data, size)
}

// needsVault reports whether any of the records had an entry, or a pseudonym that the vault lacks.
func (t *Trail) needsVault(ctx context.Context, first, end int64) (bool, error) {
	known := t.Pseudonyms(ctx)
	for r, err := range t.Records(ctx, span(first, end)) {
		if err != nil {
			return false, err
		}
		if record.WasMasked(&r.Tree) || record.Mention.Any(&r.Tree, func(pseudonym string) bool { return !known.Exists(pseudonym) }) {
			return true, known.Err
		}
	}
	return false, nil
}
