package act

import (
	"errors"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// ErrNotEvidence reads as the rest of a sentence about a name that PathOf does not know.
var ErrNotEvidence = errors.New("is not a field of an event; write one such as shown_to_human, external_id or proposal.amount_brl")

// PathOf returns where a named piece of evidence is, or nil if no event can
// have it. A name is a dotted path, or a field of execution, such as external_id.
func PathOf(name string) []string {
	path := strings.Split(name, ".")
	switch {
	case slices.Contains(path, ""):
		return nil
	case slices.Contains([]string{"actor", "on_behalf_of", "reviewer", "subject"}, name):
		return []string{name, "id"} // A party or subject without its id names nobody.
	case event.HasPath(path...):
		return path
	case event.HasPath("execution", name):
		return []string{"execution", name}
	}
	return nil
}

// IsEmpty reports whether a value says nothing: it is absent, null or blank, or
// a list or object of such values.
func IsEmpty(n *jsontree.Node) bool {
	return n == nil || strings.TrimSpace(n.Text) == "" && !slices.ContainsFunc(n.Items, func(item jsontree.Node) bool { return !IsEmpty(&item) })
}

// Has reports whether some step has a named piece of evidence. What is in the
// vault counts, but nothing inside it can be named.
func (a *Act) Has(name string) bool {
	path := PathOf(name)
	return path != nil && slices.ContainsFunc(a.Steps, func(s Step) bool { return !IsEmpty(Find(&s.Tree, path)) })
}

// Find returns the value at path. In a list, a number is a position, and any
// other key finds the first element that has it.
func Find(n *jsontree.Node, path []string) *jsontree.Node {
	if n == nil || len(path) == 0 {
		return n
	}
	if n.Kind != jsontree.Array {
		return Find(n.Get(path[0]), path[1:])
	}
	if element := n.At("/" + path[0]); element != nil {
		return Find(element, path[1:])
	}
	for i := range n.Items {
		if found := Find(&n.Items[i], path); !IsEmpty(found) {
			return found
		}
	}
	return nil
}

// Needs names the evidence that the act ought to have, by what it says of itself
// and by rules.
func (a *Act) Needs(rules Rules) (names []string) {
	if slices.ContainsFunc(a.Steps, func(s Step) bool { return s.Tree.TextAt("decision") == "approved" }) {
		if names = append(names, "reviewer"); !a.Has("context") {
			names = append(names, "shown_to_human")
		}
	}
	if a.Has("model") {
		names = append(names, "prompt_version")
	}
	o, rule := a.Outcome(), rules.For(a)
	if o.Ran() && rule.Permission != "" {
		names = append(names, "decision")
	}
	if o.Ran() && o.Amount != "" {
		names = append(names, "external_id")
	}
	for _, name := range rule.Requires {
		if !slices.ContainsFunc(names, func(other string) bool { return slices.Equal(PathOf(other), PathOf(name)) }) {
			names = append(names, name)
		}
	}
	return names
}

// Missing returns those of Needs that no step has.
func (a *Act) Missing(rules Rules) []string { return slices.DeleteFunc(a.Needs(rules), a.Has) }
