package console

import (
	"cmp"
	"net/url"
	"time"

	"github.com/trilha-audit/trilha/internal/agents"
	"github.com/trilha-audit/trilha/internal/search"
)

const (
	maxGroups = 25
	maxDays   = 400
)

type agentsPage struct {
	agents.Report
	Chart      *barChart
	Tables     []usageTable
	IsRevealed bool
}

// A usageTable has the first groups of a breakdown, and says how many More there are.
type usageTable struct {
	By   string
	Rows []usageRow
	More int
}

type usageRow struct {
	agents.Group
	Label, Link string
	// Share is of all the bytes billed.
	Share percent
}

func (c *call) agentFilters() (url.Values, error) {
	filters := with(c.params, "since", cmp.Or(c.params.Get("since"), "30d"))
	return filters, search.CheckParameters(filters, agents.Parameters)
}

func (c *call) agents() error {
	return c.showAgents(false, func(filters url.Values) (agents.Report, error) { return c.session.Agents(c.ctx, filters) })
}

func (c *call) revealAgents() error {
	return c.showAgents(true, func(filters url.Values) (agents.Report, error) {
		return c.session.AgentsWithNames(c.ctx, filters, c.typed("reason"))
	})
}

func (c *call) showAgents(isRevealed bool, ask func(url.Values) (agents.Report, error)) error {
	filters, err := c.agentFilters()
	if err != nil {
		return err
	}
	report, err := ask(filters)
	if err != nil {
		return err
	}
	page, calls := agentsPage{Report: report, IsRevealed: isRevealed}, with(filters, "action", "mcp.*")
	for _, b := range report.Breakdowns {
		if b.By[0] == "day" {
			page.Chart = c.chart(c.byDay(b.Groups), calls)
			continue
		}
		table := usageTable{By: b.By[0], More: max(len(b.Groups)-maxGroups, 0)}
		filter := map[string]string{"person": "actor", "agent": "agent", "tool": "subject"}[table.By]
		for _, g := range b.Groups[:len(b.Groups)-table.More] {
			row := usageRow{Group: g, Label: g.Value(table.By), Link: c.sealer.link("search", with(calls, filter, g.Value(table.By)))}
			if billed, all := g.BytesBilled.Sum, report.Total.BytesBilled.Sum; billed != nil && all != nil && *all > 0 {
				row.Share = percent(*billed) / percent(*all)
			}
			table.Rows = append(table.Rows, row)
		}
		page.Tables = append(page.Tables, table)
	}
	return c.show("agents", page)
}

// byDay fills in the days that had no call. It returns nil if there are too many to draw.
func (c *call) byDay(groups []agents.Group) *search.Histogram {
	if len(groups) == 0 {
		return nil
	}
	h, calls := &search.Histogram{Unit: "day"}, map[string]int64{}
	first, last := groups[0].Day, groups[0].Day
	for _, g := range groups {
		calls[g.Day], first, last = g.Calls, min(first, g.Day), max(last, g.Day)
	}
	for day := first; day <= last; day = addDays(day, 1) {
		since, sinceErr := search.ParseTime(day, time.Now().In(c.Zone))
		until, untilErr := search.ParseTime(addDays(day, 1), since)
		if sinceErr != nil || untilErr != nil || len(h.Bars) == maxDays {
			return nil
		}
		h.Total, h.Bars = h.Total+calls[day], append(h.Bars, search.Bar{Since: since, Until: until, Count: calls[day]})
	}
	return h
}
