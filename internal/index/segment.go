package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The two clocks of a record.
const (
	orderTime = iota
	recordedTime
	clocks
)

// A Span is the instants from Min to Max, both included.
type Span struct{ Min, Max int64 }

// Always holds every instant.
var Always = Span{math.MinInt64, math.MaxInt64}

func (s Span) holds(t int64) bool       { return s.Min <= t && t <= s.Max }
func (s Span) overlaps(other Span) bool { return s.Min <= other.Max && other.Min <= s.Max }
func (s Span) covers(other Span) bool   { return s.Min <= other.Min && other.Max <= s.Max }

// A zone says which records a segment has and what times they span, so that a
// search can pass over it unread.
type zone struct {
	number uint32
	first  int64
	count  int
	spans  [clocks]Span
}

func (z *zone) end() int64 { return z.first + int64(z.count) }

func (z *zone) appendIndexes(indexes []int64, offsets []uint16) []int64 {
	for _, offset := range offsets {
		indexes = append(indexes, z.first+int64(offset))
	}
	return indexes
}

// A catalog lists the stored zones. It never changes.
type catalog struct {
	zones []zone
	// The zones in the order in which a search in each direction meets them.
	earliestFirst, latestFirst []*zone
}

func newCatalog(zones []zone) *catalog {
	c := &catalog{zones: zones}
	for i := range zones {
		c.earliestFirst = append(c.earliestFirst, &zones[i])
		c.latestFirst = append(c.latestFirst, &zones[len(zones)-1-i])
	}
	slices.SortStableFunc(c.earliestFirst, func(a, b *zone) int { return cmp.Compare(a.spans[orderTime].Min, b.spans[orderTime].Min) })
	slices.SortStableFunc(c.latestFirst, func(a, b *zone) int { return cmp.Compare(b.spans[orderTime].Max, a.spans[orderTime].Max) })
	return c
}

// A segment is a zone's index in memory. It holds no pointer for each term, so
// the garbage collector has next to nothing to trace.
type segment struct {
	zone
	times [clocks][]int64
	// newest has each term's last posting, and postings the earlier ones. Most
	// terms have only one, and so cost a single visit to memory.
	newest   map[Term]posting
	postings []posting
	// newLabels are those that no earlier segment has.
	newLabels []string
}

type posting struct {
	older  int32 // its place in postings, counted from 1
	offset uint16
}

func newSegment(number uint32, first int64) *segment {
	never := Span{math.MaxInt64, math.MinInt64}
	return &segment{zone: zone{number: number, first: first, spans: [clocks]Span{never, never}}, newest: map[Term]posting{}}
}

// add appends doc, and puts its label in known if it is new.
func (s *segment) add(doc Doc, known map[string]struct{}) {
	offset := uint16(s.count)
	s.count++
	for clock, t := range [clocks]int64{doc.Time, doc.RecordedAt} {
		s.times[clock] = append(s.times[clock], t)
		s.spans[clock] = Span{min(s.spans[clock].Min, t), max(s.spans[clock].Max, t)}
	}
	for _, term := range doc.Terms {
		next := posting{offset: offset}
		if last, ok := s.newest[term]; ok {
			if last.offset == offset {
				continue
			}
			s.postings = append(s.postings, last)
			next.older = int32(len(s.postings))
		}
		s.newest[term] = next
	}
	if _, ok := known[doc.Label]; !ok && doc.Label != "" && len(known) < maxLabels {
		label := strings.Clone(doc.Label) // Or it would keep the whole event in memory.
		known[label] = struct{}{}
		s.newLabels = append(s.newLabels, label)
	}
}

// offsets returns, ascending, where in the segment term is.
func (s *segment) offsets(term Term) []uint16 {
	if newest, ok := s.newest[term]; ok {
		return s.chain(nil, newest)
	}
	return nil
}

func (s *segment) chain(buffer []uint16, p posting) []uint16 {
	offsets := append(buffer[:0], p.offset)
	for p.older != 0 {
		p = s.postings[p.older-1]
		offsets = append(offsets, p.offset)
	}
	slices.Reverse(offsets)
	return offsets
}
