package api_test

var agentRows = map[string]row{
	"GET /v1/agents":         {roles: "engineer auditor compliance", target: "/v1/agents?since=2026-01&group_by=person,day&group_by=tool"},
	"POST /v1/agents/reveal": {roles: "compliance", body: `{"reason":"case 12"}`},
	"POST /v1/traces":        {roles: "writer agent-user", body: `{"resourceSpans":[]}`, mediaType: "application/json"},
}
