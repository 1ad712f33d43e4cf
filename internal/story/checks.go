package story

import (
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/record"
)

// A judge compares the corrected steps of one act. A check that has nothing to
// compare, such as the amounts of a login, is left out.
type judge struct {
	*teller
	act  *act.Act
	rule act.Rule
	// Each is in the order of time.
	decisions, approved, runs []moment
	// approvals are those of approved that do not only repeat an earlier one.
	approvals []moment
	// starts has, by external id, when an execution was handed to the system that ran it.
	starts          map[string]moment
	proposed, shown stated
	// payouts are those that took effect. payoutOf has every run's.
	payouts  []*payout
	payoutOf map[*act.Step]*payout
	checks   []trilha.Check
}

// A moment is when a step's decision was made, or its execution ran.
type moment struct {
	*act.Step
	at time.Time
	// isDated is false if at is only when the step was recorded.
	isDated bool
}

func (m moment) decision() string { return m.Tree.TextAt("decision") }

func (m moment) decider() string { return m.Tree.TextAt(deciderOf(&m.Stored), "id") }

// precedes lets a decision come first in its own event, and at an equal time.
func (m moment) precedes(run moment) bool { return m.Step == run.Step || !m.at.After(run.at) }

func (t *teller) checks(a *act.Act) []trilha.Check {
	j := &judge{teller: t, act: a, rule: t.Actions.For(a), starts: map[string]moment{}, payoutOf: map[*act.Step]*payout{}}
	j.proposed, j.shown = statedAt(a, j.rule.ProposedAmount), statedAt(a, j.rule.ShownAmount)
	j.findMoments()
	j.findPayouts()
	j.checkRejections()
	j.checkApprovalTimes()
	j.checkAmounts()
	j.checkAuthority()
	j.checkSelfApproval()
	return j.checks
}

func (j *judge) findMoments() {
	outcome := j.act.Outcome()
	for i := range j.act.Steps {
		step := &j.act.Steps[i]
		m := moment{Step: step, at: step.Time()}
		_, m.isDated = record.OccurredAt(&step.Tree)
		isLast, status := step == outcome.Step, step.Status()
		// What never ended may have run too.
		if status == "ok" || isLast && (status == act.Unstated || status == "started" || status == "unknown") {
			j.runs = append(j.runs, m)
		}
		if id := step.Tree.TextAt("execution", "external_id"); status == "started" && isNamed(id) && m.isDated && j.starts[id].Step == nil {
			j.starts[id] = m
		}
		if at, ok := answeredAt(&step.Tree); ok {
			m.at, m.isDated = at, true
		}
		if m.decision() != "" {
			j.decisions = append(j.decisions, m)
		}
	}
	slices.SortStableFunc(j.decisions, func(a, b moment) int { return a.at.Compare(b.at) })
	j.approved = j.decided("approved")
	j.approvals = withoutRepeats(j.approved)
}

func withoutRepeats(approved []moment) []moment {
	earlier := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(approved), func(m moment) bool {
		// A new approval has its own time, is the reviewer's own event, or is of a new proposal.
		isNew := m.Tree.Get("reviewer", "at") != nil || m.Tree.TextAt("actor", "id") == m.decider() || m.Tree.Get("proposal") != nil
		isRepeat := earlier[m.decider()] && !isNew
		earlier[m.decider()], earlier[""] = true, true
		return isRepeat
	})
}

func (j *judge) decided(decision string) []moment {
	return slices.DeleteFunc(slices.Clone(j.decisions), func(m moment) bool { return m.decision() != decision })
}

// A verdict is the result of a check, and the end of its sentence's id.
type verdict struct{ result, id string }

func passed(id string) verdict       { return verdict{trilha.Passed, id} }
func contradicted(id string) verdict { return verdict{trilha.Contradicted, id} }
func notChecked(id string) verdict   { return verdict{trilha.NotChecked, id} }

// report adds a check, unless it would say again what another does.
func (j *judge) report(name string, v verdict, records []trilha.Citation, pairs ...any) {
	check := trilha.Check{Name: name, Result: v.result, Text: j.Say("check."+v.id, pairs...)}
	if j.IsLimited && v.result == trilha.Passed {
		check.Result, check.Text = trilha.NotChecked, j.Say("check.limited", "Text", check.Text)
	}
	check.Label = j.Say("result." + check.Result)
	i := slices.IndexFunc(j.checks, func(c trilha.Check) bool { return c.Name == name && c.Text == check.Text })
	if i < 0 {
		i, j.checks = len(j.checks), append(j.checks, check)
	}
	j.checks[i].Records = appendNew(j.checks[i].Records, records...)
}

// citing returns the records of steps, with their corrections.
func citing(steps ...*act.Step) (records []trilha.Citation) {
	for _, step := range steps {
		records = append(records, cite(&step.Stored))
		for _, correction := range step.Corrections {
			records = append(records, cite(correction))
		}
	}
	return records
}
