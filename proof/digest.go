package proof

import (
	"iter"
	"sync"
)

// A digest is an entry with all the work done that needs no other entry.
type digest struct {
	Entry
	seal       Seal
	sealErr    error
	entryHash  Hash
	recordHash Hash
}

// A batch is small enough to stay in a processor's cache. The limit on entries
// matters only when they are nearly empty.
const (
	batchBytes     = 256 << 10
	batchEntries   = 1024
	readAheadBytes = 16 * batchBytes
)

// A batch is a copy of some entries, digested on a goroutine of its own.
type batch struct {
	data    []byte
	digests []digest
	done    sync.WaitGroup
}

// digests yields the digest of each entry, in order, working ahead on all
// processors. A digest is valid until the next one.
func digests(entries iter.Seq2[Entry, error]) iter.Seq2[*digest, error] {
	return func(yield func(*digest, error) bool) {
		var q batchQueue
		defer q.wait()
		var failure error
		b := newBatch()
		for entry, err := range entries {
			if failure = err; err != nil {
				break
			}
			if !b.hasRoom(entry) {
				q.start(b)
				if !q.drain(readAheadBytes, yield) {
					return
				}
				b = q.emptyBatch()
			}
			b.add(entry)
		}
		q.start(b)
		if q.drain(0, yield) && failure != nil {
			yield(nil, failure)
		}
	}
}

func (b *batch) hasRoom(e Entry) bool {
	return len(b.digests) < batchEntries && len(b.data)+len(e.Seal)+len(e.Record) <= batchBytes
}

func (b *batch) add(e Entry) {
	b.digests = append(b.digests, digest{Entry: Entry{b.keep(e.Seal), b.keep(e.Record)}})
}

// keep copies line into the batch. Nil stays nil, and empty stays empty.
func (b *batch) keep(line []byte) []byte {
	if line == nil {
		return nil
	}
	b.data = append(b.data, line...)
	return b.data[len(b.data)-len(line):]
}

func (b *batch) digest() {
	for i := range b.digests {
		d := &b.digests[i]
		d.seal, d.sealErr = ParseSeal(d.Seal)
		d.entryHash, d.recordHash = EntryHash(d.Seal), RecordHash(d.Record)
	}
}

// A batchQueue holds the batches that were started and not yet yielded.
type batchQueue struct {
	batches []*batch
	bytes   int
	spare   *batch
}

func (q *batchQueue) start(b *batch) {
	q.batches, q.bytes = append(q.batches, b), q.bytes+cap(b.data)
	b.done.Go(b.digest)
}

// drain yields the oldest batches until the rest hold no more than limit bytes.
func (q *batchQueue) drain(limit int, yield func(*digest, error) bool) bool {
	for q.bytes > limit {
		b := q.batches[0]
		b.done.Wait()
		for i := range b.digests {
			if !yield(&b.digests[i], nil) {
				return false
			}
		}
		q.batches[0] = nil
		q.batches, q.bytes, q.spare = q.batches[1:], q.bytes-cap(b.data), b
	}
	return true
}

// emptyBatch reuses the last one yielded, unless a long record stretched it.
func (q *batchQueue) emptyBatch() *batch {
	b := q.spare
	q.spare = nil
	if b == nil || cap(b.data) != batchBytes {
		return newBatch()
	}
	b.data, b.digests = b.data[:0], b.digests[:0]
	return b
}

func newBatch() *batch { return &batch{data: make([]byte, 0, batchBytes)} }

func (q *batchQueue) wait() {
	for _, b := range q.batches {
		b.done.Wait()
	}
}
