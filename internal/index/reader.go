package index

import (
	"bytes"
	"math"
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
	cursor    Cursor
	ascending bool
	// absent holds, for each term, the last run of segments found not to have
	// it. A rare term thus costs a seek for each hit, not for each segment.
	absent map[Term]run
	pages  [clocks]timePage
}

type run struct{ first, last int64 }

type timePage struct {
	zone *zone
	page int
	timeDecoder
}

func newStoredReader(cursor Cursor, ascending bool) *storedReader {
	return &storedReader{cursor: cursor, ascending: ascending, absent: map[Term]run{}}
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
	cached, page := &r.pages[clock], int(offset)/timesPerPage
	if cached.zone != z || cached.page != page {
		key := clockKey(clock, page, z.number)
		if !r.cursor.SeekGE(key) || !bytes.Equal(r.cursor.Key(), key) {
			return 0, ErrDamaged
		}
		cached.zone, cached.page = z, page
		cached.reset(r.cursor.Value())
	}
	return cached.at(int(offset) % timesPerPage)
}
