// Package mcpaudit records every call to an MCP server that is built on the
// official Go SDK, as "trilha mcp" does from outside:
//
//	mcpaudit.Install(server, client, mcpaudit.Options{})
//
// A handler runs only once its call is recorded, and its result leaves only once
// the outcome is. The person is the UserID of the token that
// [auth.RequireBearerToken] validated. docs/mcp.md describes the records.
package mcpaudit

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// JobLabel is the key of the BigQuery job label whose value is a [CallID].
const JobLabel = mcprecord.JobLabel

// CallIDKey is where a client finds the [CallID] in the _meta of a result.
const CallIDKey = mcprecord.MetaCallID

// Access says who may call a tool. A denial wins. With nothing to allow, all
// others may; otherwise they need one of the roles or scopes. The role * is everyone's.
type Access = mcprecord.Access

// Options are all optional.
type Options struct {
	// Name is the server's name in the records.
	Name string
	// LocalPerson is who calls over stdio, where there is no token. It never
	// stands in for an HTTP caller.
	LocalPerson string
	// PersonClaim names the person in the token's Extra, in place of its UserID.
	// RolesClaim names their roles there, and is "roles" by default.
	PersonClaim, RolesClaim string
	// Services are the service identities that may call: tokens with no person,
	// or whose subject is the client_id in their Extra.
	Services []string
	// Tools are by name, or by a pattern that ends in *. The most exact one applies.
	Tools map[string]Access
	// QueryArguments name, by tool, the argument that is its query.
	QueryArguments map[string]string
	// IDColumns are the keys and columns whose values in a result identify people.
	IDColumns []string
	// Logger is told of records that could not be written: slog's default if nil.
	Logger *slog.Logger
}

// Install adds the middleware to server. Call it after adding any other, so that
// it sees what really comes and goes. Like [mcp.AddTool], it panics on a mistake
// in the program: an id column that cannot be one.
func Install(server *mcp.Server, client *trilha.Client, opts Options) {
	recorder, err := mcprecord.NewRecorder(client, mcprecord.Settings{
		Server: opts.Name, Tools: opts.Tools, QueryArguments: opts.QueryArguments, IDColumns: opts.IDColumns, Services: opts.Services,
	}, cmp.Or(opts.Logger, slog.Default()))
	if err != nil {
		panic("mcpaudit: " + err.Error())
	}
	a := &auditor{opts: opts, recorder: recorder}
	server.AddReceivingMiddleware(a.receive)
	server.AddSendingMiddleware(a.send)
}

// A request is what a handler's context holds.
type request struct {
	session *mcp.ServerSession
	stream  *mcprecord.Stream

	mu    sync.Mutex
	usage *Usage
}

type requestKey struct{}

func requestIn(ctx context.Context) *request {
	r, _ := ctx.Value(requestKey{}).(*request)
	return r
}

// CallID returns the id of the call that a handler is serving, which is its
// records' correlation_id. Outside an audited call it returns "".
func CallID(ctx context.Context) string {
	if r := requestIn(ctx); r != nil {
		return r.stream.CallID()
	}
	return ""
}

// Usage is what a tool knows of the work that it did. What it leaves out is
// recorded as unknown.
type Usage struct {
	Query         string   `json:"query,omitempty"`
	JobID         string   `json:"job_id,omitempty"`
	MetricVersion string   `json:"metric_version,omitempty"`
	Tables        []string `json:"tables,omitempty"`
	Rows          *int64   `json:"rows,omitempty"`
	BytesBilled   *int64   `json:"bytes_billed,omitempty"`
}

// Report puts usage in the record of the call's outcome, whether or not the
// handler then fails. A later report replaces an earlier one. The client is not
// told. Outside an audited call it does nothing.
func Report(ctx context.Context, usage Usage) {
	if r := requestIn(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.usage = &usage
	}
}
