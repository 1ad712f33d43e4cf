package proof

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMissingRecordsAgreeWithAMap(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var packed missingRecords
		plain := map[int64]int64{}
		var next int64
		for range 60 {
			next += random.Int64N(2) * random.Int64N(pageSize)
			retainUntil := random.Int64N(5) - 2
			for range random.IntN(1 << random.IntN(11)) {
				packed.add(next, retainUntil)
				plain[next] = retainUntil
				next++
			}
			if random.IntN(2) == 0 {
				continue
			}

			first, cutoff := random.Int64N(2)*random.Int64N(next+1), random.Int64N(5)-2
			last := first + random.Int64N(1<<random.IntN(14))
			before := len(plain)
			maps.DeleteFunc(plain, func(index, retainUntil int64) bool { return first <= index && index <= last && retainUntil <= cutoff })
			if excused := packed.excuse(first, last, cutoff); excused != int64(before-len(plain)) || packed.count != int64(len(plain)) {
				t.Fatalf("seed %d: excused %d and left %d, want %d and %d", seed, excused, packed.count, before-len(plain), len(plain))
			}
			lowest, found := packed.first()
			if found != (len(plain) > 0) || found && lowest != slices.Min(slices.Collect(maps.Keys(plain))) {
				t.Fatalf("seed %d: the first missing record is not %d", seed, lowest)
			}
		}
	}
}
