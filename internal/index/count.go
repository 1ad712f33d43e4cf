package index

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
)

// Count returns how many records fit q from each of edges, which ascend, up to
// the next. It reads no record, and the times only of segments that cross an edge.
func (x *Index) Count(ctx context.Context, q Query, edges []int64) ([]int64, error) {
	t := &tally{search: search{Query: q}, edges: edges, counts: make([]int64, len(edges)-1)}
	t.Time = Span{max(q.Time.Min, edges[0]), min(q.Time.Max, edges[len(edges)-1]-1)}
	stored, err := x.countRecent(ctx, t)
	if err != nil {
		return nil, err
	}
	return t.counts, x.read(ctx, func(c Cursor) error { return t.add(ctx, stored.zones, newStoredReader(c, true)) })
}

func (x *Index) countRecent(ctx context.Context, t *tally) (*catalog, error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, recent := range x.recent {
		if err := t.add(ctx, []zone{recent.zone}, recent); err != nil {
			return nil, err
		}
	}
	return x.stored, nil
}

type tally struct {
	search
	edges, counts []int64
	// bucket is the last one found. The next record is likely to be in it too.
	bucket int
}

func (t *tally) bucketOf(at int64) int {
	if at < t.edges[t.bucket] || at >= t.edges[t.bucket+1] {
		after, _ := slices.BinarySearch(t.edges, at+1)
		t.bucket = after - 1
	}
	return t.bucket
}

// undated are the matches of a zone that have to be counted one by one.
type undated struct {
	*zone
	matches bitset
}

func (t *tally) add(ctx context.Context, zones []zone, r reader) error {
	var rest []undated
	words := 0
	for i := range zones {
		z := &zones[i]
		if !t.mayHold(z) {
			continue
		}
		found, err := t.match(z, r)
		switch {
		case err != nil:
			return err
		case !found:
		case t.isInOneBucket(z):
			for _, word := range t.matches {
				t.counts[t.bucket] += int64(bits.OnesCount64(word))
			}
		default:
			rest, words = append(rest, undated{z, slices.Clone(t.matches)}), max(words, len(t.matches))
		}
	}
	// Page by page across the zones, which is the order of the stored keys.
	for word := 0; word < words; word += wordsPerPage {
		for _, u := range rest {
			if err := cmp.Or(t.addPage(u, word, r), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tally) isInOneBucket(z *zone) bool {
	span := z.spans[orderTime]
	return z.end() <= t.Size && t.Time.covers(span) && t.RecordedAt.covers(z.spans[recordedTime]) && t.bucketOf(span.Min) == t.bucketOf(span.Max)
}

const wordsPerPage = timesPerPage / 64

func (t *tally) addPage(u undated, word int, r reader) error {
	page := u.matches[min(word, len(u.matches)):min(word+wordsPerPage, len(u.matches))]
	for member := range page.members(true) {
		offset := uint16(64*word) + member
		at, ok, err := t.timeOf(u.zone, r, offset)
		if err != nil {
			return err
		}
		if ok {
			t.counts[t.bucketOf(at)]++
		}
	}
	return nil
}

// timeOf reports whether the record at offset is within the query's size and spans.
func (s *search) timeOf(z *zone, r reader, offset uint16) (at int64, ok bool, err error) {
	if !s.RecordedAt.covers(z.spans[recordedTime]) {
		if recordedAt, err := r.timeIn(z, recordedTime, offset); err != nil || !s.RecordedAt.holds(recordedAt) {
			return 0, false, err
		}
	}
	at, err = r.timeIn(z, orderTime, offset)
	return at, z.first+int64(offset) < s.Size && s.Time.holds(at), err
}
