package vault

import (
	"context"
	"encoding/binary"
	"slices"
)

// A Batch is the vault's part of one commit to the log.
type Batch struct {
	vault *Vault
	pairs []Pair
	// journal is the batch's first index, then a tag and a pseudonym for each new one.
	journal []byte
}

// NewBatch starts the batch that follows a log of size records.
func (v *Vault) NewBatch(size int64) *Batch {
	return &Batch{vault: v, journal: binary.BigEndian.AppendUint64(nil, uint64(size))}
}

// emptyJournal is that of a batch which has reached a log of size records.
func emptyJournal(size int64) Pair {
	return Pair{[]byte{journalSpace}, binary.BigEndian.AppendUint64(nil, uint64(size-1))}
}

// AddEntry stores a record's entry.
func (b *Batch) AddEntry(entry Placed) {
	b.pairs = append(b.pairs, Pair{entryKey(entry.Index), entry.Sealed})
}

// AddPseudonyms stores those of a record's mentions that lease has created.
func (b *Batch) AddPseudonyms(lease *Lease, mentions []string) {
	for _, pseudonym := range mentions {
		s := lease.fresh[pseudonym]
		if s == nil || s.stored {
			continue
		}
		s.stored = true // If the commit fails, every lease is expired.
		b.pairs = append(b.pairs, b.vault.keys.Load().pseudonymPairs(s.tag, pseudonym)...)
		b.journal = append(append(b.journal, s.tag[:]...), pseudonym...)
	}
}

// Commit makes the batch durable. If it fails, or the log's commit that
// follows it does, the leases must be expired and Sweep must succeed before the next batch.
func (b *Batch) Commit(ctx context.Context) error {
	if len(b.pairs) == 0 {
		return nil
	}
	return b.vault.store.Apply(ctx, append(b.pairs, Pair{[]byte{journalSpace}, b.journal}))
}

// Sweep deletes the last batch if it never reached the log, which has size
// records. It returns ErrAhead, and deletes nothing, if more than that is lost.
func (v *Vault) Sweep(ctx context.Context, size int64) (swept bool, err error) {
	journal, err := v.store.Get(ctx, []byte{journalSpace})
	if err != nil || journal == nil {
		return false, err
	}
	const headerSize, pairSize = 8, tagSize + pseudonymSize
	if len(journal) < headerSize || (len(journal)-headerSize)%pairSize != 0 {
		return false, ErrDamaged
	}
	switch first := int64(binary.BigEndian.Uint64(journal)); {
	case first < size:
		return false, nil
	case first > size:
		return false, ErrAhead
	}
	orphans := []Pair{{Key: []byte{journalSpace}}}
	for pair := range slices.Chunk(journal[headerSize:], pairSize) {
		orphans = append(orphans, Pair{Key: tag(pair).key()}, Pair{Key: pseudonymKey(string(pair[tagSize:]))})
	}
	for entry, err := range v.Entries(ctx, size) {
		if err != nil {
			return false, err
		}
		orphans = append(orphans, Pair{Key: entryKey(entry.Index)})
	}
	defer v.ExpireLeases()
	return true, v.store.Destroy(ctx, orphans)
}
