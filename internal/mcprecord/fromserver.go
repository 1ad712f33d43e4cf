package mcprecord

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha/internal/rawjson"
)

// A Delivery is what becomes of a message from the server.
type Delivery struct {
	// Pieces are the message for the client, unless it is refused. They point into it.
	rawjson.Pieces
	// Refusal is set if it is withheld. If it has an ID, that request is to get
	// it as its answer: the client's, or with IsRequest the server's.
	Refusal   *Refusal
	IsRequest bool
}

// FromServer records what must be recorded before the client gets a message.
func (st *Stream) FromServer(ctx context.Context, data []byte) Delivery {
	m := readServer(data)
	d := Delivery{Pieces: rawjson.Pieces{m.raw}, IsRequest: m.Method != "" && m.ID != nil}
	c := st.answered(m)
	switch {
	case c != nil:
		st.session.forget(c)
		if d.Pieces, d.Refusal = st.serverAnswer(ctx, m, c); d.Refusal != nil {
			d.Refusal.ID = c.requestID
		}
	case m.Fault != nil:
		d.Refusal = st.withhold(ctx, m, m.Fault.Reason)
	case m.Method == "" && m.ID != nil:
		d.Refusal = st.withhold(ctx, m, "it answers no request of this caller's")
	default:
		d.Refusal = st.serverMessage(ctx, m)
	}
	if d.Refusal != nil {
		if d.Pieces = nil; d.IsRequest {
			d.Refusal.ID = m.ID
		}
	}
	return d
}

// answered returns the request that m answers, if it answers one.
func (st *Stream) answered(m *Message) *call {
	switch {
	case m.Method != "":
		return nil
	case st.IsShared:
		return st.session.request(m.key)
	case st.call != nil && (m.ID == nil || m.key == idKey(st.call.requestID)):
		return st.call
	}
	return nil
}

func (st *Stream) withhold(ctx context.Context, m *Message, reason string) *Refusal {
	refusal, c := withheld(reason), st.newCall(&Message{Method: m.Method})
	e := c.event(ActionMessage, "", details{Withheld: true})
	e.Execution.Error = refusal.Reason
	_ = c.recorder.record(ctx, e) // It is withheld either way.
	return refusal
}

func (st *Stream) serverAnswer(ctx context.Context, m *Message, c *call) (rawjson.Pieces, *Refusal) {
	unchanged := rawjson.Pieces{m.raw}
	if m.Fault != nil {
		refusal := withheld(m.Fault.Reason)
		c.abandon(ctx, StatusError, refusal.Reason)
		return nil, refusal
	}
	o := outcomeOf(m.envelope)
	if o.readReport(st.Reported.Object()); st.WasCancelled {
		o.Status, o.Error = StatusCancelled, "the client cancelled it, or left"
	}
	isResult := m.envelope.Get("result").Kind() == '{'
	switch {
	case c.isDecoy && o.Status == StatusOK:
		return nil, withheld("the task is not known")
	case c.isDecoy:
		return unchanged, c.note(ctx, details{}, o.content, true)
	case c.task != nil:
		return unchanged, c.taskAnswer(ctx, o)
	case c.method == "tasks/list" && isResult:
		own := st.ownTasks(o.members)
		return m.envelope.With("result", own), c.end(ctx, outcomeWith(StatusOK, own))
	}
	var refusal *Refusal
	if handle := taskHandle(o); handle != nil && c.rule.isCall() {
		refusal = c.beginTask(ctx, o, handle)
	} else {
		refusal = c.end(ctx, o, c.questionsIn(o)...)
	}
	if !c.rule.isCall() || !isResult {
		return unchanged, refusal
	}
	return m.withCallID("result", o.members, c.id), refusal
}

// serverMessage records a server's request or notification, or an error that
// answers nothing in particular.
func (st *Stream) serverMessage(ctx context.Context, m *Message) *Refusal {
	if m.Method == "notifications/tasks" || m.Method == "notifications/tasks/status" {
		return st.taskNotification(ctx, m)
	}
	c, inferred := st.causeOf(m)
	if c.caller.Owner != st.caller.Owner {
		return st.withhold(ctx, m, "it is about another caller's task")
	}
	content := m.envelope.Get("params")
	if m.Method == "" {
		content = m.envelope.Get("error")
	}
	d := details{Method: scrubbed(m.Method), Inferred: inferred}
	if m.ID == nil {
		return c.note(ctx, d, content, isHousekeeping(m))
	}
	var refusal *Refusal
	q := newQuestion(c, m.Method, m.params)
	if q.isForHuman {
		e := q.event(d, m.params)
		if refusal = c.describe(ctx, &e, outcomeWith("", content)); refusal == nil && c.recorder.record(ctx, e) != nil {
			refusal = notDelivered()
		}
	} else {
		refusal = c.note(ctx, d, content, isHousekeeping(m))
	}
	if refusal == nil {
		c.recorder.questions.Add(st.questionKey(m.key), awaited{q, 1})
	}
	return refusal
}

// causeOf returns the call that a server's message belongs to, or a new one. A
// shared stream may not say, and then the only call in progress is inferred.
func (st *Stream) causeOf(m *Message) (c *call, inferred bool) {
	if task, ok := st.session.recorder.tasks.Get(m.meta.Get(metaRelatedTask).Object().Get(keyTaskID).Text()); ok {
		return task, false
	}
	if st.call != nil {
		return cmp.Or(st.call.task, st.call), false
	}
	running := slices.DeleteFunc(st.waiting(), func(c *call) bool { return c.ended.Load() || !c.rule.isCall() })
	if token := idKey(m.params.Get("progressToken")); token != "" {
		if i := slices.IndexFunc(running, func(c *call) bool { return c.progressKey == token }); i >= 0 {
			return running[i], false
		}
	} else if len(running) == 1 {
		return running[0], true
	}
	return st.newCall(&Message{Method: m.Method}), false
}

// Rejected records an HTTP error whose body is not the request's answer, before
// the client gets that body.
func (st *Stream) Rejected(ctx context.Context, status int, body []byte) *Refusal {
	content := rawjson.Quote(string(body))
	waiting := st.waiting()
	if len(waiting) == 0 {
		return st.newCall(&Message{}).note(ctx, details{}, content, true)
	}
	c, o := waiting[0], outcomeWith(StatusError, content)
	st.session.forget(c)
	if o.Error = fmt.Sprintf("HTTP %d", status); status >= 500 {
		o.Status = StatusUnknown // A proxy may have given up on a tool that goes on.
	}
	if refusal := c.end(ctx, o); refusal != nil {
		return refusal.answering(c.requestID)
	}
	return nil
}

// IsAnswer reports whether data looks like the JSON-RPC response to the stream's request.
func (st *Stream) IsAnswer(data []byte) bool {
	m := read(data)
	return st.answered(m) != nil && m.envelope.Get("jsonrpc") != nil && (m.envelope.Get("error") != nil || m.envelope.Get("result") != nil)
}
