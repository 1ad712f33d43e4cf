package reconcile

import (
	"runtime/debug"
	"sync"
)

const (
	manyRows = 100_000
	// sparingGCPercent is for a heap that is mostly rows and the store's cache.
	// They have no pointers, so collecting more often costs little.
	sparingGCPercent = 20
)

var sparing struct {
	sync.Mutex
	runs, usual int
}

// spareMemory keeps the garbage of reading many records from doubling the
// process's memory, until the last run that asked for it has ended.
func spareMemory() (end func()) {
	sparing.Lock()
	defer sparing.Unlock()
	if sparing.runs++; sparing.runs == 1 {
		// A GOGC that is lower, or off, stays.
		if sparing.usual = debug.SetGCPercent(sparingGCPercent); sparing.usual < sparingGCPercent {
			debug.SetGCPercent(sparing.usual)
		}
	}
	return func() {
		sparing.Lock()
		defer sparing.Unlock()
		if sparing.runs--; sparing.runs == 0 {
			debug.SetGCPercent(sparing.usual)
		}
	}
}
