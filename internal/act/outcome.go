package act

import "cmp"

// The statuses of an Outcome, beside those that execution.status can have.
const (
	// Rejected is an act whose last word was a rejection, and that had not run.
	Rejected = "rejected"
	// Unstated is an execution that has no status.
	Unstated = "unstated"
)

// An Outcome is how an act ended, as far as its records say.
type Outcome struct {
	// Status is an execution.status, Rejected or Unstated. It is empty if nothing
	// was executed or rejected, and "started" for an act that never ended.
	Status string
	// Step is the one that gave Status.
	Step *Step
	// These are the last that any step gave.
	Decision, ExternalID, JobID, Amount, Currency string
}

// Ran reports whether the act took effect, or says nothing to the contrary.
func (o Outcome) Ran() bool { return o.Status == "ok" || o.Status == Unstated }

// Outcome returns the last outcome of the whole act.
func (a *Act) Outcome() Outcome { return a.OutcomeOf("") }

// OutcomeOf is for an act with several executions, such as a payment and its
// refund. It passes over the steps that have another external_id.
func (a *Act) OutcomeOf(externalID string) (o Outcome) {
	for i := range a.Steps {
		step := &a.Steps[i]
		execution := step.Tree.Get("execution")
		if id := execution.TextAt("external_id"); externalID != "" && id != "" && id != externalID {
			continue
		}
		o.Decision = cmp.Or(step.Tree.TextAt("decision"), o.Decision)
		o.ExternalID, o.JobID = cmp.Or(execution.TextAt("external_id"), o.ExternalID), cmp.Or(execution.TextAt("job_id"), o.JobID)
		o.Amount, o.Currency = cmp.Or(execution.TextAt("amount"), o.Amount), cmp.Or(execution.TextAt("currency"), o.Currency)
		if status := step.Status(); o.yieldsTo(status, step) {
			o.Status, o.Step = status, step
		}
	}
	return o
}

func (o Outcome) yieldsTo(status string, step *Step) bool {
	switch status {
	case Unstated:
		return o.Status == ""
	case Rejected: // It cannot undo what has run.
		return o.Status != "ok"
	case "started": // A start and its end may have one time, and arrive in either order.
		return o.Status == "" || o.Status == Unstated || step.Time().After(o.Step.Time())
	}
	return status != ""
}

// Status returns what the step alone would give as an Outcome's Status.
func (s *Step) Status() string {
	switch execution := s.Tree.Get("execution"); {
	case execution.TextAt("status") != "":
		return execution.TextAt("status")
	case s.Tree.TextAt("decision") == Rejected:
		return Rejected
	case !IsEmpty(execution):
		return Unstated
	}
	return ""
}
