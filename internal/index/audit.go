package index

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
)

// An Audit rebuilds the stored segments from the log's records and compares
// them with the store, holding one segment at a time.
type Audit struct {
	index *Index
	zones []zone
	// sums has, for each segment, the sum of its stored pairs' hashes. The
	// seed is random, so a change cannot be chosen to keep the sum.
	seed    maphash.Seed
	sums    []uint64
	labels  map[string]struct{}
	rebuilt *segment
	// isExcused is set while the segment being rebuilt is not to be compared.
	isExcused bool
}

// StartAudit reads the whole store once.
func (x *Index) StartAudit(ctx context.Context) (*Audit, error) {
	x.mu.RLock()
	zones := x.stored.zones
	x.mu.RUnlock()
	a := &Audit{
		index: x, zones: zones, seed: maphash.MakeSeed(), sums: make([]uint64, len(zones)),
		labels: map[string]struct{}{}, rebuilt: newSegment(0, 0),
	}
	return a, x.read(ctx, func(c Cursor) error {
		for ok := c.SeekGE(clockKey(0, 0, 0)); ok && ctx.Err() == nil; ok = c.Next() {
			if number := segmentOf(c.Key()); int(number) < len(zones) {
				a.sums[number] += a.hash(c.Key(), c.Value())
			}
		}
		return ctx.Err()
	})
}

// Excuse leaves out the segment of the next record, which is being rewritten.
func (a *Audit) Excuse() { a.isExcused = true }

func (a *Audit) hash(key, value []byte) uint64 {
	if key[0] == zoneSpace {
		// Less its labels, which outlive a removed record.
		z, _, _ := decodeZone(key, value)
		return maphash.Comparable(a.seed, z)
	}
	return maphash.Comparable(a.seed, [2]uint64{maphash.Bytes(a.seed, key), maphash.Bytes(a.seed, value)})
}

// Add takes the log's next record, and returns the first record that the index
// is found to have wrongly, or -1. Most faults show only at a segment's end.
func (a *Audit) Add(ctx context.Context, doc Doc) (firstBad int64, err error) {
	s := a.rebuilt
	if int(s.number) == len(a.zones) {
		return -1, nil // The rest is in memory, where it came straight from the log.
	}
	firstBad = -1
	if s.add(doc, a.labels); s.count == a.zones[s.number].count {
		firstBad, err = a.compare(ctx, s)
	}
	if firstBad < 0 && !a.index.mayHaveLabel(doc.Label) {
		firstBad = s.end() - 1
	}
	return firstBad, err
}

func (x *Index) mayHaveLabel(label string) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	_, has := x.labels[label]
	return has || label == "" || len(x.labels) >= maxLabels
}

func (a *Audit) compare(ctx context.Context, s *segment) (firstBad int64, err error) {
	isExcused := a.isExcused
	a.isExcused = false
	a.rebuilt = newSegment(s.number+1, s.end())
	var sum uint64
	for key, value := range s.pairs() {
		sum += a.hash(key, value)
	}
	if sum == a.sums[s.number] || isExcused {
		return -1, nil
	}
	err = a.index.read(ctx, func(c Cursor) error {
		firstBad = s.first + int64(firstDifference(s, newStoredReader(owners.Add(1), c, true)))
		return nil
	})
	return firstBad, err
}

// firstDifference returns the first offset that lacks a term or its time in
// the store, or 0 when the fault belongs to no one record.
func firstDifference(want *segment, stored reader) uint16 {
	var wrong []uint16
	for term := range want.newest {
		got, err := stored.offsetsIn(&want.zone, term)
		for _, offset := range want.offsets(term) {
			if _, found := slices.BinarySearch(got, offset); !found || errors.Is(err, ErrDamaged) {
				wrong = append(wrong, offset)
				break
			}
		}
	}
	for clock, times := range want.times {
		for offset, t := range times {
			if got, err := stored.timeIn(&want.zone, clock, uint16(offset)); err != nil || got != t {
				wrong = append(wrong, uint16(offset))
				break
			}
		}
	}
	if len(wrong) == 0 {
		return 0
	}
	return slices.Min(wrong)
}
