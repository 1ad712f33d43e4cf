package api

import (
	"net/http"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/agents"
	"github.com/trilha-audit/trilha/internal/otlp"
)

// AgentsReport answers both routes of /v1/agents.
type AgentsReport agents.Report

func agentRoutes() []route {
	return []route{
		{
			method: http.MethodGet, path: "/v1/agents", id: "agents", summary: "Add up agents' tool calls, errors, rows and cost",
			needs: &access.ReadAgents, params: agents.Parameters, gives: AgentsReport{}, handle: (*call).agents,
		},
		{
			method: http.MethodPost, path: "/v1/agents/reveal", id: "agentsWithNames", summary: "Add up agents' tool calls, with people's names",
			needs: &access.Reveal, params: agents.Parameters, takes: RevealRequest{}, gives: AgentsReport{}, handle: withJSON((*call).agentsWithNames),
		},
		{
			method: http.MethodPost, path: "/v1/traces", id: "traces", summary: "Record the acts among OpenTelemetry spans: OTLP/HTTP, in protobuf or JSON",
			needs: &access.Append, takes: TraceExport{}, gives: otlp.Response{}, handle: (*call).traces,
		},
	}
}

func (c *call) agents() error { return c.answer(c.session.Agents(c.r.Context(), c.params)) }

func (c *call) agentsWithNames(req RevealRequest) error {
	return c.answer(c.session.AgentsWithNames(c.r.Context(), c.params, req.Reason))
}
