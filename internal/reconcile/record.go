package reconcile

import (
	"cmp"
	"context"
	"slices"
	"uuid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/internal/trail"
)

// Reconciled is the action of the record of a run. Its subject is the
// statement's SHA-256.
const Reconciled = "trilha.reconciled"

// runFacts is that record's metadata. It has no id of a row: the findings do.
type runFacts struct {
	Source       Source   `json:"source"`
	Actions      []string `json:"actions"`
	IDColumn     string   `json:"id_column,omitzero"`
	AmountColumn string   `json:"amount_column,omitzero"`
	Sheet        string   `json:"sheet,omitzero"`
	Rows         []string `json:"row,omitzero"`
	Period       Period   `json:"period"`

	Matched                int   `json:"matched"`
	WithoutEvent           int   `json:"without_event"`
	WithoutExecution       int   `json:"without_execution"`
	Mismatched             int   `json:"mismatched"`
	Duplicated             int   `json:"duplicated"`
	UnaccountedJobs        int   `json:"unaccounted_jobs,omitzero"`
	UnaccountedBytesBilled int64 `json:"unaccounted_bytes_billed,omitzero"`

	// Outside has events whose ids are in the statement, and whose acts are not in its period.
	Outside record.Ranges `json:"outside,omitzero"`
}

const (
	// maxOutside keeps the record small. An act past it may become a false finding in another period.
	maxOutside    = 50_000
	jobsPerRecord = 1000
	// jobRecordsPerCommit keeps a large export from holding up the trail's writers.
	jobRecordsPerCommit = 20
)

// A Caller is whoever asked for a run.
type Caller struct {
	// Actor is zero for the server.
	Actor trilha.Actor
	// Mask masks a text that the caller typed.
	Mask func(string) string
	// SeesAll is false for one who may have been shown only part of an act, and
	// whose run therefore settles nothing.
	SeesAll bool
}

// Record appends the run, and raises and settles its findings in the same commit.
func (r *Run) Record(ctx context.Context, book *findings.Book, by Caller) error {
	if err := r.recordCosts(ctx, by); err != nil {
		return err
	}
	r.Result.EventID = uuid.NewV7().String()
	change := findings.Change{By: by.Actor, Source: r.statement.SHA256, Raise: r.problems(), With: []trail.Act{{
		ID: r.Result.EventID, Action: Reconciled, Actor: by.Actor, Subject: trilha.Ref{Type: "statement", ID: r.statement.SHA256}, Metadata: r.facts(by.Mask),
	}}}
	if by.SeesAll {
		open, err := book.Open(ctx, kinds...)
		if err != nil {
			return err
		}
		change.SettleIDs = r.settled(open)
	}
	outcome, err := book.Apply(ctx, change)
	r.Result.Findings = outcome
	return err
}

func (r *Run) facts(maskText func(string) string) runFacts {
	result, req := r.Result, r.request
	f := runFacts{
		Source: result.Source, Actions: req.Actions, IDColumn: maskText(req.IDColumn), AmountColumn: maskText(req.AmountColumn), Sheet: maskText(req.Sheet), Period: result.Period,
		Matched: result.Matched, WithoutEvent: len(result.WithoutEvent), WithoutExecution: len(result.WithoutExecution), Mismatched: len(result.Mismatched), Duplicated: len(result.Duplicated),
	}
	f.Source.Name = maskText(f.Source.Name)
	for _, test := range req.Rows {
		column, operator, value := statement.SplitRowTest(test)
		f.Rows = append(f.Rows, maskText(column)+operator+maskText(r.maskCell(column, value)))
	}
	if result.Jobs != nil {
		f.UnaccountedJobs, f.UnaccountedBytesBilled = len(result.Jobs.Unaccounted), result.Jobs.UnaccountedBytesBilled
	}
	slices.Sort(r.outside)
	for _, index := range slices.Compact(r.outside) {
		f.Outside.Add(index)
	}
	f.Outside = f.Outside[:min(len(f.Outside), maxOutside)]
	return f
}

// maskCell masks a value with its column's name as the context, and links it to nobody.
func (r *Run) maskCell(column, value string) string {
	if value == "" {
		return ""
	}
	under := search.Comparison{Path: "metadata." + cmp.Or(column, "id"), Value: value}
	return cmp.Or(under.Masked(r.source.Trail.Masking(), func(mask.Identifier) string { return "" }), "[personal]")
}

// recordCosts may be cut short, since a job that is recorded twice counts once.
func (r *Run) recordCosts(ctx context.Context, by Caller) error {
	if !r.byJob {
		return nil
	}
	var acts []trail.Act
	list, size := new(JobList), 0
	flush := func(isLast bool) (err error) {
		if len(list.Jobs) > 0 {
			acts = append(acts, trail.Act{Action: JobsMatched, Actor: by.Actor, Subject: trilha.Ref{Type: "statement", ID: r.statement.SHA256}, Metadata: list})
			list, size = new(JobList), 0
		}
		if len(acts) == jobRecordsPerCommit || isLast && len(acts) > 0 {
			_, err = r.source.Trail.Record(ctx, acts...)
			acts = nil
		}
		return err
	}
	for e := range r.entries() {
		if !e.exists {
			continue
		}
		cost := r.costOf(e)
		if list.Jobs, size = append(list.Jobs, cost), size+1+len(cost.Tables); size >= jobsPerRecord {
			if err := flush(false); err != nil {
				return err
			}
		}
	}
	return flush(true)
}

func (r *Run) costOf(e entry) JobCost {
	cost := JobCost{JobID: r.maskCell("job_id", e.id), BytesBilled: e.job.BytesBilled}
	if call, ok := r.calls.Find(e.job.Call); ok && r.callClaims[call].exists {
		cost.Call = e.job.Call // An event has it, as it is.
	}
	if script := r.asked.At(e.job.Script); script != e.id {
		cost.Script = r.maskCell("job_id", script)
	}
	for _, table := range e.job.Tables() {
		cost.Tables = append(cost.Tables, r.maskCell("table", table))
	}
	return cost
}
