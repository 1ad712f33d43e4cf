package index

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
)

// Count returns how many records fit q from each of edges, which ascend, up to
// the next. It reads no record, and times only where they may cross an edge.
func (x *Index) Count(ctx context.Context, q Query, edges []int64) ([]int64, error) {
	t := &tally{search: search{Query: q}, pageSpans: &x.pageSpans, edges: edges, counts: make([]int64, len(edges)-1)}
	t.Time = Span{max(q.Time.Min, edges[0]), min(q.Time.Max, edges[len(edges)-1]-1)}
	stored, err := x.countRecent(ctx, t)
	if err != nil {
		return nil, err
	}
	return t.counts, x.read(ctx, func(c Cursor) error { return t.add(ctx, stored.zones, newStoredReader(x.owner, c, true)) })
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
	pageSpans     *sync.Map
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

func (t *tally) add(ctx context.Context, zones []zone, r pageReader) error {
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
		case !t.addAtOnce(z, z.end(), z.spans[orderTime], t.matches):
			rest, words = append(rest, undated{z, slices.Clone(t.matches)}), max(words, len(t.matches))
		}
	}
	// Page by page across the zones, which is the order of the stored keys.
	for page := 0; page*wordsPerPage < words; page++ {
		for _, u := range rest {
			if err := cmp.Or(t.addPage(u, page, r), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// addAtOnce counts matches of z, which are below end and within span, if no time is needed to place them.
func (t *tally) addAtOnce(z *zone, end int64, span Span, matches bitset) bool {
	if end > t.Size || !t.Time.covers(span) || !t.RecordedAt.covers(z.spans[recordedTime]) || t.bucketOf(span.Min) != t.bucketOf(span.Max) {
		return false
	}
	for _, word := range matches {
		t.counts[t.bucket] += int64(bits.OnesCount64(word))
	}
	return true
}

const wordsPerPage = timesPerPage / 64

func (t *tally) addPage(u undated, page int, r pageReader) error {
	matches := u.matches[min(page*wordsPerPage, len(u.matches)):min((page+1)*wordsPerPage, len(u.matches))]
	if !slices.ContainsFunc(matches, func(word uint64) bool { return word != 0 }) {
		return nil
	}
	first := u.first + int64(page*timesPerPage)
	records := [2]int64{first, min(first+timesPerPage, u.end())}
	if known, ok := t.pageSpans.Load(records); ok {
		if span := known.(Span); !t.Time.overlaps(span) || t.addAtOnce(u.zone, records[1], span, matches) {
			return nil
		}
	}
	times, err := r.timesIn(u.zone, orderTime, page)
	var recorded []int64
	if err == nil && !t.RecordedAt.covers(u.spans[recordedTime]) {
		recorded, err = r.timesIn(u.zone, recordedTime, page)
	}
	if err != nil {
		return err
	}
	if len(times) == timesPerPage { // A shorter one may still be growing.
		t.pageSpans.Store(records, Span{slices.Min(times), slices.Max(times)})
	}
	for i, at := range times {
		if matches[i/64]>>(i%64)&1 != 0 && first+int64(i) < t.Size && t.Time.holds(at) && (recorded == nil || t.RecordedAt.holds(recorded[i])) {
			t.counts[t.bucketOf(at)]++
		}
	}
	return nil
}

// A pageReader also gives a whole page of times.
type pageReader interface {
	reader
	timesIn(z *zone, clock, page int) ([]int64, error)
}

func (s *segment) timesIn(_ *zone, clock, page int) ([]int64, error) {
	return s.times[clock][page*timesPerPage : min((page+1)*timesPerPage, s.count)], nil
}
