package mcpaudit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"sync"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// An auditor spells what passes through a server as JSON-RPC again, so that the
// gateway's code can record it.
type auditor struct {
	opts     Options
	recorder *mcprecord.Recorder
	// openers maps a weak pointer to each session to its mcprecord.Caller.
	openers sync.Map
}

// A message is encoded as the SDK encodes it, with version 1 of the library.
type message struct {
	ID     any    `json:"id,omitempty"`
	Method string `json:"method,omitempty"`
	Params any    `json:"params,omitempty"`
	Result any    `json:"result,omitempty"`
	Error  any    `json:"error,omitempty"`
}

// encode returns nothing for what cannot be encoded, which is then refused.
func (m message) encode() []byte {
	data, _ := json.Marshal(m)
	return data
}

func response(id any, result mcp.Result, err error) []byte {
	if err == nil {
		return message{ID: id, Result: &result}.encode()
	}
	failure := jsonrpc.Error{Code: jsonrpc.CodeInternalError}
	if coded, ok := errors.AsType[*jsonrpc.Error](err); ok {
		failure = *coded
	}
	failure.Message = err.Error()
	return message{ID: id, Error: failure}.encode()
}

func errorOf(refusal *mcprecord.Refusal) error {
	return &jsonrpc.Error{Code: int64(refusal.Code), Message: refusal.Error()}
}

func denied(reason string) *mcprecord.Refusal {
	return mcprecord.Refuse(http.StatusForbidden, mcprecord.CodeDenied, "%s", reason)
}

func (a *auditor) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		caller, ok := a.identify(req)
		if !ok {
			return nil, errorOf(denied("every call is recorded under a person's name, and this one has none; " +
				"over HTTP the server needs a token with a UserID, and over stdio its LocalPerson option"))
		}
		session := req.GetSession().(*mcp.ServerSession)
		r := &request{session: session, stream: a.newStream(session, caller)}
		if extra := req.GetExtra(); extra != nil {
			r.stream.Traceparent = extra.Header.Get("Traceparent")
		}
		// The SDK matches the answer to its request, so any id will do here.
		var id any
		if req.GetID().IsValid() {
			id = 1
		}
		m := mcprecord.ReadClient(message{ID: id, Method: method, Params: req.GetParams()}.encode())
		if a.openerOf(session, caller).Owner != caller.Owner {
			return nil, errorOf(r.stream.Deny(ctx, m, denied("the session is not this caller's; initialize a new one")))
		}
		if forward, refusal := r.stream.FromClient(ctx, m); refusal != nil {
			return nil, errorOf(refusal)
		} else if forward.TaskID != "" {
			return nil, errorOf(denied("the task is not this caller's, or is not known"))
		}
		if id == nil {
			return next(ctx, method, req)
		}
		return r.run(context.WithValue(ctx, requestKey{}, r), next, method, req)
	}
}

// run calls the handler of a request that is recorded, and records its outcome.
func (r *request) run(ctx context.Context, next mcp.MethodHandler, method string, req mcp.Request) (mcp.Result, error) {
	// This finds the request still unanswered only after a panic, or a result that cannot be encoded.
	noAnswer := mcprecord.Refuse(http.StatusOK, mcprecord.CodeUpstream, "the handler gave no answer that can be sent")
	defer r.stream.Fail(ctx, mcprecord.StatusError, noAnswer)

	callID := r.stream.CallID()
	if callID != "" {
		req.GetParams().SetMeta(withCallID(req.GetParams().GetMeta(), callID))
	}
	result, err := next(ctx, method, req)

	r.mu.Lock()
	if r.usage != nil {
		r.stream.Reported, _ = json.Marshal(r.usage) // Nothing in it can fail.
	}
	r.mu.Unlock()
	r.stream.WasCancelled = ctx.Err() != nil && r.stream.CallID() != ""
	if d := r.stream.FromServer(ctx, response(1, result, err)); d.Refusal != nil {
		return nil, errorOf(d.Refusal)
	}
	if err != nil {
		return nil, err
	}
	// A handler may return one value to every caller, so the id goes in a copy.
	switch shared := result.(type) {
	case *mcp.CallToolResult:
		return labelled(shared, callID), nil
	case *mcp.ReadResourceResult:
		return labelled(shared, callID), nil
	case *mcp.GetPromptResult:
		return labelled(shared, callID), nil
	}
	return result, nil
}

func labelled[T any, R interface {
	*T
	mcp.Result
}](shared R, callID string) mcp.Result {
	if shared == nil || callID == "" {
		return shared
	}
	own := R(new(*shared))
	own.SetMeta(withCallID(own.GetMeta(), callID))
	return own
}

func withCallID(meta map[string]any, id string) map[string]any {
	own := map[string]any{}
	maps.Copy(own, meta)
	own[mcprecord.MetaCallID] = id
	return own
}

// send records what the server sends of its own accord: progress, logs, sampling
// and, to an older client, elicitation with its answer.
func (a *auditor) send(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		stream := a.streamTo(ctx, req.GetSession().(*mcp.ServerSession))
		if stream == nil {
			return nil, errorOf(denied("nothing is sent to a client that has not said who it is"))
		}
		m := message{Method: method, Params: req.GetParams()}
		if !mcprecord.IsNotification(method) {
			m.ID = rand.Text()
		}
		if d := stream.FromServer(ctx, m.encode()); d.Refusal != nil {
			return nil, errorOf(d.Refusal)
		}
		result, err := next(ctx, method, req)
		if m.ID == nil || err != nil {
			return result, err
		}
		if _, refusal := stream.FromClient(ctx, mcprecord.ReadClient(response(m.ID, result, nil))); refusal != nil {
			return nil, errorOf(refusal)
		}
		return result, nil
	}
}

// streamTo returns nil for a session that nobody has opened. A handler may send
// to other sessions than its own, and what it sends there is not its call's.
func (a *auditor) streamTo(ctx context.Context, session *mcp.ServerSession) *mcprecord.Stream {
	if r := requestIn(ctx); r != nil && r.session == session {
		return r.stream
	}
	if opener, ok := a.openers.Load(weak.Make(session)); ok {
		return a.newStream(session, opener.(mcprecord.Caller))
	}
	return nil
}
