package index

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
)

// A Hit is a record's place in the order: by time, then by index.
type Hit struct{ Time, Index int64 }

// A Query selects among the first Size records.
type Query struct {
	// A record needs one term from each group of All, and no term of None.
	All  [][]Term
	None []Term

	Time, RecordedAt Span
	Size             int64
	Ascending        bool
	// After, if set, leaves out the hits up to and including it.
	After *Hit
}

// Search returns the first limit hits, in memory proportional to limit. It
// reads segments in time order, and stops at the first that can add nothing.
func (x *Index) Search(ctx context.Context, q Query, limit int) ([]Hit, error) {
	s := &search{Query: q, limit: limit}
	if q.After != nil && q.Ascending {
		s.Time.Min = max(s.Time.Min, q.After.Time)
	} else if q.After != nil {
		s.Time.Max = min(s.Time.Max, q.After.Time)
	}

	stored, err := x.searchRecent(s)
	if err != nil {
		return nil, err
	}
	zones := stored.latestFirst
	if q.Ascending {
		zones = stored.earliestFirst
	}
	err = x.read(ctx, func(c Cursor) error {
		r := newStoredReader(x.owner, c, q.Ascending)
		for _, z := range zones {
			if span := z.spans[orderTime]; q.Ascending && span.Min > s.Time.Max || !q.Ascending && span.Max < s.Time.Min {
				break
			}
			if err := cmp.Or(s.visit(z, r), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
	s.trim()
	return s.hits, err
}

func (x *Index) searchRecent(s *search) (*catalog, error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, recent := range x.recent {
		if err := s.visit(&recent.zone, recent); err != nil {
			return nil, err
		}
	}
	return x.stored, nil
}

type search struct {
	// Query.Time narrows as hits are found.
	Query
	limit int
	hits  []Hit
	// last is the worst of limit hits, once there are that many.
	last           *Hit
	matches, group bitset
}

func (s *search) compare(a, b Hit) int {
	order := cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Index, b.Index))
	if s.Ascending {
		return order
	}
	return -order
}

func (s *search) trim() {
	slices.SortFunc(s.hits, s.compare)
	if len(s.hits) < s.limit {
		return
	}
	s.hits = s.hits[:s.limit]
	s.last = new(s.hits[s.limit-1])
	if s.Ascending {
		s.Time.Max = s.last.Time
	} else {
		s.Time.Min = s.last.Time
	}
}

func (s *search) wants(hit Hit) bool {
	return (s.After == nil || s.compare(hit, *s.After) > 0) && (s.last == nil || s.compare(hit, *s.last) < 0)
}

// mayHold reports whether z's bounds leave room for a wanted hit. Indexes count
// too, or a log of events with one and the same time would be read whole.
func (s *search) mayHold(z *zone) bool {
	best, worst := Hit{z.spans[orderTime].Min, z.first}, Hit{z.spans[orderTime].Max, z.end() - 1}
	if !s.Ascending {
		best, worst = worst, best
	}
	return z.count > 0 && z.first < s.Size &&
		s.Time.overlaps(z.spans[orderTime]) && s.RecordedAt.overlaps(z.spans[recordedTime]) &&
		(s.After == nil || s.compare(worst, *s.After) > 0) && (s.last == nil || s.compare(best, *s.last) < 0)
}

func (s *search) visit(z *zone, r reader) error {
	if !s.mayHold(z) {
		return nil
	}
	if found, err := s.match(z, r); !found {
		return err
	}
	before := len(s.hits)
	for offset := range s.matches.members(s.Ascending) {
		if !s.RecordedAt.covers(z.spans[recordedTime]) {
			recordedAt, err := r.timeIn(z, recordedTime, offset)
			if err != nil {
				return err
			}
			if !s.RecordedAt.holds(recordedAt) {
				continue
			}
		}
		t, err := r.timeIn(z, orderTime, offset)
		if err != nil {
			return err
		}
		if hit := (Hit{t, z.first + int64(offset)}); hit.Index < s.Size && s.Time.holds(t) && s.wants(hit) {
			if s.hits = append(s.hits, hit); len(s.hits) == 2*s.limit {
				s.trim()
			}
		}
	}
	if len(s.hits) != before && len(s.hits) >= s.limit {
		s.trim()
	}
	return nil
}

// match leaves in s.matches the offsets whose terms fit the query.
func (s *search) match(z *zone, r reader) (found bool, err error) {
	if len(s.All) == 0 {
		s.matches.fill(z.count)
	}
	for i, terms := range s.All {
		if found, err := s.group.collect(z, r, terms); !found {
			return false, err
		}
		if i == 0 {
			s.matches, s.group = s.group, s.matches
			continue
		}
		for word := range s.matches {
			s.matches[word] &= s.group[word]
		}
	}
	if excluded, err := s.group.collect(z, r, s.None); !excluded {
		return err == nil, err
	}
	for word := range s.matches {
		s.matches[word] &^= s.group[word]
	}
	return true, nil
}

// A bitset holds offsets within one segment.
type bitset []uint64

func (b *bitset) reset(count int) { *b = append((*b)[:0], make([]uint64, (count+63)/64)...) }

func (b *bitset) fill(count int) {
	b.reset(count)
	for word := range *b {
		(*b)[word] = 1<<min(count-64*word, 64) - 1
	}
}

// collect sets b to the offsets that have any of terms, if there are some.
func (b *bitset) collect(z *zone, r reader, terms []Term) (found bool, err error) {
	for _, term := range terms {
		offsets, err := r.offsetsIn(z, term)
		if err != nil {
			return false, err
		}
		if !found && len(offsets) > 0 {
			found = true
			b.reset(z.count)
		}
		for _, offset := range offsets {
			(*b)[offset/64] |= 1 << (offset % 64)
		}
	}
	return found, nil
}

func (b bitset) members(ascending bool) func(yield func(uint16) bool) {
	return func(yield func(uint16) bool) {
		for i := range b {
			if !ascending {
				i = len(b) - 1 - i
			}
			for word := b[i]; word != 0; {
				bit := bits.TrailingZeros64(word)
				if !ascending {
					bit = bits.Len64(word) - 1
				}
				word &^= 1 << bit
				if !yield(uint16(64*i + bit)) {
					return
				}
			}
		}
	}
}
