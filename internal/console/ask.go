package console

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// maxLinkBytes leaves room under the 8 KB that proxies commonly allow.
const maxLinkBytes = 2500

// ask turns a form into a sealed link to the page that answers it, so that what
// was typed is in no URL. A field left as it was displayed keeps its value.
func (c *call) ask() error {
	page := c.typed("page")
	if to := c.routes[page]; to.method != http.MethodGet || to.needs == nil {
		return errNoPage
	}
	params, before := with(c.params, "cursor", ""), c.displayed(c.params)
	for name := range c.r.PostForm {
		value := c.typed(name)
		switch {
		case name == "page" || value == before.Get(name):
		case name == "from":
			params = with(params, "since", value)
		case name == "to":
			params = with(params, "until", addDays(value, 1))
		case name == "month":
			params = with(params, "since", value, "until", nextMonth(value))
		case name == "q":
			params = with(params, name, value, "as", "")
		default:
			params = with(params, name, value)
		}
	}
	if len(params.Encode()) > maxLinkBytes {
		return refusal.New(refusal.TooLarge, "the form is too large; shorten it")
	}
	return c.goTo(c.sealer.link(page, params))
}

// displayed returns params as a form shows them. Personal data is masked, since
// a link may be another person's. A period of whole days includes its last.
func (c *call) displayed(params url.Values) url.Values {
	form := url.Values{}
	for name := range params {
		value := params.Get(name)
		if !slices.Contains([]string{"since", "until", "over", "cursor"}, name) {
			value = c.session.Masked(c.ctx, name, value)
		}
		form.Set(name, value)
	}
	for field, day := range map[string]string{"from": params.Get("since"), "to": addDays(params.Get("until"), -1)} {
		if _, err := time.Parse(time.DateOnly, day); err == nil {
			form.Set(field, day)
		}
	}
	return form
}

// addDays leaves what is not a date as it is, for the search to refuse.
func addDays(date string, days int) string {
	if day, err := time.Parse(time.DateOnly, date); err == nil {
		return day.AddDate(0, 0, days).Format(time.DateOnly)
	}
	return date
}

func nextMonth(date string) string {
	if day, err := time.Parse(time.DateOnly, date); err == nil {
		return day.AddDate(0, 1, 0).Format(time.DateOnly)
	}
	return date
}
