package mcpaudit_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/mcpaudit"
)

const (
	cpf       = "529.982.247-25"
	withState = "2025-11-25"
	stateless = "2026-07-28"
)

// A rig is a real trail and an audited server, whose one tool a test scripts.
type rig struct {
	*testing.T
	trail  *st.Server
	server *mcp.Server
	tool   atomic.Pointer[mcp.ToolHandler]
	// token is what the client shows: a user's id, or a service's after "service:".
	token   atomic.Value
	runs    atomic.Int64
	checked int
}

func newRig(t *testing.T, opts mcpaudit.Options) *rig {
	t.Parallel()
	r := &rig{T: t, trail: st.Start(t, st.Config(t)), server: mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)}
	r.token.Store("ana")
	r.on(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return rows, nil })
	r.server.AddTool(&mcp.Tool{Name: "run_sql", InputSchema: map[string]any{"type": "object"}},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			r.runs.Add(1)
			return (*r.tool.Load())(ctx, req)
		})
	client, err := trilha.NewClient(trilha.Options{URL: r.trail.URL, Token: r.trail.As("writer").Token, RetryFor: -1})
	st.Check(t, err)
	opts.Logger = slog.New(slog.DiscardHandler)
	mcpaudit.Install(r.server, client, opts)
	return r
}

// rows is shared by all calls, as a handler's cached result would be.
var rows = &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "<" + cpf + ">"}}}

func (r *rig) on(tool mcp.ToolHandler) { r.tool.Store(&tool) }

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", fmt.Sprint("Bearer ", r.token.Load()))
	return http.DefaultTransport.RoundTrip(request)
}

func verify(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	info := &auth.TokenInfo{Expiration: time.Now().Add(time.Hour), Scopes: []string{"mcp"}}
	if service, ok := strings.CutPrefix(token, "service:"); ok {
		info.Extra = map[string]any{"client_id": service}
	} else {
		info.UserID, info.Extra = token, map[string]any{"roles": []string{token + "s-role"}}
	}
	return info, nil
}

func (r *rig) tryHTTP(revision string, guard func(http.Handler) http.Handler) (*mcp.ClientSession, error) {
	endpoint := httptest.NewServer(guard(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return r.server }, &mcp.StreamableHTTPOptions{Stateless: revision == stateless})))
	r.Cleanup(endpoint.Close)
	return r.try(revision, &mcp.StreamableClientTransport{Endpoint: endpoint.URL, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true})
}

func (r *rig) try(revision string, transport mcp.Transport) (*mcp.ClientSession, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "chat", Version: "7"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}).Connect(r.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err == nil {
		r.Cleanup(func() { _ = session.Close() })
	}
	return session, err
}

func (r *rig) connect(revision string) *mcp.ClientSession {
	session, err := r.tryHTTP(revision, auth.RequireBearerToken(verify, nil))
	st.Check(r, err)
	return session
}

func (r *rig) call(session *mcp.ClientSession) (*mcp.CallToolResult, error) {
	return session.CallTool(r.Context(), &mcp.CallToolParams{Name: "run_sql", Arguments: map[string]any{"sql": "SELECT 1"}})
}

// want waits for the records since its last call.
func (r *rig) want(steps string) (found []st.Found) {
	r.Helper()
	var got []string
	for deadline := time.Now().Add(30 * time.Second); len(got) <= strings.Count(steps, ",") && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		found, got = r.trail.Find("source=mcp")[r.checked:], nil
		for _, f := range found {
			got = append(got, strings.TrimSpace(strings.TrimPrefix(f.Action, "mcp.")+" "+f.Execution.Status+f.Decision))
		}
	}
	if r.checked += len(found); strings.Join(got, ", ") != steps {
		r.Fatalf("the records are %q, want %s", got, steps)
	}
	return found
}

func (r *rig) has(text any, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if got := fmt.Sprintf("%s", text); !strings.Contains(got, part) {
			r.Fatalf("%s is not in %s", part, got)
		}
	}
}

func TestACall(t *testing.T) {
	r := newRig(t, mcpaudit.Options{Name: "warehouse"})
	r.on(func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		id := mcpaudit.CallID(ctx)
		if got := r.trail.IDs("correlation_id=" + id); got != id+".started" || req.Params.Meta[mcprecord.MetaCallID] != id {
			t.Errorf("as the tool ran, the trail had %q", got)
		}
		mcpaudit.Report(ctx, mcpaudit.Usage{Query: "SELECT 1", JobID: "job_" + id, Rows: new(int64(0))})
		return rows, nil
	})
	for _, revision := range []string{withState, stateless} {
		result, err := r.call(r.connect(revision))
		st.Check(t, err)
		id, found := result.Meta[mcprecord.MetaCallID].(string), r.want("tool_call started, tool_call ok")
		r.has(found[0].Text, `"correlation_id":"`+id, `"proposal":{"sql":"SELECT 1"}`, `"agent":{"name":"chat","version":"7"}`,
			`"id":"ana","permissions":["mcp"],"role":"anas-role","type":"user"`, `"protocol":"`+revision+`","server":"warehouse"`)
		r.has(found[1].Text, `"job_id":"job_`+id+`","query":"SELECT 1"`, `"rows":0`)
		if found[1].Execution.BytesBilled != nil || rows.Meta[mcprecord.MetaCallID] != nil {
			t.Errorf("a cost was made up, or the handler's own value was changed: %s", found[1].Text)
		}
		revealed := r.trail.Post("/v1/events/"+id+".ended/reveal", `{"reason":"a test"}`).OK()
		r.has(revealed, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(`{"content":[{"text":"<`+cpf+`>","type":"text"}]}`))))
		r.has(r.trail.IDs("person="+cpf), id+".ended")
	}
}

func TestWithoutTheTrail(t *testing.T) {
	r := newRig(t, mcpaudit.Options{})
	session := r.connect(stateless)
	r.on(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		r.trail.Stop()
		return rows, nil
	})
	for _, want := range []string{"it is withheld", "it was not sent"} {
		result, err := r.call(session)
		if r.has(err, want); result != nil || r.runs.Load() != 1 {
			t.Errorf("got %v after %d runs", result, r.runs.Load())
		}
	}
}

func TestFailuresAndCancellation(t *testing.T) {
	r := newRig(t, mcpaudit.Options{})
	session := r.connect(withState)
	r.on(func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		mcpaudit.Report(ctx, mcpaudit.Usage{BytesBilled: new(int64(5))})
		return nil, errors.New("no access to " + cpf)
	})
	_, err := r.call(session)
	r.has(err, cpf)
	r.has(r.want("tool_call started, tool_call error")[1].Text, `"bytes_billed":5`, "mentions")

	r.on(func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: make(chan int)}, nil
	})
	_, err = r.call(session)
	r.has(err, "withheld")
	r.want("tool_call started, tool_call error")

	calling, cancel := context.WithCancel(t.Context())
	r.on(func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	_, _ = session.CallTool(calling, &mcp.CallToolParams{Name: "run_sql"})
	r.want("tool_call started, tool_call cancelled")
}

func TestOtherCarriers(t *testing.T) {
	r := newRig(t, mcpaudit.Options{})
	r.on(func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if req.Params.InputResponses == nil {
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"ok": &mcp.ElicitParams{Message: "Run it?"}}}, nil
		}
		progress := &mcp.ProgressNotificationParams{ProgressToken: 1, Message: cpf}
		return &mcp.CallToolResult{}, req.Session.NotifyProgress(ctx, progress)
	})
	for revision, want := range map[string]string{
		withState: "tool_call started, elicitation, elicitation approved, message, tool_call ok",
		stateless: "tool_call started, elicitation, tool_call ok, elicitation approved, tool_call started, message, tool_call ok",
	} {
		session := r.connect(revision)
		_, err := r.call(session)
		st.Check(t, err)
		r.has(r.want(want)[1].ShownToHuman, "Run it?")
		_, err = session.ListTools(t.Context(), nil)
		st.Check(t, err)
		r.want("request ok")
	}
	for session := range r.server.Sessions() {
		if session.ID() != "" {
			// With no stream open it is not delivered, but that is found out only afterwards.
			_ = session.NotifyProgress(context.Background(), &mcp.ProgressNotificationParams{ProgressToken: 1, Message: cpf})
		}
	}
	r.has(r.want("message")[0].Actor.ID, "ana")
	if got := len(r.trail.Find("person=" + cpf)); got != 3 {
		t.Errorf("%d records mention the customer, want 3", got)
	}
}

func TestWhoMayCall(t *testing.T) {
	r := newRig(t, mcpaudit.Options{
		LocalPerson: "carla", Services: []string{"nightly", "hourly"}, Tools: map[string]mcpaudit.Access{"run_*": {DenyRoles: []string{"bobs-role"}}},
	})
	_, err := r.tryHTTP(withState, func(unguarded http.Handler) http.Handler { return unguarded })
	r.has(err, "this one has none")

	session := r.connect(stateless)
	for token, want := range map[string]string{"bob": "denied to you", "service:other": "names a service"} {
		r.token.Store(token)
		_, err = r.call(session)
		r.has(err, want)
		r.want("tool_call denied")
	}

	// The SDK binds a session only to a UserID, which these have not.
	r.token.Store("service:nightly")
	session = r.connect(withState)
	_, err = r.call(session)
	st.Check(t, err)
	r.has(r.want("tool_call started, tool_call ok")[0].Text, `"no_person":true`, `"id":"nightly"`)
	r.token.Store("service:hourly")
	_, err = r.call(session)
	r.has(err, "not this caller's")
	r.want("tool_call denied")

	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err = r.server.Connect(t.Context(), serverEnd, nil)
	st.Check(t, err)
	session, err = r.try(stateless, clientEnd)
	st.Check(t, err)
	_, err = r.call(session)
	st.Check(t, err)
	r.has(r.want("tool_call started, tool_call ok")[0].Text, `"auth":"local","id":"carla"`)
	if r.runs.Load() != 2 {
		t.Errorf("the tool ran %d times, want 2", r.runs.Load())
	}
}

func TestItLinksNoStorageEngine(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	st.Check(t, err)
	for _, heavy := range []string{"pebble", "pgx", "internal/store", "internal/trail", "internal/vault"} {
		if strings.Contains(string(output), heavy) {
			t.Errorf("an application would link %s", heavy)
		}
	}
}
