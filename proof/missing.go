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

// blockBytes bounds how much is unpacked to excuse a single record.
const blockBytes = 1024

// A block is ascending runs, each packed as differences from the one before.
type block struct {
	packed     []byte
	last       run
	first, end int64 // bounds on its runs; they stay as runs are excused
	earliest   int64 // the lowest retainUntil
}

// add takes records in ascending order of index.
func (m *missingRecords) add(index, retainUntil int64) {
	if index != m.open.end || retainUntil != m.open.retainUntil {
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
	if len(m.blocks) == 0 || len(m.blocks[len(m.blocks)-1].packed) > blockBytes-3*binary.MaxVarintLen64 {
		m.blocks = append(m.blocks, block{first: m.open.first, packed: make([]byte, 0, blockBytes)})
	}
	b := &m.blocks[len(m.blocks)-1]
	b.add(m.open)
	b.end = m.open.end
	m.open.first = m.open.end
}

// excuse drops the records from first to last, inclusive, that had to be
// retained no later than cutoff, and returns how many they were.
func (m *missingRecords) excuse(first, last, cutoff int64) (excused int64) {
	m.closeRun()
	i, _ := slices.BinarySearchFunc(m.blocks, first, func(b block, index int64) int { return cmp.Compare(b.end-1, index) })
	for ; i < len(m.blocks) && m.blocks[i].first <= last; i++ {
		b := &m.blocks[i]
		if len(b.packed) == 0 || b.earliest > cutoff {
			continue
		}
		kept := block{first: b.first, end: b.end}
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
