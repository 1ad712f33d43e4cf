package index

import (
	"cmp"
	"encoding/binary"
	"encoding/json/v2"
	"iter"
	"slices"
)

// A stored key is a space, what it is about, and the segment's number:
//
//	'c' clock page number → the times of up to timesPerPage records, as varint differences
//	't' term number       → the term's offsets, as varint differences
//	'z' number            → the zone, as JSON
const (
	clockSpace = 'c'
	termSpace  = 't'
	zoneSpace  = 'z'

	// SuffixSize is the size of the segment number that ends every key.
	SuffixSize = 4

	timesPerPage = 256
)

func clockKey(clock, page int, number uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{clockSpace, byte(clock), byte(page)}, number)
}

func termKey(term Term, number uint32) []byte {
	return appendTermKey(make([]byte, 0, 1+8+SuffixSize), term, number)
}

func appendTermKey(key []byte, term Term, number uint32) []byte {
	key = binary.BigEndian.AppendUint64(append(key, termSpace), uint64(term))
	return binary.BigEndian.AppendUint32(key, number)
}

func zoneKey(number uint32) []byte { return binary.BigEndian.AppendUint32([]byte{zoneSpace}, number) }

func segmentOf(key []byte) uint32 { return binary.BigEndian.Uint32(key[len(key)-SuffixSize:]) }

type storedZone struct {
	First  int64        `json:"first"`
	Count  int          `json:"count"`
	Spans  [clocks]Span `json:"spans"`
	Labels []string     `json:"labels"`
}

// pairs yields the segment as it is stored, in key order.
func (s *segment) pairs() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key, value []byte
		for clock, times := range s.times {
			for page := 0; page*timesPerPage < len(times); page++ {
				value = appendTimes(value[:0], times[page*timesPerPage:min((page+1)*timesPerPage, len(times))])
				if !yield(clockKey(clock, page, s.number), value) {
					return
				}
			}
		}
		type list struct {
			term   Term
			newest posting
		}
		lists := make([]list, 0, len(s.newest))
		for term, newest := range s.newest {
			lists = append(lists, list{term, newest})
		}
		slices.SortFunc(lists, func(a, b list) int { return cmp.Compare(a.term, b.term) })
		var offsets []uint16
		for _, l := range lists {
			offsets = s.chain(offsets, l.newest)
			key, value = appendTermKey(key[:0], l.term, s.number), appendOffsets(value[:0], offsets)
			if !yield(key, value) {
				return
			}
		}
		value, _ = json.Marshal(storedZone{s.first, s.count, s.spans, s.newLabels}) // Labels are valid UTF-8.
		yield(zoneKey(s.number), value)
	}
}

func decodeZone(key, value []byte) (zone, []string, error) {
	var stored storedZone
	if err := json.Unmarshal(value, &stored); err != nil || stored.Count < 1 || stored.Count > 1<<16 {
		return zone{}, nil, ErrDamaged
	}
	return zone{segmentOf(key), stored.First, stored.Count, stored.Spans}, stored.Labels, nil
}

func appendTimes(value []byte, times []int64) []byte {
	var previous int64
	for _, t := range times {
		value, previous = binary.AppendVarint(value, t-previous), t
	}
	return value
}

func decodeTimes(value []byte) ([]int64, error) {
	times := make([]int64, 0, timesPerPage)
	var t int64
	for len(value) > 0 {
		difference, size := binary.Varint(value)
		if size <= 0 {
			return nil, ErrDamaged
		}
		t += difference
		times, value = append(times, t), value[size:]
	}
	return times, nil
}

func appendOffsets(value []byte, offsets []uint16) []byte {
	var previous uint16
	for _, offset := range offsets {
		value, previous = binary.AppendUvarint(value, uint64(offset-previous)), offset
	}
	return value
}

func decodeOffsets(value []byte, count int) ([]uint16, error) {
	offsets := make([]uint16, 0, len(value))
	var offset uint64
	for len(value) > 0 {
		difference, size := binary.Uvarint(value)
		if size <= 0 || difference >= uint64(count)-offset {
			return nil, ErrDamaged
		}
		offset += difference
		offsets, value = append(offsets, uint16(offset)), value[size:]
	}
	return offsets, nil
}

// GroupSize returns how much of a key comes before its segment number, which it may lack.
func GroupSize(key []byte) int {
	switch {
	case len(key) > 0 && key[0] == termSpace:
		return min(len(key), 1+8)
	case len(key) > 0 && key[0] == clockSpace:
		return min(len(key), 1+2)
	}
	return min(len(key), 1)
}
