package record

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
)

// A Trace is what stays of a removed record beside its seal: a hash of its
// event id, so that a resend does not bring it back, and its place in time.
type Trace []byte

const traceIDSize = 16

// HashID returns the start of the Trace of any record with that event id.
func HashID(eventID string) string {
	sum := sha256.Sum256([]byte(eventID))
	return string(sum[:traceIDSize])
}

// NewTrace takes a record's event id and its Doc.
func NewTrace(eventID string, doc index.Doc) Trace {
	return binary.BigEndian.AppendUint64([]byte(HashID(eventID)), uint64(doc.Time))
}

// IsValid reports whether t has the form that NewTrace gives.
func (t Trace) IsValid() bool { return len(t) == traceIDSize+8 }

// ID returns what HashID gives for the record's event id.
func (t Trace) ID() string { return string(t[:traceIDSize]) }

// Doc returns what the index keeps of the removed record.
func (t Trace) Doc(recordedAt time.Time) index.Doc {
	return index.Doc{
		Terms: []index.Term{index.TermOfHash(uint8(EventID), t), Trait.Term(TraitRemoved)},
		Time:  int64(binary.BigEndian.Uint64(t[traceIDSize:])), RecordedAt: Instant(recordedAt),
	}
}
