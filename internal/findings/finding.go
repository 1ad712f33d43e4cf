// Package findings keeps what a trail's checks have found, until each is
// settled. All of it is folded from the trail's own records.
//
// Those records are never removed, so they copy nothing from an event but its
// action. They point to it by index, and what a finding shows of it is read
// from the event itself, for as long as that exists.
package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
)

// A Kind is a sort of problem. The names are stored.
type Kind string

// The kinds that reconciliation finds.
const (
	WithoutEvent     Kind = "without_event"
	WithoutExecution Kind = "without_execution"
	Mismatched       Kind = "mismatched"
	Duplicated       Kind = "duplicated"
	UnaccountedJob   Kind = "unaccounted_job"
)

// The kinds that the scheduled checks find.
const (
	Integrity    Kind = "integrity"
	Incomplete   Kind = "incomplete"
	NeverEnded   Kind = "never_ended"
	RecordedLate Kind = "recorded_late"
	FutureDated  Kind = "future_dated"
	SilentSource Kind = "silent_source"
	StoppedRelay Kind = "stopped_relay"
	CheckNotRun  Kind = "check_not_run"
	AnchorLate   Kind = "anchor_late"
)

// The kinds that a writer reports.
const (
	OutboxRefused   Kind = trilha.FindingOutboxRefused
	UnauditedChange Kind = trilha.FindingUnauditedChange
	TriggerMissing  Kind = trilha.FindingTriggerMissing
)

// Kinds are all that there are.
var Kinds = []Kind{
	WithoutEvent, WithoutExecution, Mismatched, Duplicated, UnaccountedJob,
	Integrity, Incomplete, NeverEnded, RecordedLate, FutureDated, SilentSource, StoppedRelay, CheckNotRun, AnchorLate,
	OutboxRefused, UnauditedChange, TriggerMissing,
}

// Join lists kinds for a message.
func Join(kinds []Kind) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(kinds), "[]"), " ", ", ")
}

// isTally is for the kinds whose finding gathers all the like acts of an action.
func (k Kind) isTally() bool { return k == Incomplete || k == RecordedLate || k == FutureDated }

const (
	// MaxOpen is how many findings of one kind are open at most. Further
	// problems are counted in one overflow finding.
	MaxOpen = 1000
	// MaxRecords is how many records a finding points to at most.
	MaxRecords = 100
	// MaxCount is where a tally stops, so that it does not add records for ever.
	MaxCount = 1000

	maxDetailBytes = 2000
)

// A Key names a problem. Whoever finds it again must give the same.
type Key struct {
	Kind Kind
	Name string
}

// A Problem is what a check has found. Its texts are masked before they are recorded.
type Problem struct {
	Key
	// Action is that of the events concerned, if there is one.
	Action string
	// Ref names what has no record to point to: an external id, a table, a source.
	Ref string
	// Amount is what the outside says ran, as a decimal.
	Amount string
	// Detail is a sentence. It must quote nothing from an event.
	Detail string
	// Missing names the evidence that incomplete acts lack.
	Missing []string
	// Records are the indexes of the events concerned.
	Records []int64
	// Count is how many acts or rows it stands for, if more than one.
	Count int64
}

// A Status says whether a finding still needs attention.
type Status string

// A finding is settled by what the trail or a check later shows, and resolved by a person.
const (
	Open     Status = "open"
	Settled  Status = "settled"
	Resolved Status = "resolved"
)

// A Finding is one problem, however many checks have met it.
type Finding struct {
	ID         string     `json:"id"`
	Kind       Kind       `json:"kind"`
	Status     Status     `json:"status" enum:"open,settled,resolved"`
	Action     string     `json:"action,omitzero"`
	Ref        string     `json:"ref,omitzero" doc:"An external id, table, source or check."`
	Amount     string     `json:"amount,omitzero" doc:"What the statement says ran."`
	Detail     string     `json:"detail"`
	Missing    []string   `json:"missing,omitzero" doc:"The evidence that incomplete acts lack."`
	Count      int64      `json:"count" doc:"How many acts or rows it stands for. A tally stops once it has passed 1,000."`
	IsOverflow bool       `json:"overflow,omitzero" doc:"It stands for the problems that came while 1,000 of its kind were open."`
	Events     []EventRef `json:"events,omitzero" doc:"Up to 100 of the events concerned, but for those that were removed."`
	RaisedAt   time.Time  `json:"raised_at"`
	RaisedBy   string     `json:"raised_by"`
	ClosedAt   time.Time  `json:"closed_at,omitzero"`
	ClosedBy   string     `json:"closed_by,omitzero"`
	Note       string     `json:"note,omitzero" doc:"Why it was resolved."`

	// Records are the indexes of Events, and of those that were removed.
	Records []int64 `json:"-"`

	key   digest
	place place
}

// An EventRef is an event that a finding points to.
type EventRef struct {
	Index   int64  `json:"index"`
	EventID string `json:"event_id"`
}

func (f *Finding) copy() Finding {
	c := *f
	c.Records, c.Missing = slices.Clone(f.Records), slices.Clone(f.Missing)
	return c
}
