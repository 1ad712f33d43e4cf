package mcprecord

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/trilha-audit/trilha/internal/rawjson"
)

// maxTaskWait is how long a task's outcome is awaited, if its server sets no shorter life.
const maxTaskWait = 24 * time.Hour

// taskHandle returns the task that a result is, in either revision's form.
func taskHandle(o outcome) rawjson.Object {
	handle := o.members.Get("task").Object()
	if o.members.Get("resultType").Text() == "task" {
		handle = o.members
	}
	if o.Status != StatusOK || handle.Get(keyTaskID).Text() == "" {
		return nil
	}
	return handle
}

// task returns the call that started a task, if that was this caller's.
func (st *Stream) task(id string) *call {
	if c, ok := st.session.recorder.tasks.Get(id); ok && c.caller.Owner == st.caller.Owner {
		return c
	}
	return nil
}

// beginTask records a handle, which is not an outcome.
func (c *call) beginTask(ctx context.Context, o outcome, handle rawjson.Object) *Refusal {
	wait := maxTaskWait
	for _, name := range []string{"ttl", "ttlMs"} {
		if life, ok := count(handle.Get(name)); ok && *life > 0 && *life < maxTaskWait.Milliseconds() {
			wait = time.Duration(*life) * time.Millisecond
		}
	}
	c.expire(wait, "the task's result was not collected in time")
	c.recorder.tasks.Add(handle.Get(keyTaskID).Text(), c)
	if refusal := c.note(ctx, details{ResultType: "task"}, o.content, false); refusal != nil {
		return refusal
	}
	return c.advanceTask(ctx, handle)
}

// advanceTask records what a task's state says of its call: an outcome, or questions.
func (c *call) advanceTask(ctx context.Context, state rawjson.Object) *Refusal {
	switch status := state.Get("status").Text(); {
	case hasOutcome(state):
		return c.end(ctx, outcomeOf(state))
	case status == "failed":
		return c.end(ctx, ending(StatusError, "the task failed"))
	case status == "cancelled":
		return c.end(ctx, ending(StatusCancelled, "the task was cancelled"))
	}
	for name, params := range elicitations(state) {
		// Every poll repeats a question until it is answered.
		if key, q := c.taskKey(name), newQuestion(c, methodElicit, params); !c.recorder.questions.Contains(key) {
			if c.recorder.record(ctx, q.event(details{}, params)) != nil {
				return notDelivered()
			}
			c.recorder.questions.Add(key, awaited{q, 1})
		}
	}
	return nil
}

func hasOutcome(state rawjson.Object) bool {
	return state.Get("result") != nil || state.Get("error") != nil
}

// besideOutcome returns the part of a task's state that advanceTask does not search.
func besideOutcome(state rawjson.Object) rawjson.Value {
	if state.Get("error") != nil {
		return state.Without("error").Pieces().Join()
	}
	return state.Without("result").Pieces().Join()
}

// taskAnswer records the answer to a request about a task.
func (c *call) taskAnswer(ctx context.Context, o outcome) *Refusal {
	switch {
	case c.method == "tasks/result":
		// Its answer, an error too, is the call's own.
		return c.task.end(ctx, o)
	case o.Status != StatusOK:
		return c.end(ctx, o)
	}
	return cmp.Or(c.task.advanceTask(ctx, o.members), c.end(ctx, outcomeWith(StatusOK, besideOutcome(o.members))))
}

func (st *Stream) taskNotification(ctx context.Context, m *Message) *Refusal {
	c := st.task(m.params.Get(keyTaskID).Text())
	if c == nil {
		return st.withhold(ctx, m, "it is about a task that is not this caller's, or is not known")
	}
	if refusal := c.advanceTask(ctx, m.params); refusal != nil {
		return refusal
	}
	return c.note(ctx, details{Method: m.Method}, besideOutcome(m.params), false)
}

// ownTasks returns a list of tasks with only the caller's. The server knows all
// callers as one, so it cannot do this itself.
func (st *Stream) ownTasks(list rawjson.Object) rawjson.Value {
	var own [][]byte
	for task := range list.Get("tasks").Items() {
		if st.task(task.Object().Get(keyTaskID).Text()) != nil {
			own = append(own, task)
		}
	}
	return list.With("tasks", []byte("["), bytes.Join(own, []byte(",")), []byte("]")).Join()
}
