package access_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// checkAppend sends event after one that c may record, so that a refusal shows
// whether it takes the whole request with it.
func checkAppend(owner, c st.Client, allowed, event string, refusedField string) {
	c.T.Helper()
	size := owner.Size()
	answer := c.Post("/v1/events", st.Array(allowed, event))
	if refusedField == "" {
		answer.OK()
		return
	}
	if p := answer.Refused(http.StatusForbidden); p.Field != refusedField || p.Event == nil || *p.Event != 1 {
		c.T.Errorf("%s: got %s, want event 1 and field %s", event, answer.Body, refusedField)
	}
	grown, denials := owner.Size()-size, owner.Find("action=trilha.denied")
	if grown != 1 || len(denials) == 0 || denials[len(denials)-1].Index != size {
		c.T.Errorf("%s: the trail grew by %d, want only the refusal's record", event, grown)
	}
}

func TestActionAllowances(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	event := func(action string) string { return fmt.Sprintf(`{"action":%q,"actor":{"id":"x"}}`, action) }
	for i, c := range []struct{ allowance, allowed, refused []string }{
		{nil, []string{"login", "authority", "authorityx"}, []string{"authority.granted", "Authority.Granted", " authority.granted", "authority.other"}},
		{[]string{"*"}, []string{"login"}, []string{"authority.granted"}},
		{[]string{"auth*"}, []string{"authenticate"}, []string{"authority.granted", "login"}},
		{[]string{"pix.*", "login"}, []string{"pix.sent", "login"}, []string{"pix", "login2", "PIX.sent", "authority.granted"}},
		{[]string{"authority.granted"}, []string{"authority.granted"}, []string{"authority.revoked", "login"}},
		{[]string{"authority.*"}, []string{"authority.granted", "authority.revoked"}, []string{"login"}},
	} {
		writer := s.Mint(api.TokenRequest{Name: fmt.Sprint("writer", i), Roles: []string{"writer"}, Actions: c.allowance})
		for _, action := range c.allowed {
			checkAppend(s.Client, writer, event(c.allowed[0]), event(action), "")
		}
		for _, action := range c.refused {
			checkAppend(s.Client, writer, event(c.allowed[0]), event(action), "/action")
		}
	}
	s.Record(event("authority.granted"), event("anything"))
}

func TestAgentUserRecordsOnlyAsThatPerson(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	ana := s.Mint(api.TokenRequest{Name: "ana", Roles: []string{"agent-user"}})
	const own = `{"action":"mcp.tool_called","actor":{"id":"ana"}}`
	for members, refusedField := range map[string]string{
		`"actor":{"id":"ana"},"reviewer":{"id":"ana"}`:                    "",
		`"actor":{"type":"agent","id":"bot"},"on_behalf_of":{"id":"ana"}`: "",
		`"actor":{"id":"bia"}`:                                           "/actor/id",
		`"actor":{"id":"Ana"}`:                                           "/actor/id",
		`"actor":{"type":"agent","id":"bot"}`:                            "/actor/id",
		`"actor":{"type":"agent","id":"bot"},"on_behalf_of":null`:        "/actor/id",
		`"actor":{"type":"user","id":"bia"},"on_behalf_of":{"id":"ana"}`: "/actor/id",
		`"actor":{"type":"agent","id":"bot"},"on_behalf_of":{}`:          "/on_behalf_of/id",
		`"actor":{"id":"ana"},"on_behalf_of":{"id":"bia"}`:               "/on_behalf_of/id",
		`"actor":{"id":"ana"},"reviewer":{"id":"bia"}`:                   "/reviewer/id",
	} {
		checkAppend(s.Client, ana, own, `{"action":"mcp.tool_called",`+members+`}`, refusedField)
	}
	for _, action := range []string{"schedule_pix", "mcp", "authority.granted"} {
		checkAppend(s.Client, ana, own, st.Event("e", action, "ana"), "/action")
	}
	if found := s.Find("recorded_by=ana"); len(found) != 4 {
		t.Errorf("%d records name their sender, want 4", len(found))
	}
}
