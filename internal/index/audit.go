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

func (a *Audit) hash(key, value []byte) uint64 {
	return maphash.Comparable(a.seed, [2]uint64{maphash.Bytes(a.seed, key), maphash.Bytes(a.seed, value)})
}

// Add takes the log's next record. When that ends a segment that is stored
// wrongly, it returns the first record affected; otherwise -1.
func (a *Audit) Add(ctx context.Context, doc Doc) (firstBad int64, err error) {
	s := a.rebuilt
	if int(s.number) == len(a.zones) {
		return -1, nil // The rest is in memory, where it came straight from the log.
	}
	if s.add(doc, a.labels); s.count < a.zones[s.number].count {
		return -1, nil
	}
	a.rebuilt = newSegment(s.number+1, s.end())
	var sum uint64
	for key, value := range s.pairs() {
		sum += a.hash(key, value)
	}
	if sum == a.sums[s.number] {
		return -1, nil
	}
	err = a.index.read(ctx, func(c Cursor) error {
		firstBad = s.first + int64(firstDifference(s, newStoredReader(c, true)))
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
