package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

const (
	roleWriter    = "writer"
	roleAgentUser = "agent-user"
	// trilhaPrefix starts Trilha's tokens. No other is shown to the trail.
	trilhaPrefix = "trilha_"
	// codeUnauthenticated is to 401 as mcprecord.CodeDenied is to 403.
	codeUnauthenticated = -31401
)

// An authenticator says who a request's token names. It asks anew each time, so
// that a revoked or expired token stops at once.
type authenticator struct {
	opts   Options
	trail  string
	public *url.URL
	// issuer is nil without OIDC.
	issuer *issuer
}

func newAuthenticator(ctx context.Context, opts Options, trail string, public *url.URL) (a *authenticator, err error) {
	if opts.Trail.Transport == nil {
		opts.Trail.Transport = newTransport()
	}
	a = &authenticator{opts: opts, trail: trail, public: public}
	if opts.OIDC.Issuer != "" {
		a.issuer, err = discover(ctx, opts.OIDC, public.String(), opts.Log)
	}
	return a, err
}

func unauthenticated(format string, args ...any) *mcprecord.Refusal {
	return mcprecord.Refuse(http.StatusUnauthorized, codeUnauthenticated, format, args...)
}

func (a *authenticator) identify(r *http.Request) (caller mcprecord.Caller, refusal *mcprecord.Refusal) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	switch isTrilhas := strings.HasPrefix(token, trilhaPrefix); {
	case !strings.EqualFold(scheme, "Bearer") || token == "" || len(r.Header.Values("Authorization")) > 1:
		refusal = unauthenticated("every call is recorded under a person's name; send one header of the form Authorization: Bearer TOKEN")
	case isTrilhas && (a.issuer == nil || a.opts.AgentUserTokens):
		caller, refusal = a.agentUser(r.Context(), token)
	case isTrilhas:
		refusal = unauthenticated("this gateway takes only tokens of its identity provider; sign in there")
	case a.issuer == nil:
		refusal = errNotAgentUser()
	default:
		caller, refusal = a.issuer.verify(r.Context(), token)
	}
	caller.IP, _, _ = net.SplitHostPort(r.RemoteAddr)
	return a.opts.withRoles(caller), refusal
}

func errNotAgentUser() *mcprecord.Refusal {
	return unauthenticated(`the token is not a valid agent-user token of this trail; an administrator makes one with "trilha token create --name PERSON --role agent-user"`)
}

func (a *authenticator) agentUser(ctx context.Context, token string) (mcprecord.Caller, *mcprecord.Refusal) {
	opts := a.opts.Trail
	opts.Token = token
	client, err := trilha.NewClient(opts)
	if err != nil {
		return mcprecord.Caller{}, errNotAgentUser()
	}
	ctx, cancel := context.WithTimeout(ctx, a.opts.RetryFor+requestTimeout)
	defer cancel()
	who, err := client.WhoAmI(ctx)
	if problem, ok := errors.AsType[*trilha.Problem](err); err != nil && (!ok || problem.Status != http.StatusUnauthorized) {
		a.opts.Log.Error("a caller's token could not be checked", "error", err)
		return mcprecord.Caller{}, mcprecord.Refuse(http.StatusServiceUnavailable, mcprecord.CodeNotRecorded,
			"the audit trail could not be reached, so this request was not sent to the server; try again later")
	}
	// Another trail's administrator can give a token any name.
	if err != nil || who.Trail != a.trail || !slices.Contains(who.Roles, roleAgentUser) {
		return mcprecord.Caller{}, errNotAgentUser()
	}
	return callerOf(who), nil
}

func callerOf(who trilha.Identity) mcprecord.Caller {
	return mcprecord.Caller{ID: who.Name, Auth: "trilha-token", Owner: "trilha " + who.Name}
}

// withRoles adds the roles that the settings give a caller.
func (o *Options) withRoles(caller mcprecord.Caller) mcprecord.Caller {
	for role, people := range o.Roles {
		if slices.ContainsFunc(people, func(person string) bool { return strings.EqualFold(person, caller.ID) }) {
			caller.Roles = append(caller.Roles, role)
		}
	}
	slices.Sort(caller.Roles)
	caller.Roles = slices.Compact(caller.Roles)
	return caller
}

// checkScopes refuses a token of the identity provider's that lacks a scope which all need.
func (a *authenticator) checkScopes(caller mcprecord.Caller) *mcprecord.Refusal {
	for _, scope := range a.opts.OIDC.Scopes {
		if caller.Auth == authOIDC && !slices.Contains(caller.Scopes, scope) {
			refusal := mcprecord.Refuse(http.StatusForbidden, mcprecord.CodeDenied, "the token lacks the scope %s; sign in again and grant it", scope)
			refusal.Scopes = []string{scope}
			return refusal
		}
	}
	return nil
}

// challenge returns the WWW-Authenticate header that goes with a refusal, or "".
func (a *authenticator) challenge(r *http.Request, refusal *mcprecord.Refusal) string {
	parameters, scopes := []string{`realm="trilha"`}, a.opts.OIDC.Scopes
	switch {
	case refusal.Scopes != nil:
		parameters = append(parameters, `error="insufficient_scope"`)
		if !slices.Contains(scopes, refusal.Scopes[0]) {
			scopes = append(slices.Clip(scopes), refusal.Scopes[0])
		}
	case refusal.Status != http.StatusUnauthorized:
		return ""
	case r.Header.Get("Authorization") != "":
		parameters = append(parameters, `error="invalid_token"`)
	}
	if a.issuer != nil {
		parameters = append(parameters, fmt.Sprintf("resource_metadata=%q", a.metadataURL()))
	}
	if len(scopes) > 0 {
		parameters = append(parameters, fmt.Sprintf("scope=%q", strings.Join(scopes, " ")))
	}
	return "Bearer " + strings.Join(parameters, ", ")
}
