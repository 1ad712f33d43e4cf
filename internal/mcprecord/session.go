package mcprecord

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// A Session is the scope of JSON-RPC ids: an MCP session, a stdio connection, or
// one request where there is neither. It is safe for concurrent use.
type Session struct {
	recorder *Recorder

	mu       sync.Mutex
	id       string
	agent    trilha.Agent
	protocol string
	// unanswered are by the key of their id. A cancelled request stays, since
	// its answer may yet come.
	unanswered map[string]*call
}

// NewSession starts a session, with the client's name for itself if that is known.
func (r *Recorder) NewSession(agent trilha.Agent) *Session {
	return &Session{recorder: r, agent: fittedAgent(agent), unanswered: map[string]*call{}}
}

func fittedAgent(a trilha.Agent) trilha.Agent {
	return trilha.Agent{Name: scrubbed(a.Name), Version: scrubbed(a.Version)}
}

func agentOf(clientInfo rawjson.Value) trilha.Agent {
	info := clientInfo.Object()
	return fittedAgent(trilha.Agent{Name: info.Get("name").Text(), Version: info.Get("version").Text()})
}

// SetID gives the session the id that its server chose.
func (s *Session) SetID(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = identifier(id)
}

// Agent returns what the client called itself when it initialised.
func (s *Session) Agent() trilha.Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.agent
}

// expect returns false if a request with that id is still unanswered.
func (s *Session) expect(key string, c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unanswered[key] != nil {
		return false
	}
	s.unanswered[key] = c
	return true
}

func (s *Session) forget(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := idKey(c.requestID); s.unanswered[key] == c {
		delete(s.unanswered, key)
	}
}

func (s *Session) request(key string) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unanswered[key]
}

func (s *Session) requests() []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.unanswered))
}

// A Stream is a way by which the server's messages come back to one caller: the
// answer to one HTTP request, or all of a stdio connection.
type Stream struct {
	session *Session
	caller  Caller
	// Protocol and Traceparent are the transport's word, for a message that has none.
	Protocol, Traceparent string
	// IsShared says that it carries the answers to all of the session's requests.
	IsShared bool
	// Reported and WasCancelled are what a server's own process knows of the
	// answer that comes next. Reported has the form of [MetaExecution].
	Reported     rawjson.Value
	WasCancelled bool

	// call is the request that an unshared stream answers.
	call *call
}

// NewStream starts a stream.
func (s *Session) NewStream(caller Caller) *Stream { return &Stream{session: s, caller: caller} }

// CallID returns the id of the call that an unshared stream answers, or "" if
// its request is no call.
func (st *Stream) CallID() string {
	if st.call == nil || !st.call.rule.isCall() {
		return ""
	}
	return st.call.id
}

func (st *Stream) newCall(m *Message) *call {
	s := st.session
	s.mu.Lock()
	if m.Method == "initialize" && m.Fault == nil {
		s.agent, s.protocol = agentOf(m.params.Get("clientInfo")), scrubbed(m.params.Get("protocolVersion").Text())
	}
	sessionID, agent, protocol := s.id, s.agent, s.protocol
	s.mu.Unlock()

	c := &call{
		recorder: s.recorder, id: newCallID(), caller: st.caller, method: identifier(m.Method), rule: ruleOf(m.Method), began: time.Now(),
		requestID: m.ID, progressKey: idKey(m.meta.Get("progressToken")),
		details: details{Server: s.recorder.settings.Server, Protocol: scrubbed(cmp.Or(m.Protocol(), st.Protocol, protocol))},
	}
	c.base = trilha.Event{
		Actor: trilha.Actor(st.caller.party()), Agent: cmp.Or(agentOf(m.meta.Get(metaClientInfo)), agent),
		CorrelationID: c.id, SessionID: sessionID, Source: "mcp", IP: st.caller.IP,
		TraceID: cmp.Or(traceID(m.meta.Get("traceparent").Text()), traceID(st.Traceparent)),
	}
	if name, _ := m.Name(); c.rule.isCall() {
		if c.rule.action == ActionResourceRead {
			masked := mask.Address(name)
			name, c.hasPersonalAddress = masked, masked != name
		}
		c.base.Subject = trilha.Ref{Type: c.rule.subjectType, ID: scrubbed(name)}
	} else if m.Method != "" {
		c.base.Subject = trilha.Ref{Type: "method", ID: scrubbed(m.Method)}
	}
	return c
}

// waiting returns the requests that are owed an answer on this stream.
func (st *Stream) waiting() []*call {
	switch {
	case st.IsShared:
		return st.session.requests()
	case st.call != nil && st.session.request(idKey(st.call.requestID)) == st.call:
		return []*call{st.call}
	}
	return nil
}

// IsWaiting reports whether a request is owed an answer on this stream.
func (st *Stream) IsWaiting() bool { return len(st.waiting()) > 0 }

// Fail ends the requests that will now get no answer from the server, and returns
// the refusal to answer each with.
func (st *Stream) Fail(ctx context.Context, status string, why *Refusal) (answers []*Refusal) {
	for _, c := range st.waiting() {
		st.session.forget(c)
		c.abandon(ctx, status, why.Reason)
		answers = append(answers, new(*why).answering(c.requestID))
	}
	return answers
}

// Detach notes that the stream has closed. A request that neither an answer nor
// a cancellation ends within wait is then recorded as unknown.
func (st *Stream) Detach(wait time.Duration, why string) {
	for _, c := range st.waiting() {
		c.expire(wait, why)
	}
}

// Reattach undoes Detach.
func (st *Stream) Reattach() { st.Detach(0, "") }
