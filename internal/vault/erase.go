package vault

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/trilha-audit/trilha/proof"
)

// An Erasure takes some originals, and the fingerprint, out of a record's entry.
type Erasure struct {
	Index    int64
	Record   proof.Hash
	Pointers []string
}

// Erase carries out what the record at index by has announced. Like Delete and
// Forget it can be repeated, and the data stays on disk until the store is purged.
func (v *Vault) Erase(ctx context.Context, by int64, erasures []Erasure) error {
	keys := make([][]byte, len(erasures))
	for i, erasure := range erasures {
		keys[i] = entryKey(erasure.Index)
	}
	sealed, err := v.store.GetAll(ctx, keys)
	if err != nil {
		return err
	}
	var pairs []Pair
	for at, erasure := range erasures {
		if sealed[at] == nil {
			continue
		}
		entry, err := v.Unseal(erasure.Record, sealed[at])
		if err != nil {
			return err
		}
		entry.Fingerprint = Fingerprint{}
		for i, item := range entry.Items {
			if _, found := slices.BinarySearch(erasure.Pointers, item.Pointer); found && !item.IsErased() {
				entry.Items[i] = Item{Pointer: item.Pointer, ErasedBy: by}
			}
		}
		pairs = append(pairs, Pair{keys[at], v.Seal(erasure.Record, *entry)})
	}
	return v.destroy(ctx, pairs)
}

// Delete drops the entries of records that are being removed.
func (v *Vault) Delete(ctx context.Context, indexes []int64) error {
	pairs := make([]Pair, len(indexes))
	for i, index := range indexes {
		pairs[i].Key = entryKey(index)
	}
	return v.destroy(ctx, pairs)
}

// Forget cuts pseudonyms off from their identifiers, as the record at index by
// has announced, and reports whether any was left to. No batch may be in the making.
func (v *Vault) Forget(ctx context.Context, by int64, pseudonyms []string) (changed bool, err error) {
	keys := pseudonymKeys(pseudonyms)
	values, err := v.store.GetAll(ctx, keys)
	var pairs []Pair
	for i, stored := range values {
		if len(stored) == tagSize {
			pairs = append(pairs, Pair{Key: tag(stored).key()})
		}
		if len(stored) != indexSize {
			pairs = append(pairs, Pair{keys[i], binary.BigEndian.AppendUint64(nil, uint64(by))})
		}
	}
	if err != nil || len(pairs) == 0 {
		return false, err
	}
	defer v.ExpireLeases()
	return true, v.store.Destroy(ctx, append(pairs, emptyJournal(by+1))) // It may name them too.
}

const indexSize = 8

// ForgottenBy returns the index of the record that announced the end of a
// pseudonym, or 0 if none is known to have.
func (v *Vault) ForgottenBy(ctx context.Context, pseudonym string) (int64, error) {
	return v.getIndex(ctx, pseudonymKey(pseudonym))
}

func (v *Vault) getIndex(ctx context.Context, key []byte) (int64, error) {
	stored, err := v.store.Get(ctx, key)
	if len(stored) != indexSize {
		return 0, err
	}
	return int64(binary.BigEndian.Uint64(stored)), nil
}

func (v *Vault) destroy(ctx context.Context, pairs []Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	return v.store.Destroy(ctx, pairs)
}

// Purged returns the size of the log whose erasures and removals have all been
// carried out. It is kept here so that a vault restored from a backup takes it
// back too, and is erased again.
func (v *Vault) Purged(ctx context.Context) (int64, error) {
	return v.getIndex(ctx, []byte{purgedSpace})
}

// SetPurged changes what Purged returns.
func (v *Vault) SetPurged(ctx context.Context, size int64) error {
	return v.store.Apply(ctx, []Pair{{[]byte{purgedSpace}, binary.BigEndian.AppendUint64(nil, uint64(size))}})
}
