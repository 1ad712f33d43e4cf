package search

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
)

// A Comparison is one where filter.
type Comparison struct{ Path, Operator, Value string }

// outcomes has, for each operator, the orders of two values that satisfy it.
var outcomes = map[string][]int{"=": {0}, "==": {0}, "!=": {-1, 1}, ">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}}

// ParseComparison takes text apart, and refuses a path that no record can have.
func ParseComparison(text string) (Comparison, error) {
	var c Comparison
	if at := strings.IndexAny(text, "=!<>"); at >= 0 {
		rest := strings.TrimLeft(text[at:], "=!<>")
		c = Comparison{strings.TrimSpace(text[:at]), text[at : len(text)-len(rest)], strings.TrimSpace(rest)}
	}
	if outcomes[c.Operator] == nil || c.Path == "" || c.Value == "" {
		return c, invalid("where", "must be a field, one of = != > >= < <=, and a value, as in proposal.amount_brl>=2000")
	}
	for _, quote := range []string{`"`, "'"} {
		if len(c.Value) >= 2 && strings.HasPrefix(c.Value, quote) && strings.HasSuffix(c.Value, quote) {
			c.Value = c.Value[1 : len(c.Value)-1]
		}
	}
	path := strings.Split(c.Path, ".")
	switch {
	case len(path) > jsontree.MaxDepth || !event.HasPath(path...) && !slices.Contains(event.ServerFields, c.Path):
		return c, invalid("where", "names %s, which is not a field of an event; give its whole path, as in proposal.amount_brl", event.Printable(c.Path))
	case c.isOrder() && parseDecimal(c.Value) == nil:
		return c, invalid("where", "can use %s only with a number, written with a point and no thousands separator, as in 2300.50", c.Operator)
	}
	return c, nil
}

func (c Comparison) isOrder() bool { return strings.ContainsAny(c.Operator, "<>") }

// Masked returns what a record would hold where an event had c's value.
func (c Comparison) Masked(rules *mask.Rules, pseudonyms mask.Pseudonyms) string {
	path := strings.Split(c.Path, ".")
	tree := jsontree.NewString(c.Value)
	for _, key := range slices.Backward(path) {
		tree.Key = key
		tree = jsontree.Node{Kind: jsontree.Object, Items: []jsontree.Node{tree}}
	}
	rules.Event(&tree, pseudonyms)
	for len(tree.Items) > 0 {
		tree = tree.Items[0]
	}
	return tree.Text
}

func (q *Query) addWhere(text string) error {
	c, err := ParseComparison(text)
	if err != nil {
		return err
	}
	masked := c.Masked(q.trail.Masking(), q.pseudonyms)
	if masked != c.Value && slices.Contains([]string{"", "[vault]", "[personal]", "[secret]"}, masked) {
		return invalid("where", "names %s, whose values are not kept in the log; search by person or by another field", event.Printable(c.Path))
	}
	number, spellings := parseDecimal(c.Value), append(q.trail.Masking().Spellings(c.Value, q.pseudonyms), masked)
	holds := func(n *jsontree.Node) bool {
		// The ids 0123 and 12e3 are not 123 and 12000.
		isNumeric := c.isOrder() || isPlain(c.Value) && (n.Kind == jsontree.Number || isPlain(n.Text))
		if stored := parseDecimal(n.Text); isNumeric && number != nil && stored != nil {
			return slices.Contains(outcomes[c.Operator], stored.Cmp(number))
		}
		return !c.isOrder() && slices.Contains(spellings, n.Text) == (c.Operator != "!=")
	}
	q.tests = append(q.tests, func(tree *jsontree.Node) bool { return anyValue(tree, c.Path, holds) })
	return nil
}

// anyValue looks through lists, unless the path gives a position, and finds
// keys that have dots in them.
func anyValue(n *jsontree.Node, path string, holds func(*jsontree.Node) bool) bool {
	switch n.Kind {
	case jsontree.Null:
		return false
	case jsontree.Array:
		step, rest, _ := strings.Cut(path, ".")
		if i, err := strconv.Atoi(step); err == nil {
			return i >= 0 && i < len(n.Items) && anyValue(&n.Items[i], rest, holds)
		}
		return slices.ContainsFunc(n.Items, func(item jsontree.Node) bool { return anyValue(&item, path, holds) })
	case jsontree.Object:
		for i := range n.Items {
			rest, ok := strings.CutPrefix(path, n.Items[i].Key)
			if ok && path != "" && (rest == "" || rest[0] == '.') && anyValue(&n.Items[i], strings.TrimPrefix(rest, "."), holds) {
				return true
			}
		}
		return false
	default:
		return path == "" && holds(n)
	}
}

var isPlain = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`).MatchString

// maxDecimalBytes keeps a long run of digits from costing quadratic time.
const maxDecimalBytes = 1000

func parseDecimal(text string) *apd.Decimal {
	if len(text) > maxDecimalBytes {
		return nil
	}
	number, _, err := apd.NewFromString(text)
	if err != nil || number.Form != apd.Finite {
		return nil
	}
	return number
}
