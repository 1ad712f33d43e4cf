package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/event"
)

// Acts say what each action needs, in all trails or in one.
type Acts struct{ Rules act.Rules }

func (a *Acts) keys() map[string]setter {
	return map[string]setter{"actions": func(key string, value *yaml.Node) error {
		return eachMember(key, value, a.addRule)
	}}
}

func (a *Acts) addRule(key string, action, value *yaml.Node) error {
	rule := act.Rule{Action: action.Value}
	if err := checkPattern(rule.Action); err != nil {
		return errorAt(action, key, err)
	}
	err := section(map[string]setter{
		"requires":        evidence(&rule.Requires),
		"permission":      text(&rule.Permission),
		"proposed_amount": amountPath(&rule.ProposedAmount),
		"shown_amount":    amountPath(&rule.ShownAmount),
		"self_approval": func(key string, value *yaml.Node) error {
			rule.SelfApproval = new(false)
			return boolean(rule.SelfApproval)(key, value)
		},
	})(key, value)
	a.Rules = append(a.Rules, rule)
	return err
}

func evidence(target *[]string) setter {
	return func(key string, value *yaml.Node) error {
		if value.Load(target) != nil {
			return errorAt(value, key, errors.New("expected a list, such as [policy_version, proposal.amount_brl]"))
		}
		if i := slices.IndexFunc(*target, func(name string) bool { return act.PathOf(name) == nil }); i >= 0 {
			return errorAt(value, key, fmt.Errorf("%q %w", (*target)[i], act.ErrNotEvidence))
		}
		return nil
	}
}

func amountPath(target *string) setter {
	return scalar(func(path string) error {
		if *target = path; !event.HasPath(strings.Split(path, ".")...) || act.PathOf(path) == nil {
			return fmt.Errorf("%q is not a field of an event; give its whole path, as in proposal.amount_brl or shown_to_human.amount", path)
		}
		return nil
	})
}

// ActionsOf returns what each of a trail's actions needs. The trail's own rules come first, and so win.
func (c Config) ActionsOf(trail string) act.Rules {
	return slices.Concat(c.Trails[trail].Acts.Rules, c.Acts.Rules)
}
