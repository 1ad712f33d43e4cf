package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha"
)

const holdersPerPage = 50

type authorityPage struct {
	trilha.Authority
	// Rows are one page of the holders, and Next is where the next starts, or 0.
	Rows []holderRow
	Next int
	// Asked is where the window is on the scale.
	Asked stretch
	Ticks []tick
}

type holderRow struct {
	ID    string
	Lanes []lane
}

type lane struct {
	trilha.Period
	Span stretch
}

type stretch struct{ X, Width percent }

func (c *call) authority() error {
	answer, err := c.session.Authority(c.ctx, with(c.params, "skip", ""))
	if err != nil {
		return err
	}
	page := authorityPage{Authority: answer}
	skip, _ := strconv.ParseUint(c.params.Get("skip"), 10, 31)
	holders := answer.Holders[min(int(skip), len(answer.Holders)):]
	if len(holders) > holdersPerPage {
		holders, page.Next = holders[:holdersPerPage], int(skip)+holdersPerPage
	}
	s := scaleFor(answer)
	for _, holder := range holders {
		row := holderRow{ID: holder.ID}
		for _, period := range holder.Periods {
			row.Lanes = append(row.Lanes, lane{period, s.stretch(period.From, period.Until)})
		}
		page.Rows = append(page.Rows, row)
	}
	if w := answer.Window; !w.Since.IsZero() || !w.Until.IsZero() {
		page.Asked = s.stretch(w.Since, w.Until)
	}
	for _, x := range []percent{0.125, 0.375, 0.625, 0.875} {
		page.Ticks = append(page.Ticks, tick{x, c.language.Day(time.Unix(s.first+int64(float64(x)*float64(s.last-s.first)), 0))})
	}
	return c.show("authority", page)
}

// A scale is the Unix seconds at the two ends of a chart.
type scale struct{ first, last int64 }

// scaleFor puts a window in the middle. Without one it runs from the first grant to a little after now.
func scaleFor(answer trilha.Authority) scale {
	since, until := answer.Window.Since, answer.Window.Until
	if !since.IsZero() && !until.IsZero() {
		margin := max(until.Unix()-since.Unix(), 1) / 2
		return scale{since.Unix() - margin, until.Unix() + margin + 1}
	}
	end := cmp.Or(until, time.Now())
	s := scale{cmp.Or(since, end).Unix(), end.Unix()}
	for _, holder := range answer.Holders {
		for _, period := range holder.Periods {
			s = scale{min(s.first, period.From.Unix()), max(s.last, period.From.Unix())}
		}
	}
	margin := max(s.last-s.first, 24*60*60) / 20
	return scale{s.first - margin, s.last + margin}
}

// stretch takes a zero until for no end. Even a moment gets some width.
func (s scale) stretch(from, until time.Time) stretch {
	place := func(t time.Time) percent { return min(max(percent(t.Unix()-s.first)/percent(s.last-s.first), 0), 1) }
	end := percent(1)
	if !until.IsZero() {
		end = place(until)
	}
	return stretch{place(from), max(end-place(from), 0.004)}
}
