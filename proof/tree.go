package proof

import (
	"crypto/sha256"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

const treeLevels = 54 // enough for maxSize leaves

var emptyRoot = Hash(sha256.Sum256(nil))

// A Tree is the right edge of an RFC 6962 tree: enough to add leaves and to
// compute the root. The zero value is the empty tree, and a copy is independent.
type Tree struct {
	size int64
	// edge[k] is the hash of a full subtree of 2^k leaves, if size has bit k.
	edge      [treeLevels]Hash
	completed [treeLevels]Hash
}

// LoadTree returns the tree of the first size leaves, from hashes stored under
// [tlog.StoredHashIndex]. Compare its Root with a checkpoint before trusting it.
func LoadTree(size int64, hashes tlog.HashReader) (Tree, error) {
	if size < 0 || size > maxSize {
		return Tree{}, fmt.Errorf("load tree: size %d is out of range", size)
	}
	if size == 0 {
		return Tree{}, nil
	}
	var levels []int
	var indexes []int64
	for level := treeLevels - 1; level >= 0; level-- {
		if size>>level&1 == 1 {
			levels = append(levels, level)
			indexes = append(indexes, tlog.StoredHashIndex(level, size>>level-1))
		}
	}
	stored, err := hashes.ReadHashes(indexes)
	if err != nil {
		return Tree{}, fmt.Errorf("load tree: %w", err)
	}
	if len(stored) != len(indexes) {
		return Tree{}, fmt.Errorf("load tree: asked for %d hashes and got %d", len(indexes), len(stored))
	}
	t := Tree{size: size}
	for i, level := range levels {
		t.edge[level] = stored[i]
	}
	return t, nil
}

// Append adds a leaf. completed[k] is the hash of the subtree at level k+1 that
// this leaf completes. The slice is valid until the next call.
func (t *Tree) Append(leaf Hash) (completed []Hash) {
	level, hash := 0, leaf
	for ; t.size>>level&1 == 1; level++ {
		hash = tlog.NodeHash(t.edge[level], hash)
		t.completed[level] = hash
	}
	t.edge[level] = hash
	t.size++
	return t.completed[:level:level]
}

// Size is the number of leaves.
func (t *Tree) Size() int64 { return t.size }

// Root is the Merkle tree hash of all the leaves.
func (t *Tree) Root() Hash {
	if t.size == 0 {
		return emptyRoot
	}
	lowest := bits.TrailingZeros64(uint64(t.size))
	root := t.edge[lowest]
	for level := lowest + 1; t.size>>level != 0; level++ {
		if t.size>>level&1 == 1 {
			root = tlog.NodeHash(t.edge[level], root)
		}
	}
	return root
}
