package story

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/money"
)

// A sum has no sign, since a debit may be written either way. Either part may be unknown.
type sum struct {
	amount   *apd.Decimal
	currency string
}

func (s sum) differsFrom(other sum) bool {
	a, b := money.Currency(s.currency), money.Currency(other.currency)
	return s.amount.Cmp(other.amount) != 0 || a != "" && b != "" && a != b
}

// stated has the steps of an act that give an amount at a dotted path, in order.
type stated struct {
	path     string
	steps    []*act.Step
	subjects []string
}

func statedAt(a *act.Act, path string) stated {
	s := stated{path: path}
	for i := range a.Steps {
		if step := &a.Steps[i]; path != "" && !act.IsEmpty(act.Find(&step.Tree, strings.Split(path, "."))) {
			s.steps, s.subjects = append(s.steps, step), append(s.subjects, step.Tree.TextAt("subject", "id"))
		}
	}
	return s
}

// last returns the step that states the amount for another, as of the first of upTo
// at which there is one, or nil. A flow may hold a batch, so the same subject wins.
func (s stated) last(of *act.Step, upTo ...*act.Step) *act.Step {
	subject := of.Tree.TextAt("subject", "id")
	for _, until := range upTo {
		if slices.Contains(s.steps, until) {
			return until
		}
		count := sort.Search(len(s.steps), func(i int) bool { return s.steps[i].Time().After(until.Time()) })
		for i := count - 1; i >= 0 && isNamed(subject); i-- {
			if s.subjects[i] == subject {
				return s.steps[i]
			}
		}
		if count > 0 {
			return s.steps[count-1]
		}
	}
	return nil
}

// read takes the currency from the amount's own text, from a member named currency
// beside it, or from a name such as amount_brl.
func (s stated) read(step *act.Step) (said sum, err error) {
	if step == nil {
		return said, nil
	}
	path := strings.Split(s.path, ".")
	n, name := act.Find(&step.Tree, path), path[len(path)-1]
	if said.amount, err = readAmount(n); err != nil {
		return sum{}, err
	}
	said.currency = cmp.Or(money.Currency(n.Text), money.Currency(act.Find(&step.Tree, path[:len(path)-1]).TextAt("currency")))
	// Not any code, since some are words too: amount_all.
	if suffix := strings.ToUpper(name[strings.LastIndex(name, "_")+1:]); said.currency == "" && slices.Contains([]string{"BRL", "USD", "EUR", "GBP"}, suffix) {
		said.currency = suffix
	}
	return said, nil
}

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
