package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A provider issues tokens with its one current key.
type provider struct {
	*httptest.Server
	t   *testing.T
	key atomic.Pointer[jose.JSONWebKey]
}

func newProvider(t *testing.T) *provider {
	p := &provider{t: t}
	p.rotate()
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		key := p.key.Load().Public()
		_ = json.MarshalWrite(w, map[string]any{"issuer": p.URL, "jwks_uri": p.URL + "/keys", "keys": []any{&key}})
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	st.Check(p.t, err)
	p.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256"})
}

type claims = map[string]any

func (p *provider) token(changes claims) string {
	all := claims{"iss": p.URL, "aud": "warehouse", "exp": time.Now().Add(time.Hour).Unix(), "sub": "u1", "email": "ana@example.com", "azp": "chat", "scope": "mcp"}
	maps.Copy(all, changes)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key.Load()}, nil)
	st.Check(p.t, err)
	signed, err := signer.Sign([]byte(st.JSON(all)))
	st.Check(p.t, err)
	token, err := signed.CompactSerialize()
	st.Check(p.t, err)
	return token
}

func oidcRig(t *testing.T, settings string) (*rig, *provider) {
	p := newProvider(t)
	return newRig(t, "oidc: {issuer: "+p.URL+", audience: warehouse, scopes: [mcp], roles_claim: realm.roles}\n"+settings), p
}

func TestOIDCTokens(t *testing.T) {
	r, p := oidcRig(t, "")
	call := toolCall(1, "read", "{}")
	good := p.token(nil)
	for name, token := range map[string]string{
		"none": "", "not a JWT": "abc", "an agent-user's": r.ana.Token,
		"unsigned": "eyJhbGciOiJub25lIn0." + strings.Split(good, ".")[1] + ".", "another's key": newProvider(t).token(claims{"iss": p.URL}),
		"another issuer": p.token(claims{"iss": "https://example.com"}), "another audience": p.token(claims{"aud": "other"}),
		"expired": p.token(claims{"exp": 1}), "endless": p.token(claims{"exp": nil}), "early": p.token(claims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"nobody's": p.token(claims{"sub": nil, "email": nil, "azp": nil}),
	} {
		answer := post(r.ana.With(token), call)
		if answer.Status != http.StatusUnauthorized || len(r.got()) > 0 {
			t.Fatalf("%s: got %d %s", name, answer.Status, answer.Body)
		}
		r.wantIn(answer.Header.Get("WWW-Authenticate"), `resource_metadata="`+r.ana.URL+metadataPath+`/mcp"`, `scope="mcp"`)
	}
	answer := post(r.ana.With(p.token(claims{"scope": "other"})), call)
	r.wantError(answer, http.StatusForbidden, mcprecord.CodeDenied)
	r.wantIn(answer.Header.Get("WWW-Authenticate"), `error="insufficient_scope"`)
	r.want("tool_call denied")

	post(r.ana.With(good), call).OK()
	p.rotate()
	post(r.ana.With(p.token(claims{"realm": claims{"roles": []string{"b", "a"}}})), call).OK()
	found := r.want("tool_call started", "tool_call ok", "tool_call started", "tool_call ok")
	r.wantIn(found[2].Text, `"actor":{"auth":"oidc","id":"[email:`, `"permissions":["mcp"],"role":"a,b","type":"user"}`)
	if got := r.last().Header.Get("Authorization"); got != "" || len(r.trail.Find("actor=ana@example.com")) != 5 {
		t.Errorf("the server got the token %q, or the person cannot be found", got)
	}

	metadata, err := oauthex.GetProtectedResourceMetadata(t.Context(), r.ana.URL+metadataPath+Path, r.ana.URL+Path, nil)
	if st.Check(t, err); metadata.AuthorizationServers[0] != p.URL {
		t.Errorf("got %+v", metadata)
	}

	// The subject owns a session, whatever the address beside it.
	session := r.open(r.ana.With(p.token(nil)), "s1")
	post(r.ana.With(p.token(claims{"email": "new@example.com"})), call, session...).OK()
	if got := post(r.ana.With(p.token(claims{"sub": "u2"})), call, session...).Status; got != http.StatusNotFound {
		t.Errorf("another subject got %d", got)
	}
}

func TestAWithdrawnKeyIsForgotten(t *testing.T) {
	p := newProvider(t)
	issuer, err := discover(t.Context(), config.GatewayOIDC{Issuer: p.URL}, "warehouse", nil)
	st.Check(t, err)
	token := p.token(nil)
	_, err = issuer.current(time.Now()).Verify(t.Context(), token)
	st.Check(t, err)
	p.rotate()
	if _, err := issuer.current(time.Now().Add(keyLife+time.Second)).Verify(t.Context(), token); err == nil {
		t.Error("the key is still trusted")
	}
}

func TestAProviderThatIsDownSignsNobodyOut(t *testing.T) {
	r, p := oidcRig(t, "")
	p.Close()
	answer := post(r.ana.With(p.token(nil)), toolCall(1, "read", "{}"))
	r.wantError(answer, http.StatusServiceUnavailable, codeUnauthenticated)
	if challenge := answer.Header.Get("WWW-Authenticate"); challenge != "" || len(r.got()) > 0 {
		t.Errorf("the client was told %q, or the server got the call", challenge)
	}
	r.wantIn(r.log, "keys could not be read")
}

func TestServiceIdentities(t *testing.T) {
	r, p := oidcRig(t, "services: [nightly]")
	for _, service := range []claims{{"sub": "chat"}, {"sub": "chat@clients"}, {"email": nil}, {"email_verified": false}, {"email_verified": "false"}, {"sub": "job", "client_id": "job"}} {
		r.wantError(post(r.ana.With(p.token(service)), toolCall(1, "read", "{}")), http.StatusForbidden, mcprecord.CodeDenied)
		r.wantIn(r.want("tool_call denied")[0].Text, `"type":"service"`, `"no_person":true`)
	}
	if len(r.got()) > 0 {
		t.Fatal("a service reached the server")
	}
	post(r.ana.With(p.token(claims{"sub": "nightly", "azp": "nightly"})), toolCall(1, "read", "{}")).OK()
	for _, f := range r.want("tool_call started", "tool_call ok") {
		r.wantIn(f.Text, `"id":"nightly"`, `"type":"service"`, `"no_person":true`)
	}
}

func TestAgentUserTokens(t *testing.T) {
	r := newRig(t, "")
	call := toolCall(1, "read", "{}")
	post(r.bob, call).OK()
	r.trail.Do(http.MethodDelete, "/v1/tokens/bob", "").OK()
	elsewhere := r.trail.NewTrail("other").Mint(api.TokenRequest{Name: "ana", Roles: []string{"agent-user"}})
	for _, token := range []string{"", "abc", "trilha_main_X", "trilha_é", r.bob.Token, r.opts.Trail.Token, elsewhere.Token} {
		r.wantError(post(r.ana.With(token), call), http.StatusUnauthorized, codeUnauthenticated)
	}
	if len(r.got()) != 1 || r.last().Header["Authorization"] != nil || r.ana.Get(metadataPath).Status != http.StatusNotFound {
		t.Errorf("the server got %d requests, the last with %v", len(r.got()), r.last().Header)
	}
	r.want("tool_call started", "tool_call ok")

	r.opts.Trail.Token = r.ana.Token
	_, err := New(t.Context(), r.opts, r.ana.URL)
	r.wantIn(err, "lacks the role writer")
}

func TestToolsByRoleAndScope(t *testing.T) {
	r, p := oidcRig(t, `
agent_user_tokens: true
roles: {analyst: [ana]}
tools:
  "*": {deny_roles: ["*"]}
  list_*: {}
  list_salaries: {allow_scopes: [hr], deny_roles: [intern]}
  run_sql: {allow_roles: [analyst]}
`)
	hr, intern := r.ana.With(p.token(claims{"scope": "mcp hr"})), r.ana.With(p.token(claims{"scope": "mcp hr", "realm": claims{"roles": "intern"}}))
	for _, c := range []struct {
		caller  st.Client
		tool    string
		refusal int
	}{
		{r.ana, "run_sql", 0}, {r.bob, "run_sql", 200}, {r.bob, "list_tables", 0}, {r.ana, "drop", 200},
		{hr, "list_salaries", 0}, {intern, "list_salaries", 200}, {r.ana, "list_salaries", 403}, {r.ana, "list_SALARIES ", 403},
	} {
		before := len(r.got())
		answer := post(c.caller, toolCall(1, c.tool, `{"a":1}`))
		if c.refusal == 0 {
			r.want("tool_call started", "tool_call ok")
			continue
		}
		r.wantError(answer, c.refusal, mcprecord.CodeDenied)
		r.wantIn(r.want("tool_call denied")[0].Text, `"proposal":{"a":1}`, c.tool)
		if c.refusal == 403 {
			r.wantIn(answer.Header.Get("WWW-Authenticate"), `scope="mcp hr"`)
		}
		if len(r.got()) != before {
			t.Errorf("%s ran", c.tool)
		}
	}
}
