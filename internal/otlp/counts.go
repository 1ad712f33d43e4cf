package otlp

import (
	"maps"
	"sync"
)

var totals = struct {
	sync.Mutex
	spans map[string]int
}{spans: new(Export).outcomes(0)}

func (e *Export) outcomes(added int) map[string]int {
	return map[string]int{"recorded": added, "duplicate": len(e.Events) - e.refused - added, "ignored": e.Ignored, "rejected": e.Rejected}
}

// Count returns how many spans had each outcome, given how many of Events were
// new to the trail, and adds them to the Totals.
func (e *Export) Count(added int) map[string]int {
	outcomes := e.outcomes(added)
	totals.Lock()
	defer totals.Unlock()
	for outcome, spans := range outcomes {
		totals.spans[outcome] += spans
	}
	return outcomes
}

// Totals returns how many spans had each outcome since the process started.
func Totals() map[string]int {
	totals.Lock()
	defer totals.Unlock()
	return maps.Clone(totals.spans)
}
