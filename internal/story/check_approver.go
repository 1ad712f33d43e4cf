package story

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/authority"
)

func isNamed(id string) bool { return id != "" && !act.IsWithheld(id) }

// checkAuthority goes by the grants in the trail, never by what an event claims.
func (j *judge) checkAuthority() {
	const name = "authority"
	if len(j.approvals) == 0 && len(j.runs) > 0 && j.rule.Permission != "" {
		j.report(name, notChecked("authority.unapproved"), citing(j.runs[0].Step), "Permission", j.rule.Permission)
	}
	for _, approval := range j.approvals {
		var v verdict
		var periods []trilha.Period
		approved, sources := j.amountApproved(approval)
		switch {
		case j.rule.Permission == "":
			v = notChecked("authority.unconfigured")
		case j.Holders == nil:
			v = notChecked("authority.hidden")
		case !isNamed(approval.decider()):
			v = notChecked("authority.unnamed")
		case len(*j.Holders) == 0:
			v = notChecked("authority.unrecorded")
		default:
			v, periods = j.weigh(approval, approved.amount, approved.currency)
		}
		records, limit, grantor := citing(approval.Step), "", ""
		for _, p := range periods {
			if authority.Covers(p, approval.at) {
				p.Revocation = nil // What became of the approver later is no part of this story.
			}
			records, limit, grantor = append(records, authority.Records(p)...), j.amount(p.Limit, p.Currency), p.GrantedBy
		}
		if limit != "" {
			records = append(records, citing(sources...)...)
		}
		j.report(name, v, records, "Who", approval.decider(), "Permission", j.rule.Permission, "At", j.Moment(approval.at), "Limit", limit, "Amount", j.written(approved),
			"Grantor", grantor, "Late", v.result == trilha.Passed && periods[0].AfterTheFact && periods[0].RecordedAt.After(approval.Seal.RecordedAt))
	}
}

// amountApproved returns what ran on an approval or else what was proposed, with the steps that say so.
func (j *judge) amountApproved(approval moment) (approved sum, sources []*act.Step) {
	if run, ok := j.runOf(approval); ok {
		p := j.payoutOf[run.Step]
		approved, sources = sum{p.total, p.currency}, p.steps
	} else if o := j.act.Outcome(); len(j.runs) == 0 && o.Step != nil { // An attempt that failed may give the amount too.
		approved, sources = sum{magnitude(o.Amount), o.Currency}, []*act.Step{o.Step}
	}
	if approved.amount != nil {
		return approved, sources
	}
	proposal := j.proposed.last(approval.Step, approval.Step)
	proposed, _ := j.proposed.read(proposal)
	if proposed.amount == nil {
		return sum{}, nil
	}
	return sum{proposed.amount, cmp.Or(approved.currency, proposed.currency)}, []*act.Step{proposal}
}

// weigh returns the periods that decide the verdict.
func (j *judge) weigh(approval moment, amount *apd.Decimal, currency string) (verdict, []trilha.Period) {
	var enough, incomparable, tooLow, unspecific, otherTimes []trilha.Period
	for _, p := range j.Holders.Of(approval.decider()) {
		switch covers := authority.Covers(p, approval.at); {
		case covers && p.Permission == "":
			unspecific = append(unspecific, p)
		case p.Permission != j.rule.Permission:
		case !covers:
			otherTimes = append(otherTimes, p)
		case p.Limit != "" && (amount == nil || !authority.SameCurrency(p.Currency, currency)):
			incomparable = append(incomparable, p)
		case p.Limit == "" || authority.CompareLimit(p, amount) >= 0:
			enough = append(enough, p)
		default:
			tooLow = append(tooLow, p)
		}
	}
	switch {
	case len(enough) > 0:
		return passed("authority.held"), []trilha.Period{slices.MinFunc(enough, func(a, b trilha.Period) int { return a.RecordedAt.Compare(b.RecordedAt) })}
	case len(incomparable) > 0:
		return notChecked("authority.incomparable"), incomparable[:1]
	case len(tooLow) > 0:
		highest := slices.MaxFunc(tooLow, func(a, b trilha.Period) int { return authority.CompareLimit(a, cmp.Or(magnitude(b.Limit), amount)) })
		return contradicted("authority.exceeded"), []trilha.Period{highest}
	case len(unspecific) > 0:
		return notChecked("authority.role"), unspecific[:1]
	}
	// The periods on either side show the gap.
	next, _ := slices.BinarySearchFunc(otherTimes, approval, func(p trilha.Period, m moment) int { return p.From.Compare(m.at) })
	return contradicted("authority.lacking"), otherTimes[max(next-1, 0):min(next+1, len(otherTimes))]
}

func (j *judge) checkSelfApproval() {
	requests := j.requests()
	for _, approval := range j.approvals {
		steps := []*act.Step{approval.Step}
		own := slices.IndexFunc(requests, func(r request) bool { return r.by == approval.decider() })
		if len(requests) > 0 {
			steps = []*act.Step{requests[max(own, 0)].Step, approval.Step}
		}
		v := contradicted("self.forbidden")
		switch {
		case !isNamed(approval.decider()) || len(requests) == 0:
			v = notChecked("self.unnamed")
		case own < 0 && j.mayHaveAsked(approval) != nil:
			v, steps = notChecked("self.unclear"), []*act.Step{j.mayHaveAsked(approval), approval.Step}
		case own < 0:
			v = passed("self.another")
		case j.rule.SelfApproval == nil:
			v = notChecked("self.unconfigured")
		case *j.rule.SelfApproval:
			v = passed("self.allowed")
		}
		j.report("self_approval", v, citing(steps...), "Who", approval.decider())
	}
}

// mayHaveAsked returns an earlier step of the approver's own, if the act has no
// proposal to say which step is the request and no rule allows them to approve it.
func (j *judge) mayHaveAsked(approval moment) *act.Step {
	if j.act.Has("proposal") || j.rule.SelfApproval == nil || *j.rule.SelfApproval {
		return nil
	}
	for i := 0; &j.act.Steps[i] != approval.Step; i++ {
		if step := &j.act.Steps[i]; step.Tree.TextAt("actor", "id") == approval.decider() && step.Tree.Get("decision") == nil && !isReview(&step.Stored) {
			return step
		}
	}
	return nil
}

// A request is a step in which somebody asked for the act.
type request struct {
	*act.Step
	by string
}

// requests counts whoever a program acted for, as well as the program.
func (j *judge) requests() (requests []request) {
	for i := range j.act.Steps {
		step := &j.act.Steps[i]
		// A later step that decides may only be repeating the proposal.
		if i > 0 && (step.Tree.Get("proposal") == nil || step.Tree.Get("decision") != nil) || isReview(&step.Stored) {
			continue
		}
		if id := step.Tree.TextAt("actor", "id"); isNamed(id) {
			requests = append(requests, request{step, id})
		}
		if id := step.Tree.TextAt("on_behalf_of", "id"); isNamed(id) && act.IsProgram(step.Tree.Get("actor")) {
			requests = append(requests, request{step, id})
		}
	}
	return requests
}
