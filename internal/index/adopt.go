package index

import (
	"context"
	"fmt"
	"slices"
)

// Adopt takes in the segments that other writers have stored, and frees the
// memory of their records. It reports whether the store goes beyond Size, in
// which case nothing may be flushed.
func (x *Index) Adopt(ctx context.Context) (isBehind bool, err error) {
	x.flushing.Lock()
	defer x.flushing.Unlock()
	x.mu.RLock()
	known, size := x.stored.zones, x.growing().end()
	x.mu.RUnlock()
	zones, labels, isBehind, err := x.readZones(ctx, known, size)
	if err != nil || len(zones) == len(known) {
		return isBehind, err
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	old, end := x.recent, zones[len(zones)-1].end()
	x.stored, x.recent = newCatalog(zones), []*segment{newSegment(uint32(len(zones)), end)}
	for _, label := range labels {
		x.labels[label] = struct{}{}
	}
	// The other writer may have ended its segment elsewhere, so what is left is cut anew.
	for _, s := range old {
		unstored := slices.DeleteFunc(slices.Clone(s.newLabels), func(label string) bool { return slices.Contains(labels, label) })
		x.recent[0].newLabels = append(x.recent[0].newLabels, unstored...)
		x.add(s.docsFrom(end))
	}
	return isBehind, nil
}

// readZones adds to known the stored zones that end by size, and returns their labels.
func (x *Index) readZones(ctx context.Context, known []zone, size int64) (zones []zone, labels []string, hasMore bool, err error) {
	zones = slices.Clip(known)
	err = x.read(ctx, func(c Cursor) error {
		for ok := c.SeekGE(zoneKey(uint32(len(zones)))); ok && c.Key()[0] == zoneSpace; ok = c.Next() {
			z, its, err := decodeZone(c.Key(), c.Value())
			if err != nil || z.first != endOf(zones) || int(z.number) != len(zones) {
				return fmt.Errorf("%w at record %d", ErrDamaged, endOf(zones))
			}
			if hasMore = z.end() > size; hasMore {
				break
			}
			zones, labels = append(zones, z), append(labels, its...)
		}
		return nil
	})
	return zones, labels, hasMore, err
}

func endOf(zones []zone) int64 {
	if len(zones) == 0 {
		return 0
	}
	return zones[len(zones)-1].end()
}

// docsFrom gives back what was added for the records from first on, less their labels.
func (s *segment) docsFrom(first int64) []Doc {
	skipped := int(min(max(first-s.first, 0), int64(s.count)))
	docs := make([]Doc, s.count-skipped)
	if len(docs) == 0 {
		return nil
	}
	for i := range docs {
		docs[i].Time, docs[i].RecordedAt = s.times[orderTime][skipped+i], s.times[recordedTime][skipped+i]
	}
	var offsets []uint16
	for term, newest := range s.newest {
		offsets = s.chain(offsets, newest)
		for _, offset := range offsets {
			if i := int(offset) - skipped; i >= 0 {
				docs[i].Terms = append(docs[i].Terms, term)
			}
		}
	}
	return docs
}
