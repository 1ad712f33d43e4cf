package gateway

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

const (
	metadataPath = "/.well-known/oauth-protected-resource"
	authOIDC     = "oidc"
	// keyLife is how long a key that the issuer has withdrawn may still be trusted.
	keyLife        = 15 * time.Minute
	requestTimeout = 10 * time.Second
)

// An issuer checks the access tokens of one identity provider.
type issuer struct {
	claims      mcprecord.Claims
	log         *slog.Logger
	newVerifier func() *oidc.IDTokenVerifier

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	renewAt  time.Time
}

func discover(ctx context.Context, settings config.GatewayOIDC, resource string, log *slog.Logger) (*issuer, error) {
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: requestTimeout, Transport: paced{rate.NewLimiter(1, 10)}})
	provider, err := oidc.NewProvider(ctx, settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("cannot read the identity provider's settings; check oidc.issuer: %w", err)
	}
	checks := &oidc.Config{
		ClientID: cmp.Or(settings.Audience, resource),
		// Discovery lists only the algorithms of ID tokens.
		SupportedSigningAlgs: []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA},
	}
	return &issuer{claims: settings.Claims, log: log, newVerifier: func() *oidc.IDTokenVerifier { return provider.VerifierContext(ctx, checks) }}, nil
}

// paced keeps forged tokens, each of which has the keys fetched again, from
// flooding the provider.
type paced struct{ limit *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limit.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

// current returns a verifier with recent keys. One fetches a key that it does not
// know, but never forgets a key by itself.
func (i *issuer) current(now time.Time) *oidc.IDTokenVerifier {
	i.mu.Lock()
	defer i.mu.Unlock()
	if now.After(i.renewAt) {
		i.verifier, i.renewAt = i.newVerifier(), now.Add(keyLife)
	}
	return i.verifier
}

func (i *issuer) verify(ctx context.Context, token string) (mcprecord.Caller, *mcprecord.Refusal) {
	verified, err := i.current(time.Now()).Verify(ctx, token)
	if _, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return mcprecord.Caller{}, unauthenticated("the token has expired; sign in again")
	}
	// The library keeps only the text of this failure. A 401 would sign everyone out.
	if err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys") {
		i.log.Error("the identity provider's keys could not be read", "error", err)
		return mcprecord.Caller{}, mcprecord.Refuse(http.StatusServiceUnavailable, codeUnauthenticated,
			"the identity provider could not be reached to check the token, so this request was not sent to the server; try again later")
	}
	var claims map[string]any
	if err != nil || verified.Claims(&claims) != nil {
		return mcprecord.Caller{}, unauthenticated("the token is not a JWT that this gateway's identity provider signed for it; check its issuer and audience")
	}
	caller, ok := i.claims.Caller(claims)
	if caller.Auth = authOIDC; !ok {
		return mcprecord.Caller{}, unauthenticated("the token names nobody: it has no sub and no client id")
	}
	return caller, nil
}

// metadataURL follows RFC 9728, which puts the resource's path last.
func (a *authenticator) metadataURL() string {
	return (&url.URL{Scheme: a.public.Scheme, Host: a.public.Host, Path: metadataPath + strings.TrimSuffix(a.public.Path, "/")}).String()
}

func (a *authenticator) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if a.issuer == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, struct { // A client that has gone needs no answer.
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported,omitempty"`
	}{a.public.String(), []string{a.opts.OIDC.Issuer}, []string{"header"}, a.opts.OIDC.Scopes})
}
