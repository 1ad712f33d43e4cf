package index

import (
	"bytes"
	"math"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A reader gives a search the contents of segments, stored or in memory.
type reader interface {
	offsetsIn(z *zone, term Term) ([]uint16, error)
	timeIn(z *zone, clock int, offset uint16) (int64, error)
}

func (s *segment) offsetsIn(_ *zone, term Term) ([]uint16, error) { return s.offsets(term), nil }

func (s *segment) timeIn(_ *zone, clock int, offset uint16) (int64, error) {
	return s.times[clock][offset], nil
}

type storedReader struct {
	owner     int64
	cursor    Cursor
	ascending bool
	// absent holds, for each term, the last run of segments found not to have
	// it. A rare term thus costs a seek for each hit, not for each segment.
	absent map[Term]run
	pages  [clocks]timePage
}

type run struct{ first, last int64 }

type timePage struct {
	name  pageName
	times []int64
}

type pageName struct {
	owner       int64
	segment     uint32
	clock, page int
}

// knownPages is shared by all trails, and holds the times of two million records in 16 MiB.
// A stored page never changes. Each owner is a number from owners.
var (
	knownPages, _ = lru.New[pageName, []int64](8192) // Only a size below 1 fails.
	owners        atomic.Int64
)

func newStoredReader(owner int64, cursor Cursor, ascending bool) *storedReader {
	return &storedReader{owner: owner, cursor: cursor, ascending: ascending, absent: map[Term]run{}}
}

func (r *storedReader) offsetsIn(z *zone, term Term) ([]uint16, error) {
	number := int64(z.number)
	if gap, ok := r.absent[term]; ok && gap.first <= number && number <= gap.last {
		return nil, nil
	}
	nearest := r.seek(term, z.number)
	switch {
	case nearest == number:
		return decodeOffsets(r.cursor.Value(), z.count)
	case r.ascending:
		r.absent[term] = run{number, nearest - 1}
	default:
		r.absent[term] = run{nearest + 1, number}
	}
	return nil, nil
}

// seek returns the nearest segment with term, from number on in the search's
// direction, or a number beyond every segment.
func (r *storedReader) seek(term Term, number uint32) int64 {
	if r.ascending {
		if r.cursor.SeekGroup(termKey(term, number)) {
			return int64(segmentOf(r.cursor.Key()))
		}
		return math.MaxInt64
	}
	after := termKey(term, number+1)
	if r.cursor.SeekLT(after) && bytes.HasPrefix(r.cursor.Key(), after[:len(after)-SuffixSize]) {
		return int64(segmentOf(r.cursor.Key()))
	}
	return -1
}

func (r *storedReader) timeIn(z *zone, clock int, offset uint16) (int64, error) {
	times, err := r.timesIn(z, clock, int(offset)/timesPerPage)
	if err != nil {
		return 0, err
	}
	return times[int(offset)%timesPerPage], nil
}

func (r *storedReader) timesIn(z *zone, clock, page int) (times []int64, err error) {
	last, name := &r.pages[clock], pageName{r.owner, z.number, clock, page}
	if last.times != nil && last.name == name {
		return last.times, nil
	}
	times, isKnown := knownPages.Get(name)
	if !isKnown {
		key := clockKey(clock, page, z.number)
		if !r.cursor.SeekGE(key) || !bytes.Equal(r.cursor.Key(), key) {
			return nil, ErrDamaged
		}
		if times, err = decodeTimes(r.cursor.Value()); err != nil || len(times) != min(z.count-page*timesPerPage, timesPerPage) {
			return nil, ErrDamaged
		}
		knownPages.Add(name, times)
	}
	*last = timePage{name, times}
	return times, nil
}
