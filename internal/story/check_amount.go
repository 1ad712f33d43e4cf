package story

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/money"
)

// checkAmounts compares what ran with what was last proposed and shown before it was approved.
func (j *judge) checkAmounts() {
	for _, run := range j.runs {
		o := j.outcomeOf(run)
		if !o.Ran() {
			continue
		}
		until := run.at
		if approval, ok := lastBefore(j.approved, run); ok {
			until = approval.Time()
		}
		j.checkAmount("proposed", j.rule.ProposedAmount, run, o, until)
		j.checkAmount("shown", j.rule.ShownAmount, run, o, until)
	}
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

func (j *judge) checkAmount(what, path string, run moment, o act.Outcome, until time.Time) {
	if path == "" && o.Amount == "" {
		return
	}
	steps := []*act.Step{run.Step}
	step, stated, err := j.amountAt(path, until, run.at)
	if step != nil {
		steps = []*act.Step{step, run.Step}
	}
	if source := j.lastWith([]string{"execution", "amount"}, run.at); source != nil {
		steps = append(steps, source)
	}
	v, written := passed("amount.same"), ""
	switch executed := magnitude(o.Amount); {
	case j.Allows != nil:
		v = notChecked("amount.hidden")
	case path == "":
		v = notChecked("amount.unconfigured")
	case executed == nil:
		v = notChecked("amount.unexecuted")
	case step == nil:
		v = notChecked("amount.absent")
	case errors.Is(err, money.ErrAmbiguous):
		v = notChecked("amount.ambiguous")
	case err != nil:
		v = notChecked("amount.unreadable")
	case stated.Cmp(executed) != 0:
		v, written = contradicted("amount.other"), j.Number(stated.Text('f'))
	}
	j.report("amount_"+what, v, citing(steps...), "What", j.Say("amount."+what), "Key", what+"_amount", "Path", path, "Stated", written, "Executed", j.amount(o.Amount, o.Currency))
}

// amountAt reads the last amount at path up to the first of times that has one.
func (j *judge) amountAt(dotted string, times ...time.Time) (*act.Step, *apd.Decimal, error) {
	path := strings.Split(dotted, ".")
	for _, until := range times {
		if step := j.lastWith(path, until); step != nil {
			amount, err := readAmount(act.Find(&step.Tree, path))
			return step, amount, err
		}
	}
	return nil, nil, nil
}

// readAmount leaves out the sign, since a debit may be written either way.
func readAmount(n *jsontree.Node) (*apd.Decimal, error) {
	if n.Kind == jsontree.Number {
		if amount := magnitude(n.Text); amount != nil {
			return amount, nil
		}
		return nil, money.ErrNotAmount
	}
	amount, err := money.Parse(n.Text)
	if err != nil {
		return nil, err
	}
	return amount.Abs(amount), nil
}

// maxDigits keeps a hostile number from costing time, or filling a page.
const maxDigits = 100

// magnitude returns nil for what is not a decimal of a usable size.
func magnitude(decimal string) *apd.Decimal {
	if len(decimal) > maxDigits {
		return nil
	}
	amount, _, err := apd.NewFromString(decimal)
	if err != nil || amount.Exponent > maxDigits || amount.Exponent < -maxDigits {
		return nil
	}
	return amount.Abs(amount)
}
