package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

func startWithProvider(t *testing.T) (*servertest.Server, *mockoidc.MockOIDC) {
	provider, err := mockoidc.Run()
	check(t, err)
	t.Cleanup(func() { _ = provider.Server.Close() })
	file := filepath.Join(t.TempDir(), "trilha.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, `
console:
  oidc:
    issuer: %s
    client_id: %q
    groups:
      Legal Team: [compliance, privacy]
      help-desk: support
`, provider.Issuer(), provider.ClientID), 0o600))
	loaded, err := config.Load(file, []string{"TRILHA_OIDC_CLIENT_SECRET=" + provider.ClientSecret})
	check(t, err)
	cfg := servertest.Config(t)
	cfg.Console = loaded.Console
	return servertest.Start(t, cfg), provider
}

func TestReadsAreRecordedUnderAPersonsOwnName(t *testing.T) {
	b := newTab(t)
	s, provider := startWithProvider(t)
	s.Record(servertest.Pix)
	shared := signedIn(t, s, s.Token).search("q=cli_8821").link()

	provider.QueueUser(&mockoidc.MockUser{Subject: "helena@example.com", PreferredUsername: "Helena.Dias@example.com", Email: "helena@example.com", Groups: []string{"all", "Legal Team"}})
	b.open(s.URL + shared)
	b.follow("#sso")
	b.wants("#results", "schedule_pix")
	b.wants(".me", "sso:helena.dias", "Compliance, Privacy")

	reads := s.Find("action=trilha.searched", "actor=sso:helena.dias")
	if len(reads) != 1 || reads[0].Actor.Auth != "oidc" || reads[0].Actor.Role != "compliance,privacy" {
		t.Errorf("her reads are %+v", reads)
	}
	for _, r := range s.Find("system=true") {
		if strings.Contains(string(r.Text), "example.com") {
			t.Errorf("her e-mail is in %s", r.Text)
		}
	}
}

func TestEachPersonHasOneNameAndNoTwoShareIt(t *testing.T) {
	s, provider := startWithProvider(t)
	for _, c := range []struct{ subject, login, email, want string }{
		{"a", "ana@one.example", "", "sso:ana"},
		{"b", "ana@two.example", "", "sso:ana-2"},
		{"a", "ana.renamed", "", "sso:ana"},
		{"c", "João  Sá", "", "sso:joao.sa"},
		{"529.982.247-25", "52998224725", "rui@example.com", "sso:rui"},
		{"d", "+55 11 98765-4321", "", "sso:person"},
		{"e", "owner", "", "sso:owner"},
	} {
		provider.QueueUser(&mockoidc.MockUser{Subject: c.subject, PreferredUsername: c.login, Email: c.email, Groups: []string{"help-desk"}})
		if got := newVisitor(t, s).get("sso").is(200, "/console/").find(`<strong>(sso:.*?)<`); got != c.want {
			t.Errorf("%s is called %s, want %s", c.login, got, c.want)
		}
	}
	for _, r := range s.Find("system=true") {
		if text := string(r.Text); strings.Contains(text, "529.982") || strings.Contains(text, "52998224725") {
			t.Errorf("a CPF is in %s", text)
		}
	}
}

func TestGroupsGiveRoles(t *testing.T) {
	s, provider := startWithProvider(t)
	provider.QueueUser(&mockoidc.MockUser{Subject: "a", PreferredUsername: "intern", Groups: []string{"admin", "auditor"}})
	newVisitor(t, s).get("sso").is(403, "/console/sso/return").says("None of your groups")
	if denied := s.Find("action=trilha.denied"); len(denied) != 1 || denied[0].Actor.ID != "sso:intern" {
		t.Errorf("the refusals are %+v", denied)
	}

	provider.QueueUser(&mockoidc.MockUser{Subject: "b", PreferredUsername: "leila", Groups: []string{"help-desk"}})
	v := newVisitor(t, s)
	v.get("sso").is(200, "/console/")
	v.get("holds").is(403, "/console/holds")
	s.Config.Console.OIDC.Groups = map[string][]string{"Legal Team": {"compliance"}}
	s = s.Restart()
	v.at(s).get("search").is(200, "/console/sign-in")

	s.Stop()
	s.Config.Console.OIDC.Groups = map[string][]string{"Legal Team": {"lawyer"}}
	if _, err := servertest.TryStart(t, s.Config); err == nil || !strings.Contains(err.Error(), `"lawyer" is not a role`) {
		t.Errorf("a start with an unknown role gave %v", err)
	}
}

func TestTheProvidersAnswerCountsOnlyInTheBrowserThatAsked(t *testing.T) {
	s, provider := startWithProvider(t)
	// start returns the address that the provider sends v back to.
	start := func(v visitor, change func(url.Values)) *url.URL {
		provider.QueueUser(&mockoidc.MockUser{Subject: "a", PreferredUsername: "ana", Groups: []string{"help-desk"}})
		v.client = &http.Client{Jar: v.client.Jar, Transport: v.client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		asked, err := v.get("sso").Location()
		check(t, err)
		query := asked.Query()
		if query.Get("code_challenge_method") != "S256" {
			t.Errorf("there is no PKCE in %s", asked)
		}
		change(query)
		asked.RawQuery = query.Encode()
		back, err := v.get(asked.String()).Location()
		check(t, err)
		return back
	}
	ana, other := newVisitor(t, s), newVisitor(t, s)
	hers := start(ana, func(url.Values) {})
	other.get(hers.String()).is(401, "/console/sso/return")
	theirs := start(other, func(url.Values) {})
	other.get(hers.String()).is(401, "/console/sso/return")
	ana.get(hers.String()).is(200, "/console/")

	// Her code under their state fails PKCE.
	stolen := start(ana, func(url.Values) {}).Query().Get("code")
	other.get("sso/return?state="+theirs.Query().Get("state")+"&code="+stolen).is(503, "/console/sso/return")
	other.get(start(other, func(query url.Values) { query.Set("nonce", "another") }).String()).is(503, "/console/sso/return")
	other.get("search").is(200, "/console/sign-in")
}
