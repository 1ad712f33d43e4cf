package record

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// Ranges are indexes, as the first and last of each run, in ascending order.
type Ranges [][2]int64

// Add takes an index that is higher than all before it.
func (r *Ranges) Add(index int64) {
	if last := len(*r) - 1; last >= 0 && (*r)[last][1] == index-1 {
		(*r)[last][1] = index
	} else {
		*r = append(*r, [2]int64{index, index})
	}
}

// Has reports whether index is one of r.
func (r Ranges) Has(index int64) bool {
	i, _ := slices.BinarySearchFunc(r, index, func(run [2]int64, index int64) int { return cmp.Compare(run[1], index) })
	return i < len(r) && r[i][0] <= index
}

// All yields the indexes.
func (r Ranges) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, run := range r {
			for i := run[0]; i <= run[1]; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// ReadActions are those of the records that say who was given which records.
var ReadActions = []string{
	"trilha.searched", "trilha.shown", "trilha.revealed", "trilha.exported", "trilha.person_reported",
	"trilha.findings_listed", "trilha.reconciliation_read",
}

// A read record has a term for each block of indexes that it returned. A block
// of level n has 16^n of them, so even a whole log takes few terms.
const (
	blockBits   = 4
	blockLevels = 8
)

func blockTerm(level int, at int64) index.Term {
	return index.Term(returned)<<56 | index.Term(level)<<52 | index.Term(at>>(level*blockBits))
}

// ReadsOf returns the terms of which the reads that returned a record have one.
func ReadsOf(at int64) []index.Term {
	terms := make([]index.Term, blockLevels)
	for level := range terms {
		terms[level] = blockTerm(level, at)
	}
	return terms
}

// maxReturned keeps a forged record from asking for endless terms.
const maxReturned = 1 << 44

func appendReturned(terms []index.Term, record *jsontree.Node) []index.Term {
	for _, run := range record.ItemsAt("metadata", "ranges") {
		if len(run.Items) != 2 {
			continue
		}
		first, _ := strconv.ParseInt(run.Items[0].Text, 10, 64)
		last, _ := strconv.ParseInt(run.Items[1].Text, 10, 64)
		for first >= 0 && first <= last && last < maxReturned {
			level := 0
			for size := int64(1) << blockBits; level+1 < blockLevels && first%size == 0 && first+size-1 <= last; size <<= blockBits {
				level++
			}
			terms = append(terms, blockTerm(level, first))
			first += 1 << (level * blockBits)
		}
	}
	return terms
}
