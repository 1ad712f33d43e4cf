package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/statement"
)

const maxLines = 10

// report fills in the result.
func (r *Run) report(ctx context.Context) error {
	result := r.Result
	lists := map[string]*[]string{WithoutEvent: &result.WithoutEvent, WithoutExecution: &result.WithoutExecution, Mismatched: &result.Mismatched, Duplicated: &result.Duplicated}
	detailsOf := map[int64][]int{}
	list := func(e entry) (differs bool) {
		causes := r.judge(e)
		for _, cause := range causes {
			ids := lists[kindOf[cause]]
			if *ids = append(*ids, e.id); len(*ids) <= MaxDetails {
				detailsOf[e.record] = append(detailsOf[e.record], len(result.Details))
				result.Details = append(result.Details, r.describe(e, cause))
			}
		}
		if len(causes) > 0 && e.exists {
			r.read = append(r.read, e.record)
		}
		return len(causes) > 0
	}
	if r.covered = (period{Min: math.MaxInt64, Max: math.MinInt64}); r.byJob {
		result.Jobs = new(Jobs)
	}
	for e := range r.entries() {
		if !list(e) && e.exists {
			result.Matched++
		}
		r.count(e)
	}
	// The ledger has them in whichever order its batches came.
	for _, e := range slices.SortedFunc(r.missing(), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.record, b.record), cmp.Compare(a.id, b.id))
	}) {
		list(e)
	}
	result.Notes = r.notes()
	delete(detailsOf, 0) // Record 0 is the trail's creation, and stands for no event.
	for stored, err := range r.source.Trail.Records(ctx, slices.Values(slices.Sorted(maps.Keys(detailsOf)))) {
		if err != nil {
			return err
		}
		for _, i := range detailsOf[stored.Entry.Index] {
			result.Details[i].EventID = stored.ID()
		}
	}
	return nil
}

func (r *Run) count(e entry) {
	if e.exists {
		r.covered = period{Min: min(r.covered.Min, e.time), Max: max(r.covered.Max, e.time)}
		if !r.period.holds(e.time) {
			r.outside = append(r.outside, e.record)
		}
	}
	if jobs := r.Result.Jobs; jobs != nil {
		if jobs.BytesBilled += e.job.BytesBilled; e.isUnaccounted() {
			jobs.Unaccounted, jobs.UnaccountedBytesBilled = append(jobs.Unaccounted, e.id), jobs.UnaccountedBytesBilled+e.job.BytesBilled
		}
		if !e.exists && !e.job.NeedsEvent {
			jobs.OfOthers++
		}
	}
}

// Read returns, in order, the indexes of the events that the result tells of.
func (r *Run) Read() []int64 {
	slices.Sort(r.read)
	return slices.Compact(slices.Clone(r.read))
}

// sentences quote nothing from an event, so that a finding can keep them for ever.
var sentences = map[string]string{
	noEvent:       "The statement has it, and no event does.",
	otherAction:   "The statement has it, and only events of other actions do.",
	noRow:         "Its act ended ok, and the statement does not have it.",
	otherAmount:   "The statement's amount is not the act's.",
	otherCurrency: "The statement's currency is not the act's.",
	otherOutcome:  "The statement has it, and its act did not end ok.",
	severalRows:   "The statement has it more than once.",
	severalActs:   "More than one act says that it ran it.",
	noPerson:      "The job's act names no person.",
}

func (r *Run) describe(e entry, cause string) Difference {
	d := Difference{
		Kind: kindOf[cause], ExternalID: e.id, Cause: cause, Detail: sentences[cause],
		Action: r.text(e.action), Outcome: r.text(e.status), TrailAmount: r.text(e.amount),
	}
	for _, row := range e.rows[:min(len(e.rows), maxLines)] {
		d.Lines, d.StatementAmount = append(d.Lines, row.Line), cmp.Or(d.StatementAmount, row.Amount)
	}
	switch {
	case cause == otherAmount:
		d.Detail = fmt.Sprintf("The statement has %s, and the act has %s.", cmp.Or(d.StatementAmount, "no amount"), cmp.Or(d.TrailAmount, "no amount"))
	case cause == otherOutcome && (d.Outcome == "" || d.Outcome == "started"):
		d.Detail = "The statement has it, and its act never ended."
	case cause == otherOutcome && d.Outcome == act.Rejected:
		d.Detail = "The statement has it, and its act was rejected."
	case cause == otherOutcome:
		d.Detail = fmt.Sprintf("The statement has it, and its act ended as %s.", d.Outcome)
	case cause == severalRows:
		d.Detail = fmt.Sprintf("The statement has it %d times.", len(e.rows))
	}
	return d
}

func (r *Run) notes() (notes []string) {
	result := r.Result
	note := func(count int, format string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, count))
		}
	}
	if result.Period.From == "whole_trail" && len(result.WithoutExecution) > 0 {
		notes = append(notes, "No period was given, so every act in the trail had to be in this statement. Give --since and --until, or --date-column. "+
			"Until then, only the acts of the days that the statement's own acts span become findings.")
	}
	if !r.statement.HasAmounts && !r.byJob {
		notes = append(notes, "Amounts were not compared. Give --amount-column.")
	}
	if !r.byJob {
		note(r.withoutID, "Acts that ended ok with no external_id, and so could not be compared: %d.")
	}
	excused := 0
	for _, c := range r.otherClaims {
		if r.isDue(c) && r.excused.has(c.record) {
			excused++
		}
	}
	note(excused, "Acts of this period that an earlier run found in the statement of another: %d.")
	note(respelled(result.WithoutEvent, result.WithoutExecution),
		"Ids that differ from an event's only in case, leading zeros or a final .0, as a spreadsheet may leave them: %d. Export that column as text.")
	return notes
}

func respelled(inStatement, inTrail []string) (count int) {
	loose := func(id string) string { return strings.ToLower(strings.TrimLeft(strings.TrimSuffix(id, ".0"), "0")) }
	var known statement.Set
	for _, id := range inTrail {
		known.Add(loose(id))
	}
	for _, id := range inStatement {
		if _, ok := known.Find(loose(id)); ok {
			count++
		}
	}
	return count
}
