package authority

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/money"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
)

// Parameters are those of a question. Each narrows it.
var Parameters = []search.Filter{
	{Name: "permission", Help: "One of grant.permissions."},
	{Name: "role", Help: "grant.role."},
	{Name: "over", Help: "A limit above this amount, such as 10000 or R$ 10.000,00, or no limit."},
	{Name: "currency", Help: "A limit in this currency, or in none that is stated."},
	{Name: "holder", Help: "The id of one holder."},
	{Name: "since", Help: "Held at some time at or after this: RFC 3339, a date, a month, or an age such as 90d."},
	{Name: "until", Help: "Held at some time before this. For March, give since=2026-03 and until=2026-04."},
}

// A Question selects periods.
type Question struct {
	Permission, Role, Currency string
	// Holder has the spellings of one id, or is nil.
	Holder []string
	Over   *apd.Decimal
	Window trilha.Window
}

// NewQuestion reads params, which search.CheckParameters has accepted, but for
// the holder and the times.
func NewQuestion(params url.Values, window trilha.Window) (Question, error) {
	q := Question{Permission: params.Get("permission"), Role: params.Get("role"), Currency: params.Get("currency"), Window: window}
	if !window.Until.IsZero() && !window.Since.Before(window.Until) {
		return q, refusal.New(refusal.Malformed, "until is not after since, and is not included; give the day or month after the last one that you want").At("until")
	}
	if over := strings.TrimSpace(params.Get("over")); over != "" {
		var err error
		if q.Over, err = money.Parse(over); err != nil || q.Over.Negative {
			return q, refusal.New(refusal.Malformed, "over must be a number that cannot be read as having a thousands separator, as in 10000 or 10000.50").At("over")
		}
		q.Currency = cmp.Or(q.Currency, money.Currency(over))
	}
	return q, nil
}

// Ask returns the holders that have a period that q selects, with those periods.
func (h Holders) Ask(q Question) trilha.Authority {
	answer := trilha.Authority{Window: q.Window}
	for _, holder := range h {
		if q.Holder != nil && !slices.Contains(q.Holder, holder.ID) {
			continue
		}
		if holder.Periods = slices.DeleteFunc(slices.Clone(holder.Periods), q.passesOver); len(holder.Periods) > 0 {
			answer.Holders = append(answer.Holders, holder)
		}
	}
	return answer
}

func (q Question) passesOver(p trilha.Period) bool {
	return q.Permission != "" && p.Permission != q.Permission ||
		q.Role != "" && p.Role != q.Role ||
		!SameCurrency(p.Currency, q.Currency) ||
		!q.Window.Until.IsZero() && !p.From.Before(q.Window.Until) ||
		!p.Until.IsZero() && !p.Until.After(q.Window.Since) ||
		q.Over != nil && CompareLimit(p, q.Over) <= 0
}

// SameCurrency takes one that is not stated for any.
func SameCurrency(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }

// CompareLimit compares p's limit with amount. No limit is above every amount.
func CompareLimit(p trilha.Period, amount *apd.Decimal) int {
	limit, _, err := apd.NewFromString(p.Limit)
	if err != nil { // A recorded limit is a decimal, so it is absent.
		return 1
	}
	return limit.Cmp(amount)
}
