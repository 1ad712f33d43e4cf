package console

import (
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/proof"
)

// An overviewPage has nil for each part that the caller may not see.
type overviewPage struct {
	Activity  *search.Histogram
	Chart     *barChart
	Integrity *access.Integrity
	Findings  *findings.Listing
	// Months are those that a question of authority offers, latest first.
	Months []time.Time
}

const (
	activityDays = 90
	monthsToAsk  = 36
)

func (c *call) overview() (err error) {
	var page overviewPage
	now := time.Now().In(c.Zone)
	if c.session.May(access.Browse) {
		if page.Activity, err = c.session.Activity(c.ctx, now.AddDate(0, 0, 1-activityDays).Format(time.DateOnly), now.AddDate(0, 0, 1).Format(time.DateOnly)); err != nil {
			return err
		}
		page.Chart = c.chart(page.Activity, nil)
	}
	if c.session.May(access.ReadCheckpoint) {
		integrity, err := c.session.Integrity(c.ctx)
		if err != nil {
			return err
		}
		page.Integrity = &integrity
	}
	if c.session.May(access.ReadFindings) {
		open, err := c.session.Findings(c.ctx, findings.Filter{Limit: 3})
		if err != nil {
			return err
		}
		page.Findings = &open
	}
	for back := range monthsToAsk {
		page.Months = append(page.Months, time.Date(now.Year(), now.Month()-time.Month(back), 15, 0, 0, 0, 0, c.Zone))
	}
	return c.show("overview", page)
}

func (c *call) verify() error {
	report, err := c.session.Verify(c.ctx, proof.Options{})
	if err != nil {
		return err
	}
	return c.show("verified", report)
}

func (c *call) checkpoint() error {
	signed, err := c.session.Checkpoint(c.ctx)
	if err == nil {
		_, err = c.download("text/plain; charset=utf-8", "trilha.checkpoint").Write(signed)
	}
	return err
}
