package gateway

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// An exchange is one HTTP request and its response.
type exchange struct {
	*Gateway
	w       http.ResponseWriter
	r       *http.Request
	caller  mcprecord.Caller
	message *mcprecord.Message

	session   *mcprecord.Session
	sessionID string
	stream    *mcprecord.Stream
	// isResumable is whether the client holds an event id of the stream.
	isResumable bool
}

func (g *Gateway) serveMCP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Gateway: g, w: w, r: r, message: &mcprecord.Message{}, sessionID: r.Header.Get(headerSession)}
	// These refusals are not recorded: a stranger must not be able to fill the trail.
	refusal := g.checkOrigin(r)
	if refusal == nil {
		x.caller, refusal = g.callers.identify(r)
	}
	if refusal != nil {
		x.refuse(refusal)
		return
	}
	if r.Method == http.MethodPost && !x.readMessage() {
		return
	}
	forward, refusal := x.admit(r.Context())
	if refusal != nil {
		x.refuse(refusal)
		return
	}
	x.relay(forward)
}

// readMessage returns false if the client has gone.
func (x *exchange) readMessage() bool {
	// A deadline that stayed would cut a long response short.
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout))
	body, err := io.ReadAll(io.LimitReader(x.r.Body, mcprecord.MaxRequestBytes+1))
	if err != nil {
		http.Error(x.w, "trilha: the request's body did not arrive whole", http.StatusBadRequest)
		return false
	}
	_ = control.SetReadDeadline(time.Time{})
	x.message = mcprecord.ReadClient(body)
	return true
}

// admit records the request, or its refusal.
func (x *exchange) admit(ctx context.Context) (mcprecord.Forward, *mcprecord.Refusal) {
	sessionRefusal := x.findSession()
	x.stream = x.session.NewStream(x.caller)
	x.stream.Protocol, x.stream.Traceparent = x.r.Header.Get(headerProtocol), x.r.Header.Get("Traceparent")
	if refusal := x.stream.Admit(ctx, x.message); refusal != nil {
		return mcprecord.Forward{}, refusal
	}
	refusal := cmp.Or(x.callers.checkScopes(x.caller), sessionRefusal, checkHeaders(x.r, x.message))
	if refusal == nil && x.r.Header.Get(headerLastEventID) != "" {
		refusal = x.resume()
	}
	switch {
	case refusal != nil:
		return mcprecord.Forward{}, x.stream.Deny(ctx, x.message, refusal)
	case x.r.Method != http.MethodPost:
		return mcprecord.Forward{}, nil
	}
	return x.stream.FromClient(ctx, x.message)
}

// findSession treats someone else's session as one that does not exist, which
// makes a client start its own.
func (x *exchange) findSession() *mcprecord.Refusal {
	if known, ok := x.memory.sessions.Get(x.sessionID); ok && known.owner == x.caller.Owner {
		x.session = known.Session
		return nil
	}
	agent, _ := x.memory.agents.Get(x.agentKey())
	x.session = x.recorder.NewSession(agent)
	if x.sessionID == "" {
		return nil
	}
	return mcprecord.Refuse(http.StatusNotFound, mcprecord.CodeInvalidRequest, "the session is not this caller's, or has ended; initialize a new one")
}

func (x *exchange) agentKey() digest { return digestOf(x.caller.Owner, x.r.UserAgent()) }

func (x *exchange) eventKey(id string) digest { return digestOf(x.caller.Owner, x.sessionID, id) }

// resume finds the stream by its event, since JSON-RPC ids repeat.
func (x *exchange) resume() *mcprecord.Refusal {
	stream, ok := x.memory.streams.Get(x.eventKey(x.r.Header.Get(headerLastEventID)))
	if !ok {
		return mcprecord.Refuse(http.StatusBadRequest, mcprecord.CodeInvalidRequest, "this caller was sent no event with that id, or it is too old to resume from")
	}
	x.stream, x.isResumable = stream, true
	return nil
}

// noteSession gives a new session to the caller who opened it, and forgets one that has ended.
func (x *exchange) noteSession(response *http.Response) {
	switch id := response.Header.Get(headerSession); {
	case x.sessionID == "" && id != "":
		x.sessionID = id
		x.session.SetID(id)
		x.memory.sessions.Add(id, ownedSession{x.session, x.caller.Owner})
	case x.r.Method == http.MethodDelete && response.StatusCode < http.StatusMultipleChoices:
		x.memory.sessions.Remove(x.sessionID)
	case x.sessionID == "" && x.message.Method == "initialize":
		x.memory.agents.Add(x.agentKey(), x.session.Agent())
	}
}

// refuse answers a request before any other answer has begun.
func (x *exchange) refuse(refusal *mcprecord.Refusal) {
	if challenge := x.callers.challenge(x.r, refusal); challenge != "" {
		x.w.Header().Set("WWW-Authenticate", challenge)
	}
	status, body := refusal.Status, refusal.Response()
	x.w.Header().Set("Content-Type", "application/json")
	switch {
	case status == http.StatusNotFound:
		// A client starts a new session only if this has no JSON-RPC error in it.
		x.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		body = rawjson.Pieces{[]byte(refusal.Error())}
	case status != http.StatusOK || refusal.ID != nil:
	case refusal.Code == mcprecord.CodeNotRecorded: // No request can take it as its answer.
		status = http.StatusServiceUnavailable
	case refusal.Code == mcprecord.CodeUpstream:
		status = http.StatusBadGateway
	default:
		status = http.StatusBadRequest
	}
	x.send(status, body)
}
