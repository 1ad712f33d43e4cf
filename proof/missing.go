package proof

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// missingRecords holds the missing records that no removal has excused yet.
//
// A removal comes after its records, often by years, and each record's own
// retain_until decides whether it had expired. So that naming the exact record
// at fault costs little, they are kept as runs, packed in a few bytes each.
type missingRecords struct {
	count  int64
	blocks []block // in order of index
	open   run     // the latest run, not yet in a block
}

// A run is the records from first up to, but not including, end.
type run struct {
	first, end  int64
	retainUntil int64 // Unix microseconds, the same for all of them
}

// pageSize bounds how much is unpacked to excuse a single record.
const pageSize = 512

// A block is the runs within one page of indexes, in ascending order, each
// packed as differences from the one before.
type block struct {
	page     int64
	packed   []byte
	last     run
	earliest int64 // the lowest retainUntil
}

// add takes records in ascending order of index.
func (m *missingRecords) add(index, retainUntil int64) {
	if index != m.open.end || retainUntil != m.open.retainUntil || index%pageSize == 0 {
		m.closeRun()
		m.open = run{index, index, retainUntil}
	}
	m.open.end++
	m.count++
}

func (m *missingRecords) closeRun() {
	if m.open.first == m.open.end {
		return
	}
	if page := m.open.first / pageSize; len(m.blocks) == 0 || m.blocks[len(m.blocks)-1].page != page {
		m.blocks = append(m.blocks, block{page: page})
	}
	m.blocks[len(m.blocks)-1].add(m.open)
	m.open = run{}
}

// excuse drops the records from first to last, inclusive, that had to be
// retained no later than cutoff, and returns how many they were.
func (m *missingRecords) excuse(first, last, cutoff int64) (excused int64) {
	m.closeRun()
	i, _ := slices.BinarySearchFunc(m.blocks, first/pageSize, func(b block, page int64) int { return cmp.Compare(b.page, page) })
	for ; i < len(m.blocks) && m.blocks[i].page <= last/pageSize; i++ {
		b := &m.blocks[i]
		if len(b.packed) == 0 || b.earliest > cutoff {
			continue
		}
		kept := block{page: b.page}
		for r := range b.runs() {
			from, to := max(r.first, first), min(r.end, last+1)
			if from >= to || r.retainUntil > cutoff {
				kept.add(r)
				continue
			}
			excused += to - from
			kept.add(run{r.first, from, r.retainUntil})
			kept.add(run{to, r.end, r.retainUntil})
		}
		*b = kept
	}
	m.count -= excused
	return excused
}

// first returns the lowest index that is still unexcused.
func (m *missingRecords) first() (index int64, ok bool) {
	m.closeRun()
	for i := range m.blocks {
		for r := range m.blocks[i].runs() {
			return r.first, true
		}
	}
	return 0, false
}

func (b *block) add(r run) {
	if r.first == r.end {
		return
	}
	if len(b.packed) == 0 || r.retainUntil < b.earliest {
		b.earliest = r.retainUntil
	}
	b.packed = binary.AppendVarint(b.packed, r.first-b.last.end)
	b.packed = binary.AppendVarint(b.packed, r.end-r.first)
	b.packed = binary.AppendVarint(b.packed, r.retainUntil-b.last.retainUntil)
	b.last = r
}

func (b *block) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		rest := b.packed
		next := func() int64 {
			value, n := binary.Varint(rest)
			rest = rest[n:]
			return value
		}
		var r run
		for len(rest) > 0 {
			r.first = r.end + next()
			r.end = r.first + next()
			r.retainUntil += next()
			if !yield(r) {
				return
			}
		}
	}
}
