package statement

import (
	"slices"
	"strings"
)

// The facts that a reply may give beside its rows, by their folded paths.
const (
	pixStart     = "parametrosinicio"
	pixEnd       = "parametrosfim"
	pixPage      = "parametrospaginacaopaginaatual"
	pixPageCount = "parametrospaginacaoquantidadedepaginas"
	pixRowCount  = "parametrospaginacaoquantidadetotaldeitens"
	// hasMore stands for any of nextKeys.
	hasMore = "more"
)

// nextKeys are those by which other APIs say that there is a next page.
var nextKeys = []string{"hasmore", "hasnext", "hasnextpage", "next", "nextcursor", "nextpage", "nextpagetoken", "nextlink", "pagetoken"}

func noteFact(facts map[string]string, path, value string) {
	switch folded := fold(path); {
	case slices.Contains([]string{pixStart, pixEnd, pixPage, pixPageCount, pixRowCount}, folded):
		facts[folded] = value
	case slices.Contains(nextKeys, fold(path[strings.LastIndex(path, ".")+1:])) && !slices.Contains([]string{"", "null", "false", "0"}, value):
		facts[hasMore] = value
	}
}

// pages finds out whether replies are only some of those that one request has.
type pages struct {
	// byPeriod tells apart the requests whose replies are in one file.
	byPeriod map[[2]string]*request
	hasMore  bool
}

type request struct {
	seen        map[string]bool
	pages, rows int
}

func (p *pages) add(facts map[string]string) {
	p.hasMore = facts[hasMore] != ""
	if facts[pixPageCount] == "" && facts[pixRowCount] == "" {
		return
	}
	if p.byPeriod == nil {
		p.byPeriod = map[[2]string]*request{}
	}
	period := [2]string{facts[pixStart], facts[pixEnd]}
	if p.byPeriod[period] == nil {
		p.byPeriod[period] = &request{seen: map[string]bool{}}
	}
	r := p.byPeriod[period]
	r.seen[facts[pixPage]], r.pages, r.rows = true, max(r.pages, number(facts[pixPageCount])), max(r.rows, number(facts[pixRowCount]))
}

func (p *pages) check(rows int) error {
	const advice = "fetch every page, and put the replies one after another in one file"
	stated := 0
	for _, r := range p.byPeriod {
		if stated += r.rows; len(r.seen) < r.pages {
			return invalid("the statement is %d of the %d pages that its reply says there are; %s", len(r.seen), r.pages, advice)
		}
	}
	switch {
	case rows < stated && rows > 0:
		return invalid("the statement has %d of the %d rows that its reply says there are; %s", rows, stated, advice)
	case p.hasMore:
		return invalid("the statement's last reply says that there is a next page; %s", advice)
	}
	return nil
}
