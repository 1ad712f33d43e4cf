package access

import (
	"sync/atomic"

	"github.com/trilha-audit/trilha"
)

// monitoring is the part of a Gate that watches over its trail.
type monitoring struct {
	// These count the events that callers have sent to this server.
	appended, duplicates atomic.Int64
}

func (m *monitoring) countAppend(answer trilha.Receipts) {
	var duplicates int64
	for _, receipt := range answer.Receipts {
		if receipt.Duplicate {
			duplicates++
		}
	}
	m.appended.Add(int64(len(answer.Receipts)) - duplicates)
	m.duplicates.Add(duplicates)
}
