package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/trilha-audit/trilha/proof"
)

// ErrGap is an archive that lacks some seals before its end.
var ErrGap = errors.New("the archive lacks a segment")

// Entries yields the entries from first up to end. A record that the bucket does
// not have is nil, for a verifier to judge. Every signed segment from first on,
// past end too, must be of the same history.
func (l *Log) Entries(ctx context.Context, first, end int64) iter.Seq2[proof.Entry, error] {
	return func(yield func(proof.Entry, error) bool) {
		c := chain{next: first, isWhole: first == 0, promised: map[int64]proof.Hash{}}
		for f := range l.fetchAhead(ctx, first) {
			err := f.err
			for i := 0; i < len(f.segments) && err == nil; i++ {
				s, from := f.segments[i], c.next
				if s.first > from && from >= end {
					return
				}
				err = c.follow(s)
				for at := from; at < min(s.end, end) && err == nil; at++ {
					if !yield(proof.Entry{Seal: s.lines[at-s.first], Record: f.records[s.seals[at-s.first].RecordHash]}, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(proof.Entry{}, err)
				return
			}
		}
		if c.next < end {
			yield(proof.Entry{}, fmt.Errorf("%w, from entry %d", ErrGap, c.next))
		}
	}
}

// A chain follows segments in order of end. They may overlap.
type chain struct {
	next int64
	last *proof.Hash
	// If the chain is whole, promised has the roots that were signed for sizes that it has not reached.
	isWhole  bool
	tree     proof.Tree
	promised map[int64]proof.Hash
}

func (c *chain) follow(s *segment) error {
	if s.first > c.next {
		return fmt.Errorf("%w, from entry %d", ErrGap, c.next)
	}
	root, isPromised := c.promised[s.head.Size]
	if c.last != nil && s.hashBefore(c.next) != *c.last || isPromised && root != s.head.Root {
		return ErrTwoHistories
	}
	if c.isWhole && s.head.Size > c.next {
		c.promised[s.head.Size] = s.head.Root
	}
	for ; c.isWhole && c.next < s.end; c.next++ {
		c.tree.Append(s.hashBefore(c.next + 1))
		if root, ok := c.promised[c.tree.Size()]; ok && root != c.tree.Root() {
			return ErrTwoHistories
		}
		delete(c.promised, c.tree.Size())
	}
	c.next, c.last = s.end, new(s.hashBefore(s.end))
	return nil
}

// fetched is the good versions of a segment, and the records that their seals name.
type fetched struct {
	segments []*segment
	records  map[proof.Hash][]byte
	err      error
}

// readAhead hides a distant bucket's delay.
const readAhead = 4

// fetchAhead yields the segments that end after an index, in order.
func (l *Log) fetchAhead(ctx context.Context, after int64) iter.Seq[fetched] {
	return func(yield func(fetched) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var fetching sync.WaitGroup
		defer fetching.Wait()
		defer cancel()
		var queue []chan fetched
		for s, err := range l.list(ctx, after) {
			if err != nil {
				yield(fetched{err: err})
				return
			}
			result := make(chan fetched, 1)
			fetching.Go(func() { result <- l.fetch(ctx, s) })
			if queue = append(queue, result); len(queue) > readAhead {
				if !yield(<-queue[0]) {
					return
				}
				queue = queue[1:]
			}
		}
		for i := 0; i < len(queue) && yield(<-queue[i]); i++ {
		}
	}
}

// fetch knows a record by its hash, so it does not matter who wrote the version that has it.
func (l *Log) fetch(ctx context.Context, s listed) (f fetched) {
	f.segments, f.err = l.open(ctx, s)
	f.segments = slices.DeleteFunc(f.segments, func(s *segment) bool { return s.isLater })
	f.records = map[proof.Hash][]byte{}
	missing := map[string]map[proof.Hash]bool{}
	for _, seg := range f.segments {
		for _, seal := range seg.seals {
			part := recordsPart(seal.RetainUntil)
			if missing[part] == nil {
				missing[part] = map[proof.Hash]bool{}
			}
			missing[part][seal.RecordHash] = true
		}
	}
	for part, wanted := range missing {
		// The oldest is last, and is the server's unless somebody was quicker.
		for _, v := range slices.Backward(s.parts[part]) {
			if len(wanted) == 0 {
				break
			}
			data, err := l.bucket.get(ctx, v)
			if err != nil {
				return fetched{err: err}
			}
			for line := range bytes.Lines(decompress(data)) {
				record := bytes.TrimSuffix(line, []byte("\n"))
				if hash := proof.RecordHash(record); wanted[hash] {
					f.records[hash] = record
					delete(wanted, hash)
				}
			}
		}
	}
	return f
}
