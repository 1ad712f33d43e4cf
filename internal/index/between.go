package index

import (
	"context"
	"slices"
)

// Between returns the lowest limit indexes from first on that fit q's All, None
// and Size. It reads only the segments that they are in, or that it passes over.
func (x *Index) Between(ctx context.Context, first int64, q Query, limit int) (found []int64, err error) {
	s := &search{Query: q}
	collect := func(found []int64, z *zone, r reader) ([]int64, error) {
		if z.end() <= first || z.first >= q.Size || len(found) >= limit {
			return found, nil
		}
		if has, err := s.match(z, r); !has {
			return found, err
		}
		for offset := range s.matches.members(true) {
			if at := z.first + int64(offset); at >= first && at < q.Size && len(found) < limit {
				found = append(found, at)
			}
		}
		return found, nil
	}

	var inMemory []int64
	x.mu.RLock()
	zones := x.stored.zones
	for _, recent := range x.recent {
		inMemory, _ = collect(inMemory, &recent.zone, recent) // Reading memory cannot fail.
	}
	x.mu.RUnlock()

	if len(zones) > 0 && first < zones[len(zones)-1].end() {
		err = x.read(ctx, func(c Cursor) (err error) {
			r := newStoredReader(x.owner, c, true)
			for i := 0; i < len(zones) && err == nil; i++ {
				found, err = collect(found, &zones[i], r)
			}
			return err
		})
	}
	found = slices.Concat(found, inMemory)
	return found[:min(len(found), limit)], err
}
