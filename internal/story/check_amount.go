package story

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/money"
)

// A payout is what ran on one approval: one execution, or several of one action
// with different external ids, as in instalments or a payment made twice.
type payout struct {
	basis
	// steps are its runs, and those that give their amounts.
	steps []*act.Step
	ids   []string
	// total is nil if no usable amount ran.
	total     *apd.Decimal
	hasAmount bool
}

// A basis is what executions must share to be added up.
type basis struct {
	approval, proposed, shown *act.Step
	action, currency          string
	isNegative                bool
}

func (j *judge) findPayouts() {
	latest := map[basis]*payout{}
	for _, run := range j.runs {
		o := j.outcomeOf(run)
		b := basis{action: run.Action(), currency: o.Currency, isNegative: strings.HasPrefix(o.Amount, "-")}
		upTo := []*act.Step{run.Step}
		if approval, ok := j.approvalOf(run); ok {
			b.approval, upTo = approval.Step, []*act.Step{approval.Step, run.Step}
		}
		b.proposed, b.shown = j.proposed.last(run.Step, upTo...), j.shown.last(run.Step, upTo...)
		id, amount, p := run.Tree.TextAt("execution", "external_id"), magnitude(o.Amount), latest[b]
		isPart := isNamed(id) && amount != nil && o.Ran()
		if isPart && p != nil && !slices.Contains(p.ids, id) {
			_, _ = apd.BaseContext.Add(p.total, p.total, amount) // Exact, and magnitude bounds both.
		} else {
			p = &payout{basis: b, total: amount, hasAmount: o.Amount != ""}
			if o.Ran() {
				j.payouts = append(j.payouts, p)
			}
			if isPart && latest[b] == nil {
				latest[b] = p
			}
		}
		p.ids, p.steps, j.payoutOf[run.Step] = append(p.ids, id), append(p.steps, run.Step), p
		if run.Tree.TextAt("execution", "amount") == "" {
			if source := j.lastWith([]string{"execution", "amount"}, run.at); source != nil {
				p.steps = append(p.steps, source)
			}
		}
	}
}

// approvalOf returns the one in the run's own event, or else the last before it.
func (j *judge) approvalOf(run moment) (moment, bool) {
	if run.decision() == "approved" {
		return run, true
	}
	return lastBefore(j.approved, run)
}

// outcomeOf completes a run with what the steps of the same execution say.
func (j *judge) outcomeOf(run moment) act.Outcome {
	o := j.act.OutcomeOf(run.Tree.TextAt("execution", "external_id"))
	if amount := run.Tree.TextAt("execution", "amount"); amount != "" {
		o.Amount, o.Currency = amount, cmp.Or(run.Tree.TextAt("execution", "currency"), o.Currency)
	}
	if run.Status() == "ok" { // A later failure does not undo it.
		o.Status = "ok"
	}
	return o
}

// checkAmounts compares what ran with what was last proposed and shown before it
// was approved. If nothing ran, it compares those two.
func (j *judge) checkAmounts() {
	for _, p := range j.payouts {
		j.checkAmount("proposed", j.proposed, p.proposed, p)
		j.checkAmount("shown", j.shown, p.shown, p)
	}
	if len(j.payouts) == 0 {
		for _, approval := range j.approvals {
			j.checkScreen(approval.Step)
		}
	}
}

func (j *judge) checkAmount(what string, from stated, step *act.Step, p *payout) {
	if from.path == "" && !p.hasAmount {
		return
	}
	said, err := from.read(step)
	v, executed := passed("amount.same"), sum{p.total, p.currency}
	switch {
	case j.Allows != nil:
		v = notChecked("amount.hidden")
	case from.path == "":
		v = notChecked("amount.unconfigured")
	case p.total == nil:
		v = notChecked("amount.unexecuted")
	case step == nil:
		v = notChecked("amount.absent")
	case errors.Is(err, money.ErrAmbiguous):
		v = notChecked("amount.ambiguous")
	case err != nil:
		v = notChecked("amount.unreadable")
	case said.differsFrom(executed):
		v = contradicted("amount.other")
	}
	steps := p.steps
	if step != nil {
		steps = append([]*act.Step{step}, steps...)
	}
	j.report("amount_"+what, v, citing(steps...), "What", j.Say("amount."+what), "Key", what+"_amount", "Path", from.path,
		"Stated", j.written(said), "Executed", j.written(executed), "Executions", len(p.ids))
}

func (j *judge) checkScreen(approval *act.Step) {
	proposal, screen := j.proposed.last(approval, approval), j.shown.last(approval, approval)
	proposed, _ := j.proposed.read(proposal)
	shown, _ := j.shown.read(screen)
	if proposed.amount != nil && shown.amount != nil && proposed.differsFrom(shown) {
		j.report("amount_shown", contradicted("amount.misshown"), citing(proposal, screen), "Proposed", j.written(proposed), "Shown", j.written(shown))
	}
}

func (j *judge) written(s sum) string {
	if s.amount == nil {
		return ""
	}
	return j.Money(s.amount.Text('f'), s.currency)
}
