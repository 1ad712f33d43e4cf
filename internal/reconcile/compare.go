package reconcile

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/money"
	"github.com/trilha-audit/trilha/internal/statement"
)

// A Run is a comparison that is yet to be recorded.
type Run struct {
	Result *Result

	request   Request
	statement *statement.Statement
	zone      *time.Location
	*ledger
	// excused has the records that the statement of another period accounts for.
	excused bitset
	// covered has the times of the acts that are in the statement.
	covered period
	// outside has the records of those among them that are not in the period.
	outside []int64
	// read has the records whose ids or amounts the result gives.
	read []int64
}

// Compare reads a statement from file and compares it with the acts that source
// has. It records nothing.
func Compare(ctx context.Context, source act.Source, req Request, file io.Reader, zone *time.Location) (*Run, error) {
	now := source.Trail.Now().In(zone)
	// Before the file is read, which may take a while.
	_, err := periodOf(req, new(statement.Statement), now)
	if err := cmp.Or(req.Check(), err); err != nil {
		return nil, err
	}
	layout := req.Layout
	if req.Since != "" && req.Until != "" {
		layout.DateColumn = "" // Its dates would change nothing, so they need not be clear.
	}
	s, err := statement.Read(file, layout, zone)
	if err != nil {
		return nil, err
	}
	r := &Run{request: req, statement: s, zone: zone, ledger: newLedger(source, req.Actions, &s.IDs, callsOf(s.Jobs), s.Jobs != nil)}
	r.Result = &Result{Source: Source{Name: req.Name, SHA256: s.SHA256, Format: s.Format, Rows: s.Rows, LeftOut: s.LeftOut}}
	if r.Result.Period, err = periodOf(req, s, now); err != nil {
		return nil, err
	}
	if r.period = r.Result.Period.instants(); s.Rows >= manyRows {
		defer spareMemory()()
	}
	for _, step := range []func(context.Context) error{r.gatherAsked, r.gatherPeriod, r.excuse, r.report} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Run) excuse(ctx context.Context) (err error) {
	first := int64(-1)
	for _, c := range r.otherClaims {
		if r.isDue(c) && (first < 0 || c.record < first) {
			first = c.record
		}
	}
	if first >= 0 && r.period != always {
		r.excused, err = matchedInOtherPeriods(ctx, r.source.Trail, r.period, first)
	}
	return err
}

// The causes of a difference.
const (
	noEvent       = "no_event"
	otherAction   = "other_action"
	noRow         = "no_row"
	otherAmount   = "amount"
	otherCurrency = "currency"
	otherOutcome  = "outcome"
	severalRows   = "rows"
	severalActs   = "acts"
	noPerson      = "no_person"
)

// An entry is one id, with what each side says of it.
type entry struct {
	id   string
	rows []statement.Row
	claim
	// job is nil unless the statement is of BigQuery jobs.
	job *statement.Job
	// isIndirect is for a job that is matched by its label or its script.
	isIndirect, isElsewhere, hasAmounts bool
}

// entry returns the nth id of the statement, with its rows in the memory of rows.
func (r *Run) entry(n int, rows []statement.Row) entry {
	s := r.statement
	e := entry{id: s.IDs.At(n), rows: s.AppendRows(rows[:0], n), claim: r.claims[n], isElsewhere: r.elsewhere.has(int64(n)), hasAmounts: s.HasAmounts}
	if s.Jobs != nil {
		if e.job = &s.Jobs[n]; !e.exists {
			e.claim, e.isIndirect = r.claims[e.job.Script], true
		}
		if call, ok := r.calls.Find(e.job.Call); ok && !e.exists {
			e.claim = r.callClaims[call]
		}
	}
	return e
}

// entries yields the statement's ids. Each is valid until the next.
func (r *Run) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		var e entry
		for n := range r.asked.Len() {
			if e = r.entry(n, e.rows); !yield(e) {
				return
			}
		}
	}
}

// missing yields the ids that the statement should have had.
func (r *Run) missing() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for n, c := range r.otherClaims {
			if r.isDue(c) && !r.excused.has(c.record) && !yield(entry{id: r.others.At(n), claim: c}) {
				return
			}
		}
	}
}

// judge returns the causes of e's differences: at most one of each kind.
func (l *ledger) judge(e entry) (causes []string) {
	switch status := l.text(e.status); {
	case len(e.rows) == 0:
		causes = append(causes, noRow)
	case !e.exists && e.job != nil && !e.job.NeedsEvent:
	case !e.exists && e.isElsewhere:
		causes = append(causes, otherAction)
	case !e.exists:
		causes = append(causes, noEvent)
	case !(act.Outcome{Status: status}).Ran() && !e.isFailedJob(status):
		causes = append(causes, otherOutcome)
	case e.hasAmounts && !slices.ContainsFunc(e.rows, func(row statement.Row) bool { return agree(row.Amount, l.text(e.amount)) }):
		causes = append(causes, otherAmount)
	case l.text(e.currency) != "" && !slices.ContainsFunc(e.rows, func(row statement.Row) bool { return row.Currency == "" || row.Currency == l.text(e.currency) }):
		causes = append(causes, otherCurrency)
	}
	if len(e.rows) > 1 {
		causes = append(causes, severalRows)
	} else if e.runs > 1 && !e.isIndirect {
		causes = append(causes, severalActs)
	}
	return causes
}

func agree(a, b string) bool { return (a == "") == (b == "") && money.SameSize(a, b) }

var kindOf = map[string]string{
	noEvent: WithoutEvent, otherAction: WithoutEvent, noRow: WithoutExecution,
	otherAmount: Mismatched, otherCurrency: Mismatched, otherOutcome: Mismatched, severalRows: Duplicated, severalActs: Duplicated,
	noPerson: string(findings.UnaccountedJob),
}

// isFailedJob reports whether a job failed, as its act says.
func (e entry) isFailedJob(status string) bool {
	return e.job != nil && e.job.HasFailed && (status == "error" || status == "cancelled")
}

func (e entry) isUnaccounted() bool { return e.job != nil && e.job.NeedsEvent && !e.hasPerson }
