// Package transfer copies a trail's log and vault from one engine to another,
// byte for byte. The index is left for the trail to rebuild.
package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// ErrOccupied is a destination that holds something other than the start of the source.
var ErrOccupied = errors.New("it already holds another history")

const batchBytes = 4 << 20

// unfinished stands for the checkpoint until the last entry is there, so that no server extends a part.
var unfinished = []byte("This trail is being copied.\n")

var firstKey, endOfKeys = []byte{0}, []byte{0xff}

// CheckEmpty returns ErrOccupied if a storage has a record or a vault.
func CheckEmpty(ctx context.Context, s trail.Storage) error {
	if size, _, err := s.Log.Head(ctx); err != nil || size > 0 {
		return cmp.Or(err, ErrOccupied)
	}
	for _, err := range s.Vault.Scan(ctx, firstKey, endOfKeys) {
		return cmp.Or(err, ErrOccupied)
	}
	return nil
}

// Copy adds what to still lacks, and returns the checkpoint. from must not change between calls.
func Copy(ctx context.Context, to, from trail.Storage, progress func(done, total int64)) (checkpoint []byte, err error) {
	size, checkpoint, err := from.Log.Head(ctx)
	if err != nil {
		return nil, err
	}
	copied, err := sharedSize(ctx, to.Log, from.Log)
	if err == nil {
		err = copyVault(ctx, to.Vault, from.Vault)
	}
	for err == nil && copied < size {
		var batch []trail.Entry
		if batch, err = readBatch(ctx, from.Log, copied, size); err != nil {
			break
		}
		head := unfinished
		if copied += int64(len(batch)); copied == size {
			head = checkpoint
		}
		if err = to.Log.Commit(ctx, batch, head); err == nil {
			progress(copied, size)
		}
	}
	return checkpoint, err
}

// sharedSize returns to's size. Its last seal vouches for all before it.
func sharedSize(ctx context.Context, to, from trail.Log) (int64, error) {
	size, _, err := to.Head(ctx)
	if err != nil || size == 0 {
		return 0, err
	}
	have, toErr := readBatch(ctx, to, size-1, size)
	want, fromErr := readBatch(ctx, from, size-1, size)
	if err := cmp.Or(toErr, fromErr); err != nil || !bytes.Equal(have[0].Seal, want[0].Seal) {
		return 0, cmp.Or(err, ErrOccupied)
	}
	return size, nil
}

// readBatch returns at least the first entry.
func readBatch(ctx context.Context, log trail.Log, first, end int64) (batch []trail.Entry, err error) {
	size := 0
	for e, err := range log.Read(ctx, func(yield func(int64) bool) {
		for i := first; i < end && yield(i); i++ {
		}
	}) {
		if err != nil {
			return nil, err
		}
		e.Seal, e.Record, e.Trace = slices.Clone(e.Seal), slices.Clone(e.Record), slices.Clone(e.Trace)
		batch, size = append(batch, e), size+len(e.Seal)+len(e.Record)
		if size >= batchBytes {
			break
		}
	}
	return batch, nil
}

func copyVault(ctx context.Context, to, from vault.Store) error {
	next, err := firstMissingKey(ctx, to, from)
	if err != nil {
		return err
	}
	return vault.Fill(ctx, to, from.Scan(ctx, next, endOfKeys))
}

// firstMissingKey relies on keys being copied in order.
func firstMissingKey(ctx context.Context, to, from vault.Store) ([]byte, error) {
	next := firstKey
	for pair, err := range to.Scan(ctx, firstKey, endOfKeys) {
		var want []byte
		if err == nil {
			want, err = from.Get(ctx, pair.Key)
		}
		if err != nil || !bytes.Equal(pair.Value, want) {
			return nil, cmp.Or(err, ErrOccupied)
		}
		next = slices.Concat(pair.Key, []byte{0})
	}
	return next, nil
}
