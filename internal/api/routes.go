package api

import (
	"net/http"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/search"
)

// A route is served, and described in the OpenAPI document, from these facts.
type route struct {
	method, path string
	id, summary  string
	// needs is nil for a route that answers without credentials.
	needs  *access.Permission
	params []search.Filter
	// takes and gives are a value of the JSON body's type, or a list of media types.
	takes, gives any
	handle       func(*call) error
}

type mediaTypes []string

const openAPIPath = "/openapi.json"

var exportParams = []search.Filter{
	{Name: "format", Help: "csv or jsonl."},
	{Name: "separator", Help: "For csv: comma (the default), semicolon or tab."},
}

func routes() []route {
	return slices.Concat(privacyRoutes(), keyRoutes(), backupRoutes(), storyRoutes(), findingRoutes(), reconcileRoutes(), agentRoutes(), anchorRoutes(), []route{
		{
			method: http.MethodPost, path: "/v1/events", id: "record", summary: "Record one event or several, all or none",
			needs: &access.Append, takes: trilha.Event{}, gives: trilha.Receipts{}, handle: (*call).record,
		},
		{
			method: http.MethodGet, path: "/v1/events", id: "search", summary: "Find events",
			needs: &access.Read, params: slices.Concat(search.Filters, search.Paging), gives: trilha.Page{}, handle: (*call).search,
		},
		{
			method: http.MethodGet, path: "/v1/events/{event_id}", id: "show", summary: "Read one event",
			needs: &access.Read, gives: trilha.Entry{}, handle: (*call).show,
		},
		{
			method: http.MethodPost, path: "/v1/events/{event_id}/reveal", id: "reveal", summary: "Read one event with its personal data",
			needs: &access.Reveal, takes: RevealRequest{}, gives: trilha.Revealed{}, handle: withJSON((*call).reveal),
		},
		{
			method: http.MethodGet, path: "/v1/export", id: "export", summary: "Stream every matching record",
			needs: &access.Export, params: slices.Concat(exportParams, search.Filters), gives: mediaTypes{"text/csv", jsonLinesType}, handle: (*call).export,
		},
		{
			method: http.MethodPost, path: "/v1/bundle", id: "bundle", summary: "Stream a bundle: the whole log, or with filters a selection",
			needs: &access.Export, params: search.Filters, takes: BundleRequest{}, gives: mediaTypes{zipType}, handle: withJSON((*call).bundle),
		},
		{
			method: http.MethodPost, path: "/v1/verify", id: "verify", summary: "Check the log, the index and the vault",
			needs: &access.Verify, takes: VerifyRequest{}, gives: Verification{}, handle: withJSON((*call).verify),
		},
		{
			method: http.MethodGet, path: "/v1/checkpoint", id: "checkpoint", summary: "Read the latest signed checkpoint",
			needs: &access.ReadCheckpoint, gives: mediaTypes{"text/plain"}, handle: (*call).checkpoint,
		},
		{
			method: http.MethodGet, path: "/v1/whoami", id: "whoami", summary: "Describe the token in use",
			needs: &access.Identify, gives: Identity{}, handle: (*call).whoami,
		},
		{
			method: http.MethodPost, path: "/v1/tokens", id: "createToken", summary: "Create a token",
			needs: &access.ManageTokens, takes: TokenRequest{}, gives: NewToken{}, handle: withJSON((*call).createToken),
		},
		{
			method: http.MethodGet, path: "/v1/tokens", id: "listTokens", summary: "List the trail's tokens",
			needs: &access.ManageTokens, gives: TokenList{}, handle: (*call).listTokens,
		},
		{
			method: http.MethodDelete, path: "/v1/tokens/{name}", id: "revokeToken", summary: "Revoke a token",
			needs: &access.ManageTokens, gives: TokenInfo{}, handle: (*call).revokeToken,
		},
		{
			method: http.MethodPost, path: "/v1/trails", id: "createTrail", summary: "Create a trail, as an admin of main",
			needs: &access.ManageTrails, takes: TrailRequest{}, gives: NewTrail{}, handle: withJSON((*call).createTrail),
		},
		{
			method: http.MethodGet, path: "/v1/trails", id: "listTrails", summary: "List the trails, as an admin of main",
			needs: &access.ManageTrails, gives: TrailList{}, handle: (*call).listTrails,
		},
		{method: http.MethodGet, path: "/healthz", id: "health", summary: "Check that the process answers", gives: mediaTypes{"text/plain"}, handle: (*call).health},
		{method: http.MethodGet, path: "/readyz", id: "ready", summary: "Check that events can be recorded", gives: mediaTypes{"text/plain"}, handle: (*call).ready},
		{method: http.MethodGet, path: openAPIPath, id: "openapi", summary: "Read this document", gives: mediaTypes{jsonType}, handle: (*call).openAPI},
	})
}
