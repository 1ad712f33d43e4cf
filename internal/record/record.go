// Package record says by which values a record can be found. The index and
// the search both read records through it, so they cannot disagree.
package record

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A Field is something that the index knows of a record. The numbers are stored.
type Field uint8

// The indexed fields.
const (
	EventID Field = iota + 1
	Action
	Actor
	OnBehalfOf
	Reviewer
	Subject
	SubjectType
	Mention
	CorrelationID
	RequestID
	SessionID
	TraceID
	ExternalID
	JobID
	Table
	Agent
	Source
	Status
	Decision
	Model
	PromptVersion
	RecordedBy
	Corrects
	// Trait holds the Trait constants that are true of a record.
	Trait
	// returned holds the blocks of records that a read was given.
	returned
)

// The values of the Trait field.
const (
	// TraitSystem is a record of the server's own acts.
	TraitSystem = "system"
	// TraitDelegated is a record with on_behalf_of.id.
	TraitDelegated = "delegated"
	// TraitMasked is a record that has a vault entry.
	TraitMasked = "masked"
	// TraitRemoved is all that the index keeps of a removed record, with its EventID.
	TraitRemoved = "removed"
)

// places has where each field's values are. Lists are looked through.
var places = [Trait][][]string{
	EventID:       {{"event_id"}},
	Action:        {{"action"}},
	Actor:         {{"actor", "id"}},
	OnBehalfOf:    {{"on_behalf_of", "id"}},
	Reviewer:      {{"reviewer", "id"}},
	Subject:       {{"subject", "id"}, {"about", "id"}},
	SubjectType:   {{"subject", "type"}},
	Mention:       {{"mentions"}},
	CorrelationID: {{"correlation_id"}},
	RequestID:     {{"request_id"}},
	SessionID:     {{"session_id"}},
	TraceID:       {{"trace_id"}},
	ExternalID:    {{"execution", "external_id"}},
	JobID:         {{"execution", "job_id"}},
	Table:         {{"execution", "tables"}},
	Agent:         {{"agent", "name"}},
	Source:        {{"source"}},
	Status:        {{"execution", "status"}},
	Decision:      {{"decision"}},
	Model:         {{"model"}},
	PromptVersion: {{"prompt_version"}},
	RecordedBy:    {{"recorded_by"}},
	Corrects:      {{"corrects"}},
}

// Path returns the first place where f's values are.
func (f Field) Path() []string { return places[f][0] }

// Term returns the index term of one of f's values.
func (f Field) Term(value string) index.Term { return index.NewTerm(uint8(f), value) }

// Any reports whether match accepts one of f's values in a record.
func (f Field) Any(record *jsontree.Node, match func(string) bool) bool {
	if f == Trait {
		return IsSystem(record.TextAt("action")) && match(TraitSystem) ||
			record.TextAt("on_behalf_of", "id") != "" && match(TraitDelegated) || WasMasked(record) && match(TraitMasked)
	}
	for _, path := range places[f] {
		if anyAt(record, path, match) {
			return true
		}
	}
	return false
}

func anyAt(n *jsontree.Node, path []string, match func(string) bool) bool {
	switch {
	case n == nil:
		return false
	case n.Kind == jsontree.Array:
		for i := range n.Items {
			if anyAt(&n.Items[i], path, match) {
				return true
			}
		}
		return false
	case len(path) > 0:
		return anyAt(n.Get(path[0]), path[1:], match)
	default:
		return n.Text != "" && match(n.Text)
	}
}

// IsSystem reports whether an action is one of the server's own.
func IsSystem(action string) bool { return strings.HasPrefix(action, event.ReservedPrefix) }

// WasMasked reports whether a record shows that it was given a vault entry.
func WasMasked(record *jsontree.Node) bool {
	return record.Get("vault") != nil || record.Get("mentions") != nil && !IsSystem(record.TextAt("action"))
}

// A Summary is what the index needs of a record, apart from its seal's time.
type Summary struct {
	terms      []index.Term
	action     string
	occurredAt time.Time
	isDated    bool
}

// Summarise reads a record.
func Summarise(record *jsontree.Node) Summary {
	s := Summary{terms: make([]index.Term, 0, Trait), action: record.TextAt("action")}
	for f := EventID; f <= Trait; f++ {
		f.Any(record, func(value string) bool {
			s.terms = append(s.terms, f.Term(value))
			return false
		})
	}
	if slices.Contains(ReadActions, s.action) {
		s.terms = appendReturned(s.terms, record)
	}
	s.occurredAt, s.isDated = OccurredAt(record)
	return s
}

// Action returns the record's.
func (s Summary) Action() string { return s.action }

// Doc completes s with the time on the record's seal.
func (s Summary) Doc(recordedAt time.Time) index.Doc {
	doc := index.Doc{Terms: s.terms, Label: s.action, Time: Instant(recordedAt), RecordedAt: Instant(recordedAt)}
	if s.isDated {
		doc.Time = Instant(s.occurredAt)
	}
	return doc
}

// OccurredAt returns a record's own time, if it has one.
func OccurredAt(record *jsontree.Node) (time.Time, bool) {
	text := record.TextAt("occurred_at")
	if text == "" {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339, text)
	return at, err == nil
}

// Instant is a time as the index orders it. Those before 1678 are all alike,
// and so are those after 2262.
func Instant(t time.Time) int64 {
	// Sub saturates. The two extremes are kept for spans with no bound.
	return min(max(int64(t.Sub(time.Unix(0, 0))), math.MinInt64+1), math.MaxInt64-1)
}
