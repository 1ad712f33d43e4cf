package story

import (
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
)

// checkRejections looks at the last word that a person said before each run. An
// automatic decision does not overrule a rejection.
func (j *judge) checkRejections() {
	const name = "executed_after_rejection"
	rejections := j.decided(act.Rejected)
	if len(rejections) == 0 {
		return
	}
	if len(j.runs) == 0 {
		j.report(name, passed("rejection.respected"), citing(rejections[0].Step))
	}
	outcome := j.act.Outcome()
	for _, run := range j.runs {
		rejection, wasRejected := lastBefore(rejections, run)
		approval, wasApproved := lastBefore(j.approved, run)
		v, steps := contradicted("rejection.ignored"), []*act.Step{rejection.Step, run.Step}
		switch {
		case !wasRejected:
			rejection = rejections[0]
			v, steps = passed("rejection.later"), []*act.Step{run.Step, rejection.Step}
		case wasApproved && slices.Index(j.decisions, approval) > slices.Index(j.decisions, rejection):
			v, steps = passed("rejection.overruled"), []*act.Step{rejection.Step, approval.Step, run.Step}
		case outcome.Amount+outcome.ExternalID == "" && j.wasRunning(rejection):
			// A tool that asks a question also ends well when it obeys the answer.
			v = notChecked("rejection.meanwhile")
		case run.Status() != "ok" && run.Status() != act.Unstated:
			v = contradicted("rejection.started")
		}
		j.report(name, v, citing(steps...), "Rejected", j.Moment(rejection.at), "Ran", j.Moment(run.at))
	}
}

func lastBefore(decisions []moment, run moment) (moment, bool) {
	for _, m := range slices.Backward(decisions) {
		if m.precedes(run) {
			return m, true
		}
	}
	return moment{}, false
}

func (j *judge) wasRunning(m moment) bool {
	return slices.ContainsFunc(j.act.Steps, func(s act.Step) bool { return s.Status() == "started" && s.Time().Before(m.at) })
}

// checkApprovalTimes wants each approval to come before what it approves.
func (j *judge) checkApprovalTimes() {
	for _, approval := range j.approvals {
		run, ok := j.runOf(approval)
		if !ok {
			continue
		}
		v := orderOf(approval, run)
		if start, ok := j.starts[run.Tree.TextAt("execution", "external_id")]; ok && v.result == trilha.Passed && approval.isDated && approval.at.After(start.at) {
			v, run = notChecked("approval.meanwhile"), start
		}
		j.report("approved_after_execution", v, citing(approval.Step, run.Step),
			"Approved", j.Moment(approval.at), "Ran", j.Moment(run.at), "Gap", approval.at.Sub(run.at).Round(time.Millisecond))
	}
}

// runOf returns the run that an approval is for, unless that is yet to come.
func (j *judge) runOf(approval moment) (moment, bool) {
	if j.payoutOf[approval.Step] != nil && approval.Tree.Get("proposal") != nil { // The event is a whole act, as those of a batch are.
		return j.runs[slices.IndexFunc(j.runs, func(run moment) bool { return run.Step == approval.Step })], true
	}
	// A new proposal leaves the runs before it to earlier decisions.
	runs := j.runs
	if proposal := j.lastWith([]string{"proposal"}, approval.at); proposal != nil && proposal != approval.Step {
		first, _ := slices.BinarySearchFunc(runs, proposal.Time(), func(run moment, at time.Time) int { return run.at.Compare(at) })
		runs = runs[first:]
	}
	if len(runs) == 0 {
		return moment{}, false
	}
	if _, wasDecided := lastBefore(j.decisions, runs[0]); wasDecided {
		if next := slices.IndexFunc(runs, approval.precedes); next >= 0 {
			return runs[next], true
		}
	}
	return runs[0], true
}

// leeway allows for an event that is dated when its request began.
const leeway = time.Minute

func orderOf(approval, run moment) verdict {
	isLater := approval.at.After(run.at)
	switch {
	case approval.Step == run.Step && (approval.Tree.Get("reviewer", "at") == nil || !run.isDated && !isLater):
		return notChecked("approval.together")
	case isLater && run.isDated && !approval.isDated, !isLater && approval.isDated && !run.isDated:
		// The one that seems second may only have been recorded late.
		return notChecked("approval.undated")
	case !isLater:
		return passed("approval.first")
	case run.Status() == "started", approval.Step == run.Step && approval.at.Sub(run.at).Seconds() <= leeway.Seconds()+seconds(run):
		return notChecked("approval.meanwhile")
	}
	return contradicted("approval.late")
}

func seconds(run moment) float64 {
	milliseconds, _ := strconv.ParseFloat(run.Tree.TextAt("execution", "duration_ms"), 64) // 0 if absent.
	return milliseconds / 1000
}

// lastWith returns the last step up to a time that has a value at path, or nil.
func (j *judge) lastWith(path []string, until time.Time) *act.Step {
	steps := j.act.Steps
	for i := sort.Search(len(steps), func(i int) bool { return steps[i].Time().After(until) }) - 1; i >= 0; i-- {
		if step := &steps[i]; !act.IsEmpty(act.Find(&step.Tree, path)) {
			return step
		}
	}
	return nil
}
