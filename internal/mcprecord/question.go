package mcprecord

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"iter"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// maxKeptScreenBytes is the largest question that is repeated beside its answer.
const maxKeptScreenBytes = 16 << 10

// A question is a request of the server's that the client has yet to answer.
type question struct {
	call *call
	// isForHuman is an elicitation. isLink is one that only offers a URL.
	isForHuman, isLink bool
	screen             []byte
}

// An awaited question may be owed several answers, by calls that cannot be told apart.
type awaited struct {
	question *question
	answers  int
}

// A questionKey is a hash of who was asked, where, and the question's id there.
type questionKey [sha256.Size]byte

func keyOf(parts ...string) questionKey {
	h := sha256.New()
	for _, part := range parts {
		h.Write(rawjson.Quote(part))
	}
	return questionKey(h.Sum(nil))
}

// questionKey is for a question that is a JSON-RPC request.
func (st *Stream) questionKey(id string) questionKey {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	return keyOf(st.caller.Owner, "session", st.session.id, id)
}

// roundKey is for a question in a result. An answer matches only if it comes with
// the same arguments and state, so one call's approval is never another's.
func (c *call) roundKey(holder rawjson.Object, name string) questionKey {
	return keyOf(c.caller.Owner, "round", c.fingerprint, holder.Get("requestState").Text(), name)
}

func (c *call) taskKey(name string) questionKey { return keyOf("task", c.id, name) }

func fingerprint(method, name string, proposal []byte) string {
	request := rawjson.Object{{Name: "method", Value: rawjson.Quote(method)}, {Name: "name", Value: rawjson.Quote(name)}}
	if proposal != nil {
		request = append(request, rawjson.Member{Name: "proposal", Value: proposal})
	}
	sum, _ := request.Hash() // What is too deep for this is too deep to record.
	return sum
}

func newQuestion(c *call, method string, params rawjson.Object) *question {
	q := &question{call: c, isForHuman: method == methodElicit, isLink: params.Get("mode").Text() == "url"}
	if screen := params.Without("_meta").Pieces(); q.isForHuman && screen.Len() <= maxKeptScreenBytes {
		q.screen = screenOf(params)
	}
	return q
}

// screenOf returns a copy of what the person is shown, in valid UTF-8.
func screenOf(params rawjson.Object) []byte {
	screen := jsontext.Value(params.Without("_meta").Pieces().Join())
	_ = screen.Format(jsontext.AllowInvalidUTF8(true)) // Its syntax was checked.
	return screen
}

// event returns the record of asking q.
func (q *question) event(d details, params rawjson.Object) trilha.Event {
	e := q.call.event(ActionElicitation, "", d)
	e.ShownToHuman = screenOf(params)
	return e
}

// answer returns the record of an answer, under the call that it is given to. A
// nil q is one that nobody asked, and decides nothing.
func (q *question) answer(c *call, by Caller, result rawjson.Object) trilha.Event {
	action := result.Get("action").Text()
	d := details{Answer: "other", Unasked: q == nil}
	if slices.Contains([]string{"accept", "decline", "cancel"}, action) && !hasLookalike(result, "action", "content") {
		d.Answer = action
	}
	if q != nil && q.call != c {
		d.AskedIn = q.call.id
	}
	e := c.event(ActionElicitation, "", d)
	e.Personal = bytes.Clone(result.Get("content"))
	if q == nil {
		return e
	}
	e.ShownToHuman = q.screen
	e.Reviewer = trilha.Reviewer{Party: by.party(), At: time.Now()}
	e.Reviewer.Auth = "client-reported"
	if d.Answer == "accept" && !q.isLink {
		e.Decision = "approved"
	} else if d.Answer == "decline" {
		e.Decision = "rejected"
	}
	return e
}

// putQuestion adds one more answer to those that key awaits.
func (r *Recorder) putQuestion(key questionKey, q *question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, _ := r.questions.Peek(key)
	r.questions.Add(key, awaited{q, earlier.answers + 1})
}

// takeQuestion returns nil unless key awaits an answer.
func (r *Recorder) takeQuestion(key questionKey) *question {
	r.mu.Lock()
	defer r.mu.Unlock()
	open, _ := r.questions.Peek(key)
	if open.answers--; open.answers > 0 {
		r.questions.Add(key, open)
	} else {
		r.questions.Remove(key)
	}
	return open.question
}

// elicitations yields the name and parameters of each one in a result or a task.
func elicitations(holder rawjson.Object) iter.Seq2[string, rawjson.Object] {
	return func(yield func(string, rawjson.Object) bool) {
		for _, member := range holder.Get("inputRequests").Object() {
			request := member.Value.Object()
			if request.Get("method").Text() == methodElicit && !yield(member.Name, request.Get("params").Object()) {
				return
			}
		}
	}
}

// questionsIn notes the questions in a call's result or error, and returns their records.
func (c *call) questionsIn(o outcome) (events []trilha.Event) {
	// An error can ask the person to open some links. It gets no answer.
	for link := range o.members.Get("data").Object().Get("elicitations").Items() {
		events = append(events, newQuestion(c, methodElicit, nil).event(details{}, link.Object()))
	}
	for name, params := range elicitations(o.members) {
		q := newQuestion(c, methodElicit, params)
		c.recorder.putQuestion(c.roundKey(o.members, name), q)
		events = append(events, q.event(details{}, params))
	}
	return events
}

// answersIn returns the records of the answers that a request brings, and the
// questions that they close.
func (c *call) answersIn(m *Message) (events []trilha.Event, closed map[questionKey]*question) {
	closed = map[questionKey]*question{}
	for _, response := range m.params.Get("inputResponses").Object() {
		key := c.roundKey(m.params, response.Name)
		if c.task != nil {
			key = c.task.taskKey(response.Name)
		}
		q, result := c.recorder.takeQuestion(key), response.Value.Object()
		if q != nil {
			closed[key] = q
		}
		if q != nil || result.Get("action") != nil {
			events = append(events, q.answer(cmp.Or(c.task, c), c.caller, result))
		}
	}
	return events, closed
}
