package api

import (
	"net/http"
	"strconv"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/search"
)

// ResolveRequest is the body of POST /v1/findings/resolve.
type ResolveRequest struct {
	IDs  []string `json:"ids" doc:"Up to 1,000 open findings."`
	Note string   `json:"note" doc:"Why they can be closed. It is recorded."`
}

// ResolveAnswer answers POST /v1/findings/resolve.
type ResolveAnswer struct {
	Findings []findings.Finding `json:"findings"`
}

var findingFilters = []search.Filter{
	{Name: "status", Help: "open (the default), settled, resolved or all."},
	{Name: "kind", Help: "One of " + findings.Join(findings.Kinds) + ".", Repeatable: true},
	{Name: "action", Help: "It may end in *."},
	{Name: "limit", Help: "100 by default, and at most 1,000."},
	{Name: "cursor", Help: "The next_cursor of the page before."},
}

func findingRoutes() []route {
	return []route{
		{
			method: http.MethodGet, path: "/v1/findings", id: "listFindings", summary: "List what the checks have found",
			needs: &access.ReadFindings, params: findingFilters, gives: findings.Listing{}, handle: (*call).listFindings,
		},
		{
			method: http.MethodPost, path: "/v1/findings", id: "reportFindings", summary: "Report what the relay has met in a database",
			needs: &access.ReportFindings, takes: trilha.FindingsReport{}, gives: trilha.FindingsOutcome{}, handle: (*call).reportFindings,
		},
		{
			method: http.MethodPost, path: "/v1/findings/resolve", id: "resolveFindings", summary: "Close findings with a note, all or none",
			needs: &access.ResolveFindings, takes: ResolveRequest{}, gives: ResolveAnswer{},
			handle: withJSON(func(c *call, req ResolveRequest) error {
				resolved, err := c.session.ResolveFindings(c.r.Context(), req.IDs, req.Note)
				return c.answer(ResolveAnswer{resolved}, err)
			}),
		},
		{
			method: http.MethodPost, path: "/v1/checks", id: "runChecks", summary: "Run the checks that are due, without waiting for their next turn",
			needs: &access.RunChecks, gives: access.Health{},
			handle: func(c *call) error { return c.answer(c.session.RunChecks(c.r.Context())) },
		},
		{
			method: http.MethodGet, path: "/metrics", id: "metrics", summary: "Read the trail's metrics, for Prometheus",
			needs: &access.ReadMetrics, gives: mediaTypes{"text/plain"}, handle: (*call).metrics,
		},
	}
}

func (c *call) listFindings() error {
	filter := findings.Filter{Status: findings.Status(c.params.Get("status")), Action: c.params.Get("action"), Cursor: c.params.Get("cursor")}
	for _, kind := range c.params["kind"] {
		filter.Kinds = append(filter.Kinds, findings.Kind(kind))
	}
	if c.params.Has("limit") {
		if filter.Limit, _ = strconv.Atoi(c.params.Get("limit")); filter.Limit == 0 {
			filter.Limit = -1 // Which is refused, with the range that is allowed.
		}
	}
	return c.answer(c.session.Findings(c.r.Context(), filter))
}

func (c *call) reportFindings() error {
	report, err := readJSONUpTo[trilha.FindingsReport](c, trilha.MaxEventBytes)
	if err != nil {
		return err
	}
	return c.answer(c.session.ReportFindings(c.r.Context(), report))
}
