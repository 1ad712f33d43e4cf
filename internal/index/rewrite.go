package index

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
)

// A Change takes terms from a record and gives it others.
type Change struct {
	Index      int64
	Drop, Give []Term
}

// Rewrite makes all of changes or none, and can be repeated. They ascend by index.
func (x *Index) Rewrite(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	x.mu.Lock()
	if changes[len(changes)-1].Index >= x.growing().first {
		x.startSegment() // Only stored segments are rewritten.
	}
	x.mu.Unlock()
	if err := x.Flush(ctx); err != nil {
		return err
	}
	x.flushing.Lock()
	defer x.flushing.Unlock()

	lists := map[string]*rewrittenList{}
	for _, change := range changes {
		z := x.stored.zoneOf(change.Index)
		for i, term := range slices.Concat(change.Drop, change.Give) {
			key := string(termKey(term, z.number))
			if lists[key] == nil {
				lists[key] = &rewrittenList{zone: z, has: map[uint16]bool{}}
			}
			lists[key].has[uint16(change.Index-z.first)] = i >= len(change.Drop)
		}
	}
	keys := slices.Sorted(maps.Keys(lists))
	err := x.read(ctx, func(c Cursor) error {
		for _, key := range keys {
			if err := lists[key].merge(c, []byte(key)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return x.store.Ingest(ctx, func(yield func(key, value []byte) bool) {
		for _, key := range keys {
			if !yield([]byte(key), lists[key].value) {
				return
			}
		}
	})
}

func (c *catalog) zoneOf(index int64) *zone {
	i, _ := slices.BinarySearchFunc(c.zones, index, func(z zone, index int64) int { return cmp.Compare(z.end()-1, index) })
	return &c.zones[i]
}

type rewrittenList struct {
	zone *zone
	// has says, for the offsets that change, whether each is to be in the list.
	has   map[uint16]bool
	value []byte // nil if the list ends up empty
}

func (l *rewrittenList) merge(c Cursor, key []byte) (err error) {
	var offsets []uint16
	if c.SeekGE(key) && bytes.Equal(c.Key(), key) {
		if offsets, err = decodeOffsets(c.Value(), l.zone.count); err != nil {
			return err
		}
	}
	offsets = slices.DeleteFunc(offsets, func(offset uint16) bool { _, changes := l.has[offset]; return changes })
	for offset, has := range l.has {
		if has {
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	l.value = appendOffsets(nil, offsets)
	return nil
}
