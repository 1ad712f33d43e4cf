package mcpaudit

import (
	"cmp"
	"maps"
	"runtime"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// identify reads the request's own token. The context's is that of initialize.
func (a *auditor) identify(req mcp.Request) (mcprecord.Caller, bool) {
	extra := req.GetExtra()
	if extra == nil || extra.TokenInfo == nil {
		isLocal := extra == nil || extra.Header == nil
		return mcprecord.Caller{ID: a.opts.LocalPerson, Auth: "local", Owner: "local"}, isLocal && a.opts.LocalPerson != ""
	}
	claims := map[string]any{}
	maps.Copy(claims, extra.TokenInfo.Extra)
	const userID = "UserID"
	if id := extra.TokenInfo.UserID; id != "" {
		claims[userID] = id
		if claims["sub"] == nil {
			claims["sub"] = id
		}
	}
	caller, ok := mcprecord.Claims{Person: cmp.Or(a.opts.PersonClaim, userID), Roles: cmp.Or(a.opts.RolesClaim, "roles")}.Caller(claims)
	caller.Scopes = extra.TokenInfo.Scopes
	return caller, ok
}

// openerOf returns who opened a session. If nobody has, it is now caller.
func (a *auditor) openerOf(session *mcp.ServerSession, caller mcprecord.Caller) mcprecord.Caller {
	key := weak.Make(session)
	opener, isKnown := a.openers.LoadOrStore(key, caller)
	if !isKnown {
		runtime.AddCleanup(session, func(key weak.Pointer[mcp.ServerSession]) { a.openers.Delete(key) }, key)
	}
	return opener.(mcprecord.Caller)
}

// newStream starts the stream of one request, or of one message outside any.
func (a *auditor) newStream(session *mcp.ServerSession, caller mcprecord.Caller) *mcprecord.Stream {
	var agent trilha.Agent
	params := cmp.Or(session.InitializeParams(), &mcp.InitializeParams{})
	if params.ClientInfo != nil {
		agent = trilha.Agent{Name: params.ClientInfo.Name, Version: params.ClientInfo.Version}
	}
	scope := a.recorder.NewSession(agent)
	scope.SetID(session.ID())
	stream := scope.NewStream(caller)
	stream.Protocol = params.ProtocolVersion
	return stream
}
