package act

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/search"
)

// A Rule says what the acts of some actions need. What it leaves out is not checked.
type Rule struct {
	// Action may end in *.
	Action string
	// Requires names evidence, as PathOf reads it.
	Requires []string
	// Permission is what whoever approves must hold.
	Permission string
	// ProposedAmount and ShownAmount are dotted paths.
	ProposedAmount, ShownAmount string
	// SelfApproval says whether whoever asked may approve.
	SelfApproval *bool
}

// Rules are a trail's. Of two for the same Action, the first wins.
type Rules []Rule

// For merges the rules that match an action of any of a's steps. Requirements add
// up. For the rest an exact action wins over a pattern, and a longer pattern over
// a shorter.
func (rules Rules) For(a *Act) (merged Rule) {
	var matching Rules
	for _, rule := range rules {
		if slices.ContainsFunc(a.Steps, func(s Step) bool { return search.MatchAction(rule.Action, s.Action()) }) {
			matching = append(matching, rule)
		}
	}
	slices.SortStableFunc(matching, func(a, b Rule) int { return cmp.Compare(a.breadth(), b.breadth()) })
	for _, rule := range matching {
		merged.Requires = append(merged.Requires, rule.Requires...)
		merged.Permission, merged.SelfApproval = cmp.Or(merged.Permission, rule.Permission), cmp.Or(merged.SelfApproval, rule.SelfApproval)
		merged.ProposedAmount, merged.ShownAmount = cmp.Or(merged.ProposedAmount, rule.ProposedAmount), cmp.Or(merged.ShownAmount, rule.ShownAmount)
	}
	return merged
}

func (r Rule) breadth() float64 {
	if strings.HasSuffix(r.Action, "*") {
		return 1 / float64(len(r.Action))
	}
	return 0
}
