package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const (
	everyRole = "writer agent-user support engineer auditor compliance privacy admin"
	readers   = "support engineer auditor compliance"
	anyone    = ""
)

// A row is a good request for a route, and who may make it.
type row struct {
	roles string
	// In target and body, CALLER stands for the name of the caller's token.
	target, body string
	// otherTrail is what the owner of another trail gets, if not 200.
	otherTrail int
	// mediaType is the body's, if it is not JSON.
	mediaType string
	// prepare, if set, returns what PREPARED stands for in target and body.
	prepare func(owner st.Client) string
}

var rows = merge(keyRows, storyRows, findingRows, reconcileRows, agentRows, anchorRows, map[string]row{
	"POST /v1/events":                   {roles: "writer agent-user", body: `{"action":"mcp.tool_called","actor":{"id":"CALLER"}}`},
	"GET /v1/events":                    {roles: readers, target: "/v1/events?actor=cli_8821&since=2026-01&limit=1"},
	"GET /v1/events/{event_id}":         {roles: readers, target: "/v1/events/pix-88123", otherTrail: 404},
	"POST /v1/events/{event_id}/reveal": {roles: "compliance", target: "/v1/events/pix-88123/reveal", body: `{"reason":"case 12"}`, otherTrail: 404},
	"GET /v1/export":                    {roles: "auditor compliance", target: "/v1/export?format=jsonl"},
	"POST /v1/bundle":                   {roles: "auditor compliance"},
	"POST /v1/verify":                   {roles: "auditor compliance"},
	"GET /v1/checkpoint":                {roles: readers + " privacy admin"},
	"GET /v1/whoami":                    {roles: everyRole},
	"POST /v1/tokens":                   {roles: "admin", body: `{"name":"by-CALLER","roles":["writer"],"actions":["pix.*"],"expires_at":"2999-01-01T00:00:00Z"}`},
	"GET /v1/tokens":                    {roles: "admin"},
	"DELETE /v1/tokens/{name}":          {roles: "admin", target: "/v1/tokens/spare", otherTrail: 404},
	"POST /v1/trails":                   {roles: "admin", body: `{"name":"by-CALLER"}`, otherTrail: 403},
	"POST /v1/backup":                   {roles: "admin", otherTrail: 403},
	"GET /v1/trails":                    {roles: "admin", otherTrail: 403},
	"POST /v1/person/report":            {roles: "privacy", body: `{"ids":["12abc34501de35"],"language":"pt"}`},
	"POST /v1/person/erase":             {roles: "privacy", body: `{"ids":["12abc34501de35"],"reason":"request 7"}`},
	"POST /v1/holds":                    {roles: "compliance", body: `{"action":"none","since":"2026-01","reason":"case 12"}`},
	"GET /v1/erasures":                  {roles: "auditor compliance privacy"},
	"GET /v1/holds":                     {roles: "auditor compliance"},
	"POST /v1/holds/{id}/lift":          {roles: "compliance", target: "/v1/holds/HOLD/lift", body: `{"reason":"closed"}`, otherTrail: 404},
	"POST /v1/removals":                 {roles: "compliance", body: `{"event_ids":["second"],"reason":"order 3"}`, otherTrail: 404},
	"GET /v1/removals":                  {roles: "auditor compliance"},
	"POST /v1/removals/{id}/approve":    {roles: "compliance", target: "/v1/removals/REMOVAL/approve", otherTrail: 404},
	"GET /v1/rules":                     {roles: "auditor compliance"},
	"PUT /v1/rules":                     {roles: "compliance", body: `{"retention":[{"action":"login","keep":"90 days"}],"masking":[{"key":"matricula"}]}`},
	"POST /v1/rules/try":                {roles: "engineer compliance privacy", body: `{"events":[{"action":"a","actor":{"id":"ana@example.com"}}]}`},
	"POST /v1/expiry":                   {roles: "compliance"},
	"POST /v1/expiry/resume":            {roles: "compliance"},
	"POST /v1/vault/rotate":             {roles: "admin"},
	"GET /healthz":                      {roles: anyone},
	"GET /readyz":                       {roles: anyone},
	"GET /openapi.json":                 {roles: anyone},
})

func merge(all ...map[string]row) map[string]row {
	merged := map[string]row{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}

func (r row) send(c st.Client, route, caller string) st.Answer {
	c.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	if r.target != "" {
		path = r.target
	}
	var headers []string
	if r.mediaType != "" {
		headers = []string{"Content-Type", r.mediaType}
	}
	return c.Do(method, path, strings.ReplaceAll(r.body, "CALLER", caller), headers...)
}

func TestEveryRouteWithEveryCaller(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	doc := loadDocument(s.Client)
	if served, tested := slices.Sorted(maps.Keys(doc.operations)), slices.Sorted(maps.Keys(rows)); !slices.Equal(served, tested) {
		t.Fatalf("every route needs a row:\nserved %q\ntested %q", served, tested)
	}

	expiry := time.Now().Add(2 * time.Second)
	expired := s.Mint(api.TokenRequest{Name: "expired", Roles: strings.Fields(everyRole), ExpiresAt: expiry})
	revoked := s.Mint(api.TokenRequest{Name: "revoked", Roles: strings.Fields(everyRole)})
	revoked.Get("/v1/whoami").OK()
	s.Do(http.MethodDelete, "/v1/tokens/revoked", "").OK()
	s.Mint(api.TokenRequest{Name: "spare", Roles: []string{"writer"}})
	s.Record(st.Pix, st.Event("second", "login", "cli_8821"), st.Event("third", "login", "cli_1"))
	ids := strings.NewReplacer(
		"HOLD", s.Post("/v1/holds", `{"flow":"none","reason":"case 12"}`).As[retention.Hold]().ID,
		"REMOVAL", s.Post("/v1/removals", `{"event_ids":["third"],"reason":"order 3"}`).As[retention.Removal]().ID)
	other := s.NewTrail("other")
	strangers := map[string]st.Client{
		"no token": s.With(""), "a made-up token": s.With("trilha_main_AAAAAAAAAAAAAAAAAAAAAAAAAA"), "a cut token": s.With(s.Token[:len(s.Token)-1]),
		"another trail's secret under this one's name": s.With(strings.Replace(other.Token, "_other_", "_main_", 1)),
		"a token of no trail":                          s.With(strings.Replace(s.Token, "_main_", "_none_", 1)),
		"an expired token":                             expired, "a revoked token": revoked,
	}
	byRole := map[string]st.Client{}
	for role := range strings.FieldsSeq(everyRole) {
		byRole[role] = s.As(role)
	}
	time.Sleep(time.Until(expiry))

	for route, r := range rows {
		if r.target = ids.Replace(r.target); r.prepare != nil {
			prepared := strings.NewReplacer("PREPARED", r.prepare(s.Client))
			r.target, r.body = prepared.Replace(r.target), prepared.Replace(r.body)
		}
		t.Run(route, func(t *testing.T) {
			expect := func(c st.Client, caller string, status int) st.Answer {
				t.Helper()
				answer := r.send(c.In(t), route, caller)
				if answer.Status != status {
					t.Errorf("%s got %d, want %d: %.300s", caller, answer.Status, status, answer.Body)
				} else if status != http.StatusOK {
					answer.Refused(status)
				}
				doc.checkAnswer(t, route, answer)
				return answer
			}
			if needsToken := doc.operations[route].Security != nil; needsToken != (r.roles != anyone) {
				t.Errorf("the document says that it needs a token: %v", needsToken)
			}
			for role, c := range byRole {
				if r.roles == anyone || slices.Contains(strings.Fields(r.roles), role) {
					expect(c, role, http.StatusOK)
					continue
				}
				size := s.Size()
				expect(c, role, http.StatusForbidden)
				checkDenial(s.In(t), size, role, route)
			}
			for caller, c := range strangers {
				if r.roles == anyone {
					expect(c, caller, http.StatusOK)
				} else if answer := expect(c, caller, http.StatusUnauthorized); answer.Header.Get("WWW-Authenticate") != "Bearer" {
					t.Errorf("%s is not told how to authenticate", caller)
				}
			}
			size := s.Size()
			answer := expect(other, "owner", max(r.otherTrail, http.StatusOK))
			if r.roles != anyone && (s.Size() != size || strings.Contains(answer.Body, "cli_8821") || strings.Contains(answer.Body, "trilha/main/")) {
				t.Errorf("another trail's token reached this one: %.300s", answer.Body)
			}
		})
	}
	s.MustBeIntact()
	other.MustBeIntact()
}

// checkDenial wants one record since the trail had size, and that a refusal's.
func checkDenial(owner st.Client, size int64, caller, route string) {
	owner.T.Helper()
	grown := owner.Size() - size
	found := owner.Find("action=trilha.denied", "actor="+caller, "where=metadata.route="+route)
	if grown != 1 || len(found) != 1 || found[0].Index != size {
		owner.T.Errorf("refusing %s added %d records, and %d say so", caller, grown, len(found))
	}
}

func TestUnknownRoutesAndMethods(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	for _, path := range []string{"/", "/v1/event", "/v1/events/", "/debug/pprof/"} {
		s.With("").Get(path).Refused(http.StatusUnauthorized)
		s.Get(path).Refused(http.StatusNotFound)
	}
	answer := s.Do(http.MethodDelete, "/v1/events", "")
	if answer.Refused(http.StatusMethodNotAllowed); answer.Header.Get("Allow") != "POST, GET" {
		t.Errorf("Allow is %q", answer.Header.Get("Allow"))
	}
	// Some load balancers probe with HEAD, which must never count as a read.
	s.With("").Do(http.MethodHead, "/healthz", "").OK()
	if status := s.Do(http.MethodHead, "/v1/events", "").Status; status != http.StatusMethodNotAllowed {
		t.Errorf("HEAD of a search got %d", status)
	}
}

func TestEveryEventIDCanBeShown(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	for _, id := range []string{"a/b", "a/reveal", "//", "...", "a b?c#d%e+f", "ação", strings.Repeat("x", 512)} {
		s.Record(st.Event(id, "act", "someone"))
		path := "/v1/events/"
		for _, b := range []byte(id) {
			path += fmt.Sprintf("%%%02X", b)
		}
		for _, answer := range []st.Answer{s.Get(path), s.Post(path+"/reveal", `{"reason":"case 12"}`)} {
			if !strings.Contains(answer.Body, `"event_id":"`+id+`"`) {
				t.Errorf("%.20q: got %d %.200s", id, answer.Status, answer.Body)
			}
		}
	}
}
