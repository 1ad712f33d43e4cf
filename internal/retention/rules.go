package retention

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// Rules are all of a trail's. With none, nothing is ever removed.
type Rules struct {
	Retention []Rule      `json:"retention" required:"false"`
	Masking   []mask.Rule `json:"masking" required:"false"`
}

// A Rule says how long the records of some actions are kept.
type Rule struct {
	Action       string `json:"action" doc:"It may end in *. The most specific rule applies. Only a pattern that starts with trilha. covers Trilha's own records."`
	Keep         string `json:"keep" doc:"From when it was recorded: 90 days, 5 years, or 10 years from 1 January of the following year."`
	KeepPersonal string `json:"keep_personal,omitzero" doc:"A shorter life for its personal data. By default it lasts as long as the record."`
	LegalDuty    bool   `json:"legal_duty,omitzero" doc:"The law requires keeping its personal data, so an erasure waits until that expires."`
}

const maxRules = 200

type rule struct {
	Rule
	keep     period
	personal *period
}

// A ruleSet is Rules, ready to use.
type ruleSet struct {
	Rules
	// bySpecificity has exact actions first, then the longest patterns.
	bySpecificity []*rule
	masking       *mask.Rules
}

func compile(rules Rules) (*ruleSet, error) {
	if len(rules.Retention) > maxRules {
		return nil, refusal.New(refusal.TooLarge, "there are more than %d retention rules; end some actions with *", maxRules).At("/retention")
	}
	set := &ruleSet{Rules: rules}
	for i, given := range rules.Retention {
		r, field, err := compileRule(given)
		if err == nil && slices.ContainsFunc(set.bySpecificity, func(other *rule) bool { return other.Action == given.Action }) {
			field, err = "action", fmt.Errorf("is that of an earlier rule; keep one of them")
		}
		if err != nil {
			return nil, refusal.New(refusal.Invalid, "retention rule %d: %s %v", i+1, field, err).At(fmt.Sprintf("/retention/%d/%s", i, field))
		}
		set.bySpecificity = append(set.bySpecificity, r)
	}
	slices.SortFunc(set.bySpecificity, func(a, b *rule) int {
		return cmp.Or(cmp.Compare(strings.Count(a.Action, "*"), strings.Count(b.Action, "*")), cmp.Compare(len(b.Action), len(a.Action)))
	})
	var err error
	if set.masking, err = CompileMasking(rules.Masking); err != nil {
		return nil, err
	}
	return set, nil
}

// CompileMasking is mask.Compile, with a refusal for an error.
func CompileMasking(rules []mask.Rule) (*mask.Rules, error) {
	for i, r := range rules {
		// Rules are recorded for ever.
		if kind, found := mask.Unmistakable(strings.ReplaceAll(r.Path+" "+r.Key+" "+r.Pattern, `\`, "")); found {
			return nil, refusal.New(refusal.Invalid, "masking rule %d holds personal or secret data (%s); describe its shape instead", i+1, kind).At("/masking")
		}
	}
	compiled, err := mask.Compile(rules)
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%v", err).At("/masking")
	}
	return compiled, nil
}

func compileRule(given Rule) (r *rule, field string, err error) {
	r = &rule{Rule: given}
	if err := search.CheckPattern(given.Action); err != nil {
		return nil, "action", err
	}
	if r.keep, err = parsePeriod(given.Keep); err != nil {
		return nil, "keep", err
	}
	if given.KeepPersonal != "" {
		personal, err := parsePeriod(given.KeepPersonal)
		if err != nil {
			return nil, "keep_personal", err
		}
		if someDay := time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC); personal.end(someDay, time.UTC).After(r.keep.end(someDay, time.UTC)) {
			return nil, "keep_personal", fmt.Errorf("is longer than keep, but personal data goes with its record; lengthen keep")
		}
		r.personal = &personal
	}
	return r, "", nil
}

// find returns the rule for an action, or nil.
func (s *ruleSet) find(action string) *rule {
	for _, r := range s.bySpecificity {
		if search.MatchAction(r.Action, action) && record.IsSystem(r.Action) == record.IsSystem(action) {
			return r
		}
	}
	return nil
}

// shortestLife is no longer than anything that the rules cover lasts.
func (s *ruleSet) shortestLife() time.Duration {
	shortest := period{years: maxYears}.shortest()
	for _, r := range s.bySpecificity {
		shortest = min(shortest, r.keep.shortest(), cmp.Or(r.personal, &r.keep).shortest())
	}
	return shortest
}

func (s *ruleSet) policy(zone *time.Location) trail.Policy {
	return trail.Policy{Masking: s.masking, RetainUntil: func(action string, recordedAt time.Time) (time.Time, bool) {
		if r := s.find(action); r != nil {
			return r.keep.end(recordedAt, zone), true
		}
		return time.Time{}, false
	}}
}

// Rules returns the trail's.
func (k *Keeper) Rules(ctx context.Context) (rules Rules, err error) {
	err = k.withState(ctx, func(s *state) error {
		rules = s.rules.Rules
		return nil
	})
	return rules, err
}

// SetRules replaces them all. They apply to the records already there too, but
// cannot bring forward a sealed retain_until.
func (k *Keeper) SetRules(ctx context.Context, by trilha.Actor, rules Rules) error {
	if _, err := compile(rules); err != nil {
		return err
	}
	return k.change(ctx, func(ctx context.Context, _ *state) error {
		_, err := k.trail.Record(ctx, trail.Act{Action: rulesChanged, Actor: by, Metadata: rules, IsState: true})
		return err
	})
}
