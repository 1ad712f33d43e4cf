package proof_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

func TestTreeAgreesWithAnIndependentLibrary(t *testing.T) {
	theirs := testonly.New(rfc6962.DefaultHasher)
	var ours proof.Tree
	var stored log
	for size := range int64(1100) {
		loaded := must(proof.LoadTree(size, &stored))
		root := ours.Root()
		if !bytes.Equal(root[:], theirs.Hash()) || loaded.Root() != root || loaded.Size() != size {
			t.Fatalf("the roots differ at size %d", size)
		}

		data := fmt.Appendf(nil, "leaf %d", size)
		theirs.AppendData(data)
		leaf := proof.EntryHash(data)
		completed := ours.Append(leaf)
		if len(completed) != bits.TrailingZeros64(uint64(size+1)) || !slices.Equal(completed, loaded.Append(leaf)) {
			t.Fatalf("leaf %d completes the wrong subtrees", size)
		}
		stored.hashes = append(append(stored.hashes, leaf), completed...)
	}
}

func TestSelectionAcceptsAnIndependentLibrarysProofs(t *testing.T) {
	l, theirs := newLog(nil), testonly.New(rfc6962.DefaultHasher)
	hashes := func(raw [][]byte, err error) (converted []proof.Hash) {
		for _, hash := range must(raw, err) {
			converted = append(converted, proof.Hash(hash))
		}
		return converted
	}
	for size := uint64(1); size <= 20; size++ {
		theirs.AppendData(l.append(history()[2:3]).entries[size-1].Seal)
		c := l.contents()
		c.Selection = true
		c.Prove = func(index int64) (tlog.RecordProof, error) {
			return hashes(theirs.InclusionProof(uint64(index), size)), nil
		}
		for old := range size + 1 {
			c.Anchors = append(c.Anchors, proof.Anchor{Checkpoint: []byte(l.checkpoint(int64(old))), Proof: hashes(theirs.ConsistencyProof(old, size))})
		}
		check(t, proof.VerifyBundle(unzipped(zipped(c)), proof.Options{Key: key, Selection: true}), genuine)
	}
}

func TestLoadTreeRefusesWhatItCannotRead(t *testing.T) {
	short := tlog.HashReaderFunc(func([]int64) ([]proof.Hash, error) { return nil, nil })
	failing := tlog.HashReaderFunc(func([]int64) ([]proof.Hash, error) { return nil, errors.New("the disk failed") })
	for size, hashes := range map[int64]tlog.HashReader{-1: nil, 1 << 53: nil, 3: short, 4: failing} {
		if _, err := proof.LoadTree(size, hashes); err == nil {
			t.Errorf("size %d was loaded", size)
		}
	}
}
