package console_test

import (
	"testing"

	"github.com/oauth2-proxy/mockoidc"
)

func TestANewSigningKeyEndsSessionsButRenamesNobody(t *testing.T) {
	s, provider := startWithProvider(t)
	signIn := func() (visitor, string) {
		provider.QueueUser(&mockoidc.MockUser{Subject: "rui@example.com", PreferredUsername: "rui", Groups: []string{"help-desk"}})
		v := newVisitor(t, s)
		return v, v.get("sso").is(200, "/console/").find(`<strong>(sso:.*?)<`)
	}
	before, name := signIn()
	s.Post("/v1/keys/rotate", "").OK()
	before.get("search").is(200, "/console/sign-in")
	s = s.Restart()
	if _, now := signIn(); now != name {
		t.Errorf("%s is now called %s", name, now)
	}
}
