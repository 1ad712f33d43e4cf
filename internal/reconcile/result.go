// Package reconcile compares a trail with what a bank, an ERP or a warehouse
// says ran, in both directions.
package reconcile

import (
	"time"

	"github.com/trilha-audit/trilha"
)

// The kinds of difference.
const (
	WithoutEvent     = "without_event"
	WithoutExecution = "without_execution"
	Mismatched       = "mismatched"
	Duplicated       = "duplicated"
)

// MaxDetails is how many differences of each kind a result explains.
const MaxDetails = 1000

// A Result is what a comparison found. Its lists of ids are always whole.
type Result struct {
	Matched          int      `json:"matched" doc:"How many of the statement's ids have no difference."`
	WithoutEvent     []string `json:"without_event" doc:"In the statement, and in no act."`
	WithoutExecution []string `json:"without_execution" doc:"Of acts that ended ok within the period, and are not in the statement."`
	Mismatched       []string `json:"mismatched" doc:"In both, but the amounts differ or the act did not end ok."`
	Duplicated       []string `json:"duplicated" doc:"In several rows, or in several acts that ended ok."`

	Details []Difference `json:"details" doc:"The first 1,000 differences of each kind."`
	Period  Period       `json:"period"`
	Source  Source       `json:"source"`
	Jobs    *Jobs        `json:"jobs,omitzero" doc:"Only for an export of BigQuery jobs."`
	Notes   []string     `json:"notes" doc:"What else a reader should know, such as what could not be compared."`

	EventID  string                 `json:"event_id" doc:"The trilha.reconciled record of this run."`
	Findings trilha.FindingsOutcome `json:"findings" doc:"What the run did to the findings."`
}

// Differences returns how many there are, of all kinds.
func (r *Result) Differences() int {
	return len(r.WithoutEvent) + len(r.WithoutExecution) + len(r.Mismatched) + len(r.Duplicated)
}

// IsClean reports whether there is no difference, and no job that nobody accounts for.
func (r *Result) IsClean() bool {
	return r.Differences() == 0 && (r.Jobs == nil || len(r.Jobs.Unaccounted) == 0)
}

// A Difference explains one id in a result's lists.
type Difference struct {
	Kind       string `json:"kind" enum:"without_event,without_execution,mismatched,duplicated"`
	ExternalID string `json:"external_id"`
	Cause      string `json:"cause" enum:"no_event,other_action,no_row,amount,currency,outcome,rows,acts" doc:"rows and acts say where an id is repeated."`
	Detail     string `json:"detail" doc:"The cause, as a sentence in English."`

	Lines           []int  `json:"lines,omitzero" doc:"The first lines of the statement that have the id. In JSON, its rows are counted instead."`
	StatementAmount string `json:"statement_amount,omitzero"`

	EventID     string `json:"event_id,omitzero" doc:"An event of the act."`
	Action      string `json:"action,omitzero"`
	Outcome     string `json:"outcome,omitzero"`
	TrailAmount string `json:"trail_amount,omitzero"`
}

// A Period holds the acts that had to be in the statement. A row is matched
// with its act whenever that was.
type Period struct {
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until,omitzero" doc:"Exclusive."`
	From     string    `json:"from" enum:"request,statement,whole_trail" doc:"What set the period."`
	TimeZone string    `json:"time_zone"`
}

// A Source describes the statement.
type Source struct {
	Name    string `json:"name,omitzero"`
	SHA256  string `json:"sha256" doc:"Of the bytes as they were sent."`
	Format  string `json:"format" enum:"csv,xlsx,json"`
	Rows    int    `json:"rows" doc:"How many were compared."`
	LeftOut int    `json:"left_out" doc:"How many failed a row test."`
}

// Jobs sums up an export of BigQuery jobs. A script's bytes count once.
type Jobs struct {
	BytesBilled            int64    `json:"bytes_billed"`
	Unaccounted            []string `json:"unaccounted" doc:"The service account's jobs that have no event, or whose act names no person."`
	UnaccountedBytesBilled int64    `json:"unaccounted_bytes_billed"`
	OfOthers               int      `json:"of_others" doc:"How many jobs have no event and need none, since another account ran them."`
}
