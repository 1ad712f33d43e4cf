package console

import (
	"io"
	"maps"
	"net/url"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/words"
)

const pageSize = "50"

type searchPage struct {
	access.Exploration
	// HasRun is false before a term is given, or after a refusal.
	HasRun bool
	// NeedsName is for a caller who reads one person or subject at a time.
	NeedsName bool
	Entries   []*entry
	Event     *entry
	Chart     *barChart
	// Applied names the filters in force, and Export is where to send for their records.
	Applied []string
	Export  string
}

func (c *call) newSearchPage() *searchPage {
	applied := slices.Sorted(maps.Keys(with(c.params, "q", "", "as", "", "cursor", "", "since", "", "until", "")))
	return &searchPage{NeedsName: !c.session.May(access.Browse), Applied: applied}
}

func (c *call) searchForm() error { return c.show("search", c.newSearchPage()) }

func (c *call) search() (err error) {
	page := c.newSearchPage()
	if page.NeedsName && len(c.params) == 0 {
		return c.searchForm()
	}
	filters := with(c.params, "q", "", "as", "", "limit", pageSize)
	if err := search.CheckParameters(filters, slices.Concat(search.Filters, search.Paging)); err != nil {
		return err
	}
	if page.Exploration, err = c.session.Explore(c.ctx, c.params.Get("q"), c.params.Get("as"), filters); err != nil {
		return err
	}
	if page.Named != nil && len(page.Readings) == 0 {
		return c.goTo(c.sealer.linkTo("event", "event", c.params.Get("q")))
	}
	if page.Entries, err = readEntries(page.Events); err != nil {
		return err
	}
	if page.Named != nil {
		if page.Event, err = readEntry(*page.Named); err != nil {
			return err
		}
	}
	page.HasRun, page.Chart, page.Export = true, c.chart(page.Histogram, c.params), c.sealer.link("export", page.Filters)
	return c.show("search", page)
}

func (c *call) export() error {
	if err := search.CheckParameters(c.params, search.Filters); err != nil {
		return err
	}
	if c.typed("format") == "bundle" {
		return c.exportBundle(c.params)
	}
	separator := ""
	if c.typed("format") == "csv" && c.language.Language == words.Portuguese {
		separator = "semicolon" // What a spreadsheet expects where the comma is the decimal mark.
	}
	format, err := export.FindFormat(c.typed("format"), separator)
	if err != nil {
		return err
	}
	return c.session.Export(c.ctx, c.params, format, func(trilha.Window) io.Writer {
		return c.download(format.MediaType, "trilha-export."+format.Name)
	})
}

func (c *call) exportBundle(filters url.Values) error {
	return c.session.Bundle(c.ctx, access.BundleOrder{Filters: filters}, func(b *export.Bundle) error {
		return b.Write(c.ctx, c.download("application/zip", "trilha-bundle.zip"))
	})
}
