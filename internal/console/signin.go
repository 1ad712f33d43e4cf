package console

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
)

const invitationLifetime = 30 * time.Minute

// A pass is what the session cookie holds.
type pass struct {
	Visit access.Visit `json:"visit"`
	// Groups are those of a person's that have roles. The roles are looked up on
	// every request, so that taking one from a group takes effect at once.
	Groups []string `json:"groups,omitzero"`
}

var errSignedOut = refusal.New(refusal.Unauthenticated, "sign in to go on")

func (c *call) resume() error {
	p, ok := c.sealer.open[pass](forSession, c.readCookie(forSession))
	if !ok {
		return errSignedOut
	}
	gate, err := c.backend.Gate(c.ctx, p.Visit.Trail)
	if gate == nil {
		return cmp.Or[error](err, errSignedOut)
	}
	if c.provider != nil && c.provider.Trail == p.Visit.Trail {
		p.Visit.Roles = c.provider.rolesOf(p.Groups)
	}
	session, err := gate.Resume(c.ctx, p.Visit, c.what())
	if err == nil {
		c.visit, c.session = p.Visit, session
	}
	return err
}

// askToSignIn remembers the page, so that a shared link opens after signing in.
func (c *call) askToSignIn() {
	query := url.Values{}
	if c.readCookie(forSession) != "" {
		c.setCookie(forSession, "", -time.Second)
		query.Set("done", "ended")
	}
	if c.route.method == http.MethodGet && c.name != "" {
		query.Set("next", c.sealer.seal(forReturn, c.here()))
	}
	_ = c.goTo((&url.URL{Path: Root + "sign-in", RawQuery: query.Encode()}).String())
}

// here is the address of the page, without anything that is not sealed.
func (c *call) here() string {
	if sealed := c.r.URL.Query().Get("s"); sealed != "" {
		return Root + c.name + "?s=" + url.QueryEscape(sealed)
	}
	return Root + c.name
}

// enter takes next as askToSignIn sealed it, so it leads nowhere but to the console.
func (c *call) enter(p pass, next string) error {
	c.setCookie(forSession, c.sealer.seal(forSession, p), 0)
	page, _ := c.sealer.open[string](forReturn, next)
	return c.goTo(cmp.Or(page, Root))
}

func (c *call) signInByToken() error {
	if c.typed("token") == "" {
		return refusal.New(refusal.Unauthenticated, "paste a token first")
	}
	session, err := c.backend.Authenticate(c.ctx, c.typed("token"), c.what())
	if err != nil {
		return err
	}
	visit, err := session.SignIn(c.ctx, c.SessionLifetime)
	if err != nil {
		return err
	}
	return c.enter(pass{Visit: visit}, c.r.URL.Query().Get("next"))
}

// SignInURL returns a link that signs in as a token once, within half an hour.
func (c *Console) SignInURL(as *access.Session) string {
	return c.address("sign-in/link") + "?code=" + c.sealer.seal(forInvitation, as.Invite(invitationLifetime))
}

func (c *call) signInByLink() error {
	invited, ok := c.sealer.open[access.Visit](forInvitation, c.r.URL.Query().Get("code"))
	if !ok {
		return errBrokenLink
	}
	gate, err := c.backend.Gate(c.ctx, invited.Trail)
	if gate == nil {
		return cmp.Or[error](err, errSignedOut)
	}
	visit, err := gate.Accept(c.ctx, invited, c.SessionLifetime, c.what())
	if err != nil {
		return err
	}
	return c.enter(pass{Visit: visit}, "")
}

func (c *call) signOut() error {
	err := c.session.SignOut(c.ctx, c.visit)
	if err == nil {
		c.setCookie(forSession, "", -time.Second)
	}
	return c.done(err, "sign-in", "signed-out")
}
