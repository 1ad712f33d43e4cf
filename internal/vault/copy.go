package vault

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"
)

// Pair returns an entry as a store keeps it.
func (p Placed) Pair() Pair { return Pair{entryKey(p.Index), p.Sealed} }

// Header returns the pairs that are neither entries nor pseudonyms. The first
// changes only with the key.
func (v *Vault) Header(ctx context.Context) (pairs []Pair, err error) {
	keys := [][]byte{checkKey, {purgedSpace}, restoreNoteKey}
	values, err := v.store.GetAll(ctx, keys)
	for i, value := range values {
		if value != nil {
			pairs = append(pairs, Pair{keys[i], value})
		}
	}
	if err == nil && values[0] == nil {
		err = ErrMissing
	}
	return pairs, err
}

const pseudonymsAtOnce = 1000

// PseudonymPairs yields what leads to each pseudonym and back, whole even while
// commits add more. It must not run beside Forget or Reseal.
func (v *Vault) PseudonymPairs(ctx context.Context) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		var waiting []Pair
		flush := func() bool {
			pairs, err := v.withIdentifiers(ctx, waiting)
			if waiting = nil; err != nil {
				yield(Pair{}, err)
				return false
			}
			return !slices.ContainsFunc(pairs, func(p Pair) bool { return !yield(p, nil) })
		}
		for pair, err := range v.store.Scan(ctx, []byte{pseudonymSpace}, []byte{pseudonymSpace + 1}) {
			if err != nil {
				yield(Pair{}, err)
				return
			}
			if waiting = append(waiting, Pair{slices.Clone(pair.Key), slices.Clone(pair.Value)}); len(waiting) == pseudonymsAtOnce && !flush() {
				return
			}
		}
		flush()
	}
}

func (v *Vault) withIdentifiers(ctx context.Context, pseudonyms []Pair) (pairs []Pair, err error) {
	var live []Pair
	var keys [][]byte
	for _, p := range pseudonyms {
		if len(p.Value) == tagSize {
			live, keys = append(live, p), append(keys, tag(p.Value).key())
		} else {
			pairs = append(pairs, p)
		}
	}
	values, err := v.store.GetAll(ctx, keys)
	for i, sealed := range values {
		if sealed != nil { // Or its commit failed, and it has just been swept.
			pairs = append(pairs, live[i], Pair{keys[i], sealed})
		}
	}
	return pairs, err
}

var restoreNoteKey = []byte{restoreNoteSpace}

// LeaveRestoreNote ends the restoring of a vault beside a log of size records.
// The note is sealed, since it can excuse a loss.
func (v *Vault) LeaveRestoreNote(ctx context.Context, note []byte, size int64) error {
	return v.store.Apply(ctx, []Pair{{restoreNoteKey, v.keys.Load().seal(restoreNoteKey, note)}, emptyJournal(size)})
}

// RestoreNote returns the one that was left, or nil.
func (v *Vault) RestoreNote(ctx context.Context) ([]byte, error) {
	sealed, err := v.store.Get(ctx, restoreNoteKey)
	if err != nil || sealed == nil {
		return nil, err
	}
	return v.keys.Load().open(restoreNoteKey, sealed)
}

// DropRestoreNote is for when the log says the same.
func (v *Vault) DropRestoreNote(ctx context.Context) error {
	return v.store.Apply(ctx, []Pair{{Key: restoreNoteKey}})
}

// Surviving yields the pairs of a vault that has outlived its log, which is
// rebuilt up to size. Every erasure is then carried out again.
func Surviving(ctx context.Context, store Store, size int64) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		for _, keys := range [][2][]byte{{checkKey, entryKey(size)}, {{identifierSpace}, {journalSpace}}, {{pseudonymSpace}, {restoreNoteSpace + 1}}} {
			for pair, err := range store.Scan(ctx, keys[0], keys[1]) {
				if !yield(pair, err) || err != nil {
					return
				}
			}
		}
	}
}

// A Lead is what a vault that has outlived its log knows of the records that are lost.
type Lead struct {
	// Known is a size that the log has had, or 0 if the vault knows of none later.
	Known int64
	// purged is set if some of those records erased or removed.
	purged int64
}

// LeadOf compares a vault with a log of size records.
func LeadOf(ctx context.Context, store Store, size int64) (lead Lead, err error) {
	v := &Vault{store: store}
	known, err := v.KnowsOf(ctx)
	if err != nil || known <= size {
		return Lead{}, err
	}
	purged, err := v.Purged(ctx)
	if purged <= size {
		purged = 0
	}
	return Lead{known, purged}, err
}

// HasDestroyed means that the vault fits the log only after a Rewind.
func (l Lead) HasDestroyed() bool { return l.purged > 0 }

// Pass gives what Surviving left out to the copy, so that a start refuses it and a successor rewinds it.
func (l Lead) Pass(ctx context.Context, to Store) error {
	if l.Known == 0 {
		return nil
	}
	pairs := []Pair{emptyJournal(l.Known + 1)} // A batch began at Known.
	if l.HasDestroyed() {
		pairs = append(pairs, Pair{[]byte{purgedSpace}, binary.BigEndian.AppendUint64(nil, uint64(l.purged))})
	}
	return to.Apply(ctx, pairs)
}

// fillBytes is small, since each pair may be a row.
const fillBytes = 1 << 20

// Fill writes pairs to a store, a batch at a time.
func Fill(ctx context.Context, store Store, pairs iter.Seq2[Pair, error]) error {
	var batch []Pair
	size := 0
	for pair, err := range pairs {
		if err != nil {
			return err
		}
		batch, size = append(batch, Pair{slices.Clone(pair.Key), slices.Clone(pair.Value)}), size+len(pair.Key)+len(pair.Value)
		if size >= fillBytes {
			if err := store.Apply(ctx, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return store.Apply(ctx, batch)
}
