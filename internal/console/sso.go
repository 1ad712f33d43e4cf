package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/refusal"
)

const (
	providerTimeout = 10 * time.Second
	attemptLifetime = 10 * time.Minute
)

// A provider is an OpenID Connect identity provider.
type provider struct {
	config.OIDC
	returnURL string
	// found is set at the first sign-in, so that a server starts while the provider is down.
	found atomic.Pointer[oidc.Provider]
}

func newProvider(cfg config.OIDC, returnURL string) (*provider, error) {
	for group, roles := range cfg.Groups {
		for _, role := range roles {
			if !slices.Contains(access.Roles, role) {
				return nil, fmt.Errorf("console.oidc.groups.%s: %q is not a role; use one of %s", group, role, strings.Join(access.Roles, ", "))
			}
		}
	}
	cfg.NameClaim, cfg.GroupsClaim = cmp.Or(cfg.NameClaim, "preferred_username"), cmp.Or(cfg.GroupsClaim, "groups")
	cfg.Trail = cmp.Or(cfg.Trail, access.MainTrail)
	return &provider{OIDC: cfg, returnURL: returnURL}, nil
}

func (p *provider) rolesOf(groups []string) (roles []string) {
	for _, group := range groups {
		roles = append(roles, p.Groups[group]...)
	}
	return roles
}

func withProviderClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (p *provider) client(ctx context.Context) (*oauth2.Config, error) {
	if p.found.Load() == nil {
		found, err := oidc.NewProvider(withProviderClient(ctx), p.Issuer)
		if err != nil {
			return nil, err
		}
		p.found.Store(found)
	}
	scopes := p.Scopes
	if scopes == nil {
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		if err := p.found.Load().Claims(&offered); err != nil {
			return nil, err
		}
		// Some providers give groups only to this scope, and others refuse it.
		if scopes = []string{"profile", "email"}; slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: p.found.Load().Endpoint(), RedirectURL: p.returnURL,
		Scopes: slices.Compact(append([]string{oidc.ScopeOpenID}, scopes...)),
	}, nil
}

// An attempt ties the provider's answer to the browser that asked for it.
type attempt struct {
	State, Nonce, Verifier, Next string
	Ends                         time.Time
}

var errNoProvider = refusal.New(refusal.NotFound, "this server has no single sign-on; sign in with a token")

func (c *call) startSSO() error {
	if c.provider == nil {
		return errNoProvider
	}
	client, err := c.provider.client(c.ctx)
	if err != nil {
		return c.providerFailed(err)
	}
	a := attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), c.r.URL.Query().Get("next"), time.Now().Add(attemptLifetime)}
	c.setCookie(forSSO, c.sealer.seal(forSSO, a), attemptLifetime)
	return c.goTo(client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)))
}

func (c *call) finishSSO() error {
	a, ok := c.sealer.open[attempt](forSSO, c.readCookie(forSSO))
	switch answer := c.r.URL.Query(); {
	case c.provider == nil:
		return errNoProvider
	case !ok || a.State != answer.Get("state") || time.Now().After(a.Ends):
		return refusal.New(refusal.Unauthenticated, "this sign-in did not start in this browser, or took too long; start it again")
	case answer.Get("code") == "":
		return refusal.New(refusal.Unauthenticated, "the identity provider did not let you in; ask whoever runs it for access to Trilha")
	}
	c.setCookie(forSSO, "", -time.Second)
	person, groups, err := c.provider.identify(withProviderClient(c.ctx), c.r.URL.Query().Get("code"), a)
	if err != nil {
		return c.providerFailed(err)
	}
	gate, err := c.backend.Gate(c.ctx, c.provider.Trail)
	if gate == nil {
		return c.providerFailed(cmp.Or(err, errors.New("console.oidc.trail names a trail that does not exist")))
	}
	session, err := gate.Admit(c.ctx, person, c.what())
	if err != nil {
		return err
	}
	visit, err := session.SignIn(c.ctx, c.SessionLifetime)
	if err != nil {
		return err
	}
	return c.enter(pass{visit, groups}, a.Next)
}

// identify returns who the code is for, and those of their groups that have roles.
func (p *provider) identify(ctx context.Context, code string, a attempt) (person access.Person, groups []string, err error) {
	client, err := p.client(ctx)
	if err != nil {
		return person, nil, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description may name the person.
		return person, nil, fmt.Errorf("the token endpoint answered %d %q", refused.Response.StatusCode, refused.ErrorCode)
	} else if err != nil {
		return person, nil, err
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := p.found.Load().Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, signed)
	if err != nil {
		return person, nil, err
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil || token.Nonce != a.Nonce || token.Subject == "" {
		return person, nil, errors.New("the ID token is not for this sign-in, or has no subject")
	}
	groups = slices.DeleteFunc(texts(claims[p.GroupsClaim]), func(group string) bool { return p.Groups[group] == nil })
	names := slices.Concat(texts(claims[p.NameClaim]), texts(claims["email"]), texts(claims["name"]))
	return access.Person{Issuer: token.Issuer, Subject: token.Subject, Names: names, Roles: p.rolesOf(groups)}, groups, nil
}

// texts reads a claim that is a string or a list of them.
func texts(claim any) (found []string) {
	switch claim := claim.(type) {
	case string:
		return []string{claim}
	case []any:
		for _, item := range claim {
			found = append(found, texts(item)...)
		}
	}
	return found
}

func (c *call) providerFailed(err error) error {
	c.Logger.Warn("single sign-on failed", "error", err)
	return refusal.New(refusal.Unavailable, "single sign-on failed, and the server's log says why; try again, or sign in with a token")
}
