package export

import (
	"context"
	"io"
	"iter"
	"math/bits"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A Bundle is a part of a trail, or all of it, as of Head.
type Bundle struct {
	Trail *trail.Trail
	Head  trail.Head
	// Selection is nil for the whole log.
	Selection *Selection
	// Earlier, if set, goes in as an anchor.
	Earlier       *trail.Head
	WithOriginals bool
	// Anchors, if set, adds cosignatures and timestamps.
	Anchors *anchor.Runner
}

// Len returns how many records b holds.
func (b *Bundle) Len() int64 {
	if b.Selection != nil {
		return b.Selection.Len()
	}
	return b.Head.Size
}

// Write streams b as a zip.
func (b *Bundle) Write(ctx context.Context, w io.Writer) error {
	indexes := b.Head.All()
	if b.Selection != nil {
		indexes = b.Selection.All()
	}
	contents := proof.Contents{
		Selection: b.Selection != nil, Checkpoint: b.Head.Signed,
		Entries: b.Trail.Entries(ctx, indexes), Prove: b.Trail.Prover(ctx, b.Head.Size),
	}
	if b.Earlier != nil {
		path, err := b.Trail.ProveExtends(ctx, b.Head.Checkpoint, b.Earlier.Checkpoint)
		if err != nil {
			return err
		}
		contents.Anchors = []proof.Anchor{{Checkpoint: b.Earlier.Signed, Proof: path}}
	}
	for _, handover := range b.Trail.Handovers(b.Head.Size) {
		at, _ := proof.ParseCheckpoint(handover) // The trail has checked it.
		path, err := b.Trail.ProveExtends(ctx, b.Head.Checkpoint, at)
		if err != nil {
			return err
		}
		contents.Handovers = append(contents.Handovers, proof.Anchor{Checkpoint: handover, Proof: path})
	}
	if b.Anchors != nil {
		if err := b.Anchors.Attach(ctx, &contents, b.Head, indexes); err != nil {
			return err
		}
	}
	if b.WithOriginals {
		contents.Originals = b.originals(ctx, indexes)
	}
	return proof.WriteBundle(w, contents)
}

func (b *Bundle) originals(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[proof.Original, error] {
	return func(yield func(proof.Original, error) bool) {
		for r, err := range b.Trail.Records(ctx, indexes) {
			var originals []proof.Original
			if err == nil {
				originals, _, err = b.Trail.Originals(ctx, r)
			}
			if err != nil {
				yield(proof.Original{}, err)
				return
			}
			for _, original := range originals {
				if !yield(original, nil) {
					return
				}
			}
		}
	}
}

// A Selection is a set of indexes, in one bit for each record of the log.
type Selection struct {
	// Window is that of the search that chose them.
	Window trilha.Window
	words  []uint64
}

// Add puts index in s.
func (s *Selection) Add(index int64) {
	if missing := int(index/64) + 1 - len(s.words); missing > 0 {
		s.words = append(s.words, make([]uint64, missing)...)
	}
	s.words[index/64] |= 1 << (index % 64)
}

// Len returns how many indexes s has.
func (s *Selection) Len() (count int64) {
	for _, word := range s.words {
		count += int64(bits.OnesCount64(word))
	}
	return count
}

// All yields the indexes in ascending order.
func (s *Selection) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i, word := range s.words {
			for ; word != 0; word &= word - 1 {
				if !yield(int64(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
