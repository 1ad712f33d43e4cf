package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

// storedLevel is the lowest level of the tree that is stored. Hashes below it
// are computed from up to 8 neighbouring seals, which saves 28 bytes a record.
const storedLevel = 4

const maxCachedHashes = 4096

// storedSubtrees picks from what proof.Tree.Append returns.
func storedSubtrees(completed []proof.Hash) []proof.Hash {
	return completed[min(len(completed), storedLevel-1):]
}

// hashes reads the tree from the log. It remembers what it has read, since the
// proofs of neighbouring records share most of their hashes.
func (t *Trail) hashes(ctx context.Context) tlog.HashReaderFunc {
	cache := map[int64]proof.Hash{}
	return func(indexes []int64) ([]proof.Hash, error) {
		if len(cache) > maxCachedHashes {
			clear(cache)
		}
		missing := slices.DeleteFunc(slices.Clone(indexes), func(stored int64) bool { _, ok := cache[stored]; return ok })
		found, err := t.readHashes(ctx, missing)
		if err != nil {
			return nil, err
		}
		for i, stored := range missing {
			cache[stored] = found[i]
		}
		hashes := make([]proof.Hash, len(indexes))
		for i, stored := range indexes {
			hashes[i] = cache[stored]
		}
		return hashes, nil
	}
}

func (t *Trail) entryHash(ctx context.Context, at int64) (proof.Hash, error) {
	hashes, err := t.readHashes(ctx, []int64{tlog.StoredHashIndex(0, at)})
	if err != nil {
		return proof.Hash{}, err
	}
	return hashes[0], nil
}

// readHashes takes tlog's stored hash indexes, and reads the log once for them all.
func (t *Trail) readHashes(ctx context.Context, indexes []int64) ([]proof.Hash, error) {
	var needed []int64
	for _, stored := range indexes {
		level, n := tlog.SplitStoredHashIndex(stored)
		first, end := n<<level, (n+1)<<level
		if level >= storedLevel {
			first = end - 1
		}
		needed = slices.AppendSeq(needed, span(first, end))
	}
	hashes := make([]proof.Hash, 0, len(indexes))
	var leaves proof.Tree
	for e, err := range t.log.Read(ctx, slices.Values(needed)) {
		if err != nil {
			return nil, err
		}
		switch level, _ := tlog.SplitStoredHashIndex(indexes[len(hashes)]); {
		case e.Seal == nil || level >= storedLevel+len(e.Subtrees):
			return nil, fmt.Errorf("%w: entry %d is missing or incomplete", ErrCorrupt, e.Index)
		case level >= storedLevel:
			hashes = append(hashes, e.Subtrees[level-storedLevel])
		default:
			if leaves.Append(proof.EntryHash(e.Seal)); leaves.Size() == 1<<level {
				hashes, leaves = append(hashes, leaves.Root()), proof.Tree{}
			}
		}
	}
	return hashes, nil
}

// Prover returns a function that proves a record's place in the first size.
func (t *Trail) Prover(ctx context.Context, size int64) func(index int64) (tlog.RecordProof, error) {
	hashes := t.hashes(ctx)
	return func(index int64) (tlog.RecordProof, error) { return tlog.ProveRecord(size, index, hashes) }
}

// ProveTree proves that the first size records begin with the first earlier.
func (t *Trail) ProveTree(ctx context.Context, size, earlier int64) (tlog.TreeProof, error) {
	return tlog.ProveTree(size, earlier, t.hashes(ctx))
}

// ErrOtherHistory is a checkpoint that the trail's key signed, but that the
// log does not extend.
var ErrOtherHistory = errors.New("the log does not extend the checkpoint")

// ProveExtends proves that head extends an earlier checkpoint.
func (t *Trail) ProveExtends(ctx context.Context, head, earlier proof.Checkpoint) (tlog.TreeProof, error) {
	if earlier.Size > head.Size {
		return nil, fmt.Errorf("%w: it has %d records, and the checkpoint covers %d", ErrOtherHistory, head.Size, earlier.Size)
	}
	path, err := t.ProveTree(ctx, head.Size, earlier.Size)
	if err != nil {
		return nil, err
	}
	if tlog.CheckTree(path, head.Size, head.Root, earlier.Size, earlier.Root) != nil {
		return nil, fmt.Errorf("%w: its first %d records are not those that were signed", ErrOtherHistory, earlier.Size)
	}
	return path, nil
}
