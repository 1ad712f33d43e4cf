package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

// another returns a second server of the same trails: beside the first on
// PostgreSQL, and otherwise in its place.
func another(t *testing.T, s *servertest.Server) *servertest.Server {
	if servertest.OnPostgres {
		cfg := s.Config
		cfg.Data = t.TempDir()
		check(t, os.Symlink(filepath.Join(s.Config.Data, "keys"), filepath.Join(cfg.Data, "keys")))
		check(t, os.Symlink(s.Started.TokenFile, filepath.Join(cfg.Data, "owner.token")))
		return servertest.Start(t, cfg)
	}
	return s.Restart()
}

func TestTheFirstStartsLinkWorksOnce(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	link := strings.TrimPrefix(s.Started.SignInURL, s.URL)
	if strings.Contains(link, s.Token) {
		t.Fatal("the link has the token")
	}
	newVisitor(t, s).send(http.MethodHead, link, "")
	newVisitor(t, s).get(link[:len(link)-4]).is(400, "/console/sign-in/link").says("cut short")
	first := newVisitor(t, s)
	first.get(link).is(200, "/console/").says("owner", "Every role")

	if s = another(t, s); s.Started.SignInURL != "" {
		t.Error("a later start has a link too")
	}
	first.at(s).get("tokens").is(200, "/console/tokens")
	second := newVisitor(t, s)
	second.get(link).is(401, "/console/sign-in/link").says("has been used")
	second.get("tokens").is(200, "/console/sign-in")
}

func TestSessionsAndTheLinkExpire(t *testing.T) {
	cfg := servertest.Config(t)
	var ahead atomic.Int64
	cfg.Now, cfg.Console.SessionLifetime = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }, 50*time.Minute
	s := servertest.Start(t, cfg)
	brief := s.Mint(api.TokenRequest{Name: "brief", Roles: []string{"auditor"}, ExpiresAt: time.Now().Add(20 * time.Minute)})
	owner, auditor := signedIn(t, s, s.Token), signedIn(t, s, brief.Token)

	ahead.Store(int64(31 * time.Minute))
	newVisitor(t, s).get(s.Started.SignInURL).is(401, "/console/sign-in/link").says("expired")
	auditor.get("search").is(200, "/console/sign-in").says("Your session has ended")
	owner.get("search").is(200, "/console/search")
	ahead.Store(int64(51 * time.Minute))
	owner.get("search").is(200, "/console/sign-in").says("Your session has ended")
}

func TestASessionEndsWithItsToken(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	token := s.As("auditor").Token
	auditor := signedIn(t, s, token)
	signedIn(t, s, s.Token).post("tokens/revoke", "token=auditor").is(200, "/console/tokens").says("was revoked")
	auditor.get("search").is(200, "/console/sign-in")
	auditor.post("sign-in/token", "token="+token).is(401, "/console/sign-in/token").says("revoked").hides(token)
}

func TestSigningOutEndsEveryCopyOfTheSession(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	v, other, thief := signedIn(t, s, s.Token), signedIn(t, s, s.Token), newVisitor(t, s)
	address, _ := url.Parse(s.URL + "/console/")
	thief.client.Jar.SetCookies(address, v.client.Jar.Cookies(address))
	thief.get("tokens").is(200, "/console/tokens")

	v.post("sign-out").is(200, "/console/sign-in").says("You have signed out")
	s = another(t, s)
	thief.at(s).get("tokens").is(200, "/console/sign-in")
	other.at(s).get("tokens").is(200, "/console/tokens")
	if in, out := s.Find("action=trilha.signed_in"), s.Find("action=trilha.signed_out"); len(in) != 2 || len(out) != 1 || out[0].Actor.ID != "owner" || out[0].Subject != in[0].Subject {
		t.Errorf("the trail has %+v and %+v", in, out)
	}
}

func TestTheCookieIsOnlyForTheConsole(t *testing.T) {
	cfg := servertest.Config(t)
	cfg.BehindTLSProxy = true
	s := servertest.Start(t, cfg)
	v := newVisitor(t, s)
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie := v.post("sign-in/token", "token= "+s.Token+"\n").Cookies()[0]
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(cookie.Name, "__Host-") || strings.Contains(cookie.Value, s.Token) {
		t.Errorf("the cookie is %s", cookie)
	}
	sent := cookie.Name + "=" + cookie.Value
	v.client.Jar = nil
	v.get("tokens", "Cookie", sent).is(200, "/console/tokens")
	v.get("tokens", "Cookie", sent[:len(sent)-3]).is(303, "/console/tokens")
	v.get("/v1/whoami", "Cookie", sent).is(401, "/v1/whoami")
	v.get("tokens", "Authorization", "Bearer "+s.Token).is(303, "/console/tokens")
}

func TestOnlyABrowserIsSentToTheConsole(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	v := newVisitor(t, s)
	v.get("/", "Accept", "text/html,*/*", "Accept-Language", "pt-BR,en;q=0.5").is(200, "/console/sign-in").says("Entrar")
	v.get("/console").is(200, "/console/sign-in").says("Sign in")
	s.With("").Get("/").Refused(401)
	s.Get("/").Refused(404)
	s.Get("/consoles").Refused(404)
}

func TestCrossSiteRequestsAreRefused(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	v, size := signedIn(t, s, s.Token), s.Size()
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, {"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "document"}, {"Origin", "https://example.com"},
	} {
		v.send(http.MethodPost, "tokens/create", "name=planted&roles=admin&days=never", headers...).is(403, "/console/tokens/create")
		v.send(http.MethodPost, "sign-in/token", "token="+s.Token, headers...).is(403, "/console/sign-in/token")
	}
	v.get("search", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "image").is(403, "/console/search")
	v.get("tokens/create?name=planted&roles=admin&days=never").is(404, "/console/tokens/create")
	if s.Size() != size {
		t.Error("a refused request had an effect")
	}
	linked := v.get("search", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").is(200, "/console/search")
	if policy := linked.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "script") || linked.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("the headers are %v", linked.Header)
	}
}
