package vault

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/trilha-audit/trilha/proof"
)

// KnowsOf returns a size that the log has had, by what the vault was told of it.
func (v *Vault) KnowsOf(ctx context.Context) (int64, error) {
	purged, purgedErr := v.Purged(ctx)
	journal, err := v.store.Get(ctx, []byte{journalSpace})
	if len(journal) < indexSize {
		return purged, cmp.Or(purgedErr, err)
	}
	return max(purged, int64(binary.BigEndian.Uint64(journal))), purgedErr
}

// Rewind is for a log that has lost all but size records. It deletes the entries
// of the others, and returns what those have erased, which it marks as erased by
// the record at index by. After a crash it can be repeated.
func (v *Vault) Rewind(ctx context.Context, size, by int64, recordHash func(int64) (proof.Hash, error)) (erasures []Erasure, pseudonyms []string, err error) {
	purged, err := v.Purged(ctx)
	if err != nil {
		return nil, nil, err
	}
	first, pairs := size, []Pair(nil)
	if purged > size {
		first = 0
	}
	for placed, err := range v.Entries(ctx, first) {
		if err != nil {
			return nil, nil, err
		}
		if placed.Index >= size {
			pairs = append(pairs, Pair{Key: entryKey(placed.Index)})
			continue
		}
		erasure := Erasure{Index: placed.Index}
		if erasure.Record, err = recordHash(placed.Index); err != nil {
			return nil, nil, err
		}
		entry, err := v.Unseal(erasure.Record, placed.Sealed)
		if err != nil {
			return nil, nil, err
		}
		for i, item := range entry.Items {
			if item.ErasedBy >= size {
				entry.Items[i].ErasedBy, erasure.Pointers = by, append(erasure.Pointers, item.Pointer)
			}
		}
		if erasure.Pointers != nil {
			erasures, pairs = append(erasures, erasure), append(pairs, Pair{entryKey(placed.Index), v.Seal(erasure.Record, *entry)})
		}
	}
	for pair, err := range v.store.Scan(ctx, []byte{pseudonymSpace}, []byte{pseudonymSpace + 1}) {
		if err != nil {
			return nil, nil, err
		}
		if len(pair.Value) == indexSize && int64(binary.BigEndian.Uint64(pair.Value)) >= size {
			pseudonym := string(pair.Key[1:])
			pseudonyms, pairs = append(pseudonyms, pseudonym), append(pairs, Pair{pseudonymKey(pseudonym), binary.BigEndian.AppendUint64(nil, uint64(by))})
		}
	}
	// These go last, and a purge past size stays so, since they tell a second try what is to be done.
	pairs = append(pairs, emptyJournal(size), Pair{[]byte{purgedSpace}, binary.BigEndian.AppendUint64(nil, uint64(min(purged, by)))})
	defer v.ExpireLeases()
	for chunk := range slices.Chunk(pairs, rewindChunk) {
		if err := v.store.Destroy(ctx, chunk); err != nil {
			return nil, nil, err
		}
	}
	return erasures, pseudonyms, nil
}

const rewindChunk = 1000
