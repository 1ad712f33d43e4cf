package mcprecord

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// A Forward is a client's message as the server is to get it.
type Forward struct {
	rawjson.Pieces
	// TaskID is set if it replaces the one that the client sent.
	TaskID string
}

// FromClient records what must be recorded before the server gets m.
func (st *Stream) FromClient(ctx context.Context, m *Message) (Forward, *Refusal) {
	if refusal := st.Admit(ctx, m); refusal != nil {
		return Forward{}, refusal
	}
	var refusal *Refusal
	switch {
	case m.Method == "":
		refusal = st.clientAnswer(ctx, m)
	case m.ID == nil:
		refusal = st.clientNotification(ctx, m)
	default:
		return st.clientRequest(ctx, m)
	}
	return Forward{Pieces: rawjson.Pieces{m.raw}}, refusal
}

// Admit refuses, on the record, a caller who may send nothing and a message with a fault.
func (st *Stream) Admit(ctx context.Context, m *Message) *Refusal {
	if refusal := st.session.recorder.settings.admit(st.caller); refusal != nil {
		return st.Deny(ctx, m, refusal)
	}
	if m.Fault != nil {
		return st.Deny(ctx, m, m.Fault)
	}
	return nil
}

// Deny records that m is refused, and returns what to tell the client.
func (st *Stream) Deny(ctx context.Context, m *Message, why *Refusal) *Refusal {
	c := st.newCall(m)
	var proposal []byte
	if m.Fault == nil {
		proposal = c.readProposal(m)
	}
	if c.deny(ctx, proposal, why.Reason) != nil {
		why = notSent()
	}
	if m.Method == "" {
		return why // Its id, if it has one, is that of a request of the server's.
	}
	return why.answering(m.ID)
}

// readProposal returns what a request asks for, and notes the query in it.
func (c *call) readProposal(m *Message) []byte {
	if c.rule.nameKey != "name" {
		if params := m.params.Without("_meta", "inputResponses", "requestState"); len(params) > 0 {
			return params.Pieces().Join()
		}
		return nil
	}
	arguments := m.params.Get("arguments")
	name, _ := m.Name()
	if argument, ok := c.recorder.settings.QueryArguments[name]; ok && m.Method == methodCallTool {
		c.query = shorten(arguments.Object().Get(argument).Text(), maxQueryBytes)
	}
	return arguments
}

func (st *Stream) clientRequest(ctx context.Context, m *Message) (Forward, *Refusal) {
	recorder, c := st.session.recorder, st.newCall(m)
	name, _ := m.Name()
	if m.Method == methodCallTool {
		if refusal := recorder.settings.allowTool(st.caller, name); refusal != nil {
			return Forward{}, st.Deny(ctx, m, refusal)
		}
	}
	proposal, forward := c.readProposal(m), Forward{Pieces: rawjson.Pieces{m.raw}}
	if c.rule.isCall() {
		c.fingerprint = fingerprint(m.Method, name, proposal)
		forward.Pieces = m.withCallID("params", m.params, c.id)
	} else if c.rule.nameKey == keyTaskID {
		if c.task = st.task(name); c.task != nil {
			c.base.CorrelationID = c.task.id
		} else {
			// The server is asked about a task that cannot exist. Its answer is then
			// in its revision's own terms, and tells nothing of anyone's tasks.
			c.isDecoy, forward.TaskID = true, rand.Text()
			forward.Pieces = m.envelope.With("params", m.params.With(keyTaskID, rawjson.Quote(forward.TaskID))...)
		}
	}
	if !st.session.expect(m.key, c) {
		return Forward{}, st.Deny(ctx, m, invalid("a request with this id is still unanswered; give each request an id of its own"))
	}
	var err error
	if c.isDecoy {
		err = c.deny(ctx, proposal, "the task is not this caller's, or is not known")
	} else if c.rule.evidence == beforeAndAfter {
		err = c.start(ctx, m, proposal)
	}
	if err != nil {
		st.session.forget(c)
		return Forward{}, st.unrecorded(ctx, m, err)
	}
	if !st.IsShared {
		st.call = c
	}
	return forward, nil
}

// unrecorded refuses a message whose record failed. If that was for what it
// holds, the refusal is recorded without it.
func (st *Stream) unrecorded(ctx context.Context, m *Message, err error) *Refusal {
	problem, ok := errors.AsType[*trilha.Problem](err)
	if !ok || problem.Status != http.StatusRequestEntityTooLarge {
		return notSent().answering(m.ID)
	}
	m.Fault = Refuse(http.StatusOK, CodeInvalidParams, "the message is too large or too deeply nested to record, so it was not sent to the server; "+
		"keep it under %d MiB and 60 levels", MaxRequestBytes>>20)
	return st.Deny(ctx, m, m.Fault)
}

func (st *Stream) clientNotification(ctx context.Context, m *Message) *Refusal {
	switch {
	case m.Method == "notifications/cancelled":
		// It is passed on even if this fails: stopping a tool is always safe.
		if c := st.session.request(idKey(m.params.Get("requestId"))); c != nil {
			c.abandon(ctx, StatusCancelled, "the client cancelled it")
		}
	case m.Method == "notifications/progress", isHousekeeping(m):
	default:
		c := st.newCall(m)
		e := c.event(ActionRequest, "", details{})
		e.Proposal = c.readProposal(m)
		if err := c.recorder.record(ctx, e); err != nil {
			return st.unrecorded(ctx, m, err)
		}
	}
	return nil
}

// clientAnswer passes only the answer to a request that this caller was sent.
func (st *Stream) clientAnswer(ctx context.Context, m *Message) *Refusal {
	key := st.questionKey(m.key)
	q := st.session.recorder.takeQuestion(key)
	switch {
	case q == nil:
		return st.Deny(ctx, m, invalid("the server has no unanswered request with this id"))
	case !q.isForHuman:
		return nil
	}
	if err := q.call.recorder.record(ctx, q.answer(q.call, st.caller, m.envelope.Get("result").Object())); err != nil {
		q.call.recorder.putQuestion(key, q) // The client may try again.
		return st.unrecorded(ctx, m, err).answering(nil)
	}
	return nil
}
