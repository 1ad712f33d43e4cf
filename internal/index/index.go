// Package index finds records by term and orders them by time. It knows
// nothing of events, and can always be rebuilt from the log.
//
// The log is cut into segments of consecutive records. The newest are held in
// memory. An older one is stored in a single sorted write, as one list of
// offsets for each term, so a record costs no storage write of its own.
package index

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
)

// A Store keeps one trail's index as sorted keys. It is safe for concurrent use.
type Store interface {
	// Ingest durably adds all of the pairs or none, and deletes those with a
	// nil value. Their keys ascend, and each is valid only until the next.
	Ingest(ctx context.Context, pairs iter.Seq2[[]byte, []byte]) error
	// Cursor reads everything ingested before the call.
	Cursor(ctx context.Context) (Cursor, error)
}

// A Cursor walks a Store. Its moves report whether they landed on a pair, which
// is valid until the next move. A move that fails lands nowhere, and Close
// returns the failure.
type Cursor interface {
	SeekGE(key []byte) bool
	SeekLT(key []byte) bool
	// SeekGroup is SeekGE among the keys that differ from key only in their
	// last SuffixSize bytes. It is cheap when there are none.
	SeekGroup(key []byte) bool
	// Expect says that the groups of keys are about to be read whole, so that a
	// distant store can fetch them at once. Each key is valid only until the next.
	Expect(keys iter.Seq[[]byte])
	Next() bool
	Key() []byte
	Value() []byte
	Close() error
}

// ErrDamaged means that the stored index cannot be what the log gave.
var ErrDamaged = errors.New("the search index is damaged")

// A Term is a field's number followed by a hash of a value. Two values may
// share a term, so a hit is a candidate, to be checked against its record.
type Term uint64

// NewTerm returns the term for a value. The hash is cryptographic so that a
// caller cannot cheaply pick a value that shares another's term.
func NewTerm(field uint8, value string) Term {
	sum := sha256.Sum256([]byte(value))
	return TermOfHash(field, sum[:])
}

// TermOfHash returns the term for a value whose SHA-256 starts with sum.
func TermOfHash(field uint8, sum []byte) Term {
	return Term(uint64(field)<<56 | binary.BigEndian.Uint64(sum)>>8)
}

// A Doc is what the index knows of one record. Times are Unix nanoseconds.
type Doc struct {
	Terms []Term
	// Label, unless empty, joins the vocabulary that Labels returns.
	Label      string
	Time       int64
	RecordedAt int64
}

const (
	// DefaultSegmentSize bounds what a start must re-read from the log.
	DefaultSegmentSize = 16 << 10
	// maxSegmentPostings bounds memory when records have thousands of terms.
	maxSegmentPostings = 1 << 20
	maxLabels          = 10_000
)

// An Index is safe for concurrent use, with one caller of Add at a time.
type Index struct {
	store       Store
	segmentSize int
	// owner names its pages in knownPages.
	owner    int64
	flushing sync.Mutex

	mu     sync.RWMutex
	stored *catalog
	// recent are the segments not yet stored. Only the last one grows.
	recent []*segment
	labels map[string]struct{}

	// pageSpans has the times that each page spans, once Count has read it. They never change.
	pageSpans sync.Map
}

// Open loads the list of stored segments. The caller then adds the records
// from Size onwards. segmentSize is at most 65,536.
func Open(ctx context.Context, store Store, segmentSize int) (*Index, error) {
	x := &Index{store: store, segmentSize: segmentSize, owner: owners.Add(1), labels: map[string]struct{}{}}
	zones, labels, _, err := x.readZones(ctx, nil, math.MaxInt64)
	for _, label := range labels {
		x.labels[label] = struct{}{}
	}
	x.stored = newCatalog(zones)
	x.recent = []*segment{newSegment(uint32(len(zones)), endOf(zones))}
	return x, err
}

func (x *Index) read(ctx context.Context, use func(Cursor) error) error {
	cursor, err := x.store.Cursor(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(cursor), cursor.Close())
}

func (x *Index) growing() *segment { return x.recent[len(x.recent)-1] }

// Size returns how many records are indexed.
func (x *Index) Size() int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.growing().end()
}

// Add indexes the next records, and returns how many full segments await Flush.
func (x *Index) Add(docs ...Doc) (backlog int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.add(docs)
	return len(x.recent) - 1
}

// Backlog returns how many full segments await Flush.
func (x *Index) Backlog() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.recent) - 1
}

func (x *Index) add(docs []Doc) {
	for _, doc := range docs {
		s := x.growing()
		s.add(doc, x.labels)
		if s.count >= x.segmentSize || len(s.newest)+len(s.postings) >= maxSegmentPostings {
			x.startSegment()
		}
	}
}

func (x *Index) startSegment() {
	last := x.growing()
	next := newSegment(last.number+1, last.end())
	if last.count >= x.segmentSize {
		// A busy trail's next segment will be like its last, and need not grow by steps.
		next.newest, next.postings = make(map[Term]posting, len(last.newest)), make([]posting, 0, len(last.postings)*9/8)
	}
	x.recent = append(x.recent, next)
}

// Settle ends the growing segment early, unless it is too small to be worth
// storing, so that a quiet trail holds little memory and starts quickly.
func (x *Index) Settle() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.growing().count > x.segmentSize/16 {
		x.startSegment()
	}
}

// Flush stores the segments that have ended.
func (x *Index) Flush(ctx context.Context) error {
	x.flushing.Lock()
	defer x.flushing.Unlock()
	for {
		x.mu.RLock()
		oldest, ended, stored := x.recent[0], len(x.recent) > 1, x.stored
		x.mu.RUnlock()
		if !ended {
			return nil
		}
		if err := x.store.Ingest(ctx, oldest.pairs()); err != nil {
			return fmt.Errorf("store the search index: %w", err)
		}
		stored = newCatalog(append(stored.zones, oldest.zone))
		x.mu.Lock()
		x.stored, x.recent = stored, slices.Clone(x.recent[1:])
		x.mu.Unlock()
	}
}

// Labels returns the labels for which keep is true. It reports false when the
// trail has too many for all to be known.
func (x *Index) Labels(keep func(string) bool) (labels []string, complete bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for label := range x.labels {
		if keep(label) {
			labels = append(labels, label)
		}
	}
	return labels, len(x.labels) < maxLabels
}

// Lookup returns, ascending, the indexes of the records with any of terms.
func (x *Index) Lookup(ctx context.Context, terms []Term) (found []int64, err error) {
	// In order, the store reads each of its blocks once.
	terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	x.mu.RLock()
	zones := x.stored.zones
	for _, s := range x.recent {
		for _, term := range terms {
			found = s.appendIndexes(found, s.offsets(term))
		}
	}
	x.mu.RUnlock()
	if len(zones) > 0 && len(terms) > 0 {
		err = x.read(ctx, func(c Cursor) (err error) {
			found, err = appendStored(found, c, zones, terms)
			return err
		})
	}
	slices.Sort(found)
	return slices.Compact(found), err
}

func appendStored(found []int64, c Cursor, zones []zone, terms []Term) ([]int64, error) {
	c.Expect(func(yield func([]byte) bool) {
		for i := 0; i < len(terms) && yield(termKey(terms[i], 0)); i++ {
		}
	})
	for _, term := range terms {
		for ok := c.SeekGroup(termKey(term, 0)); ok; ok = c.Next() {
			number := segmentOf(c.Key())
			if int(number) >= len(zones) {
				break // Stored since, so already found in memory.
			}
			offsets, err := decodeOffsets(c.Value(), zones[number].count)
			if err != nil {
				return nil, err
			}
			found = zones[number].appendIndexes(found, offsets)
		}
	}
	return found, nil
}

// Last returns the highest index of a record with term, or -1.
func (x *Index) Last(ctx context.Context, term Term) (int64, error) {
	last := int64(-1)
	x.mu.RLock()
	zones := x.stored.zones
	for _, s := range x.recent {
		if offsets := s.offsets(term); len(offsets) > 0 {
			last = s.first + int64(slices.Max(offsets))
		}
	}
	x.mu.RUnlock()
	if last >= 0 || len(zones) == 0 {
		return last, nil
	}
	err := x.read(ctx, func(c Cursor) error {
		number := newStoredReader(x.owner, c, false).seek(term, uint32(len(zones)-1))
		if number < 0 {
			return nil
		}
		offsets, err := decodeOffsets(c.Value(), zones[number].count)
		if len(offsets) > 0 {
			last = zones[number].first + int64(slices.Max(offsets))
		}
		return err
	})
	return last, err
}
