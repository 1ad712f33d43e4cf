package gateway

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/trilha-audit/trilha/internal/mcprecord"
)

const costly = `{"content":[{"text":"` + cpf + `"}],"_meta":{"io.github.trilha-audit/execution":{"rows":3}}}`

func hang(u *turn) {
	u.stream(":\n\n")
	<-u.Context().Done()
}

func TestSessionsBelongToWhoeverOpenedThem(t *testing.T) {
	r := newRig(t, "")
	session := r.open(r.ana, "s1")
	for _, answer := range []int{
		post(r.bob, toolCall(1, "read", "{}"), session...).Status, r.bob.Do(http.MethodGet, Path, "", session...).Status,
		r.bob.Do(http.MethodDelete, Path, "", session...).Status, post(r.ana, toolCall(1, "read", "{}"), headerSession, "never-opened").Status,
	} {
		if answer != http.StatusNotFound || len(r.got()) != 1 {
			t.Fatalf("got %d, and the server got %d requests", answer, len(r.got()))
		}
	}
	r.wantIn(r.want("tool_call denied", "request denied", "request denied", "tool_call denied")[0].Actor.ID, "bob")

	post(r.ana, toolCall(1, "read", "{}"), session...).OK()
	r.ana.Do(http.MethodDelete, Path, "", session...)
	post(r.ana, toolCall(2, "read", "{}"), session...)
	r.want("tool_call started", "tool_call ok", "tool_call denied")
}

func TestTheAgentOfAServerWithNoSessions(t *testing.T) {
	r := newRig(t, "")
	post(r.ana, request(0, "initialize", `{"clientInfo":{"name":"chat"}}`)).OK()
	post(r.ana, request(1, "tools/list", "{}")).OK()
	post(r.bob, request(1, "tools/list", "{}")).OK()
	if found := r.want("request ok", "request ok"); found[0].Agent.Name != "chat" || found[1].Agent.Name != "" {
		t.Errorf("got %v and %v", found[0].Agent, found[1].Agent)
	}
}

func TestAResumedStreamIsRecordedUnderItsOwnCall(t *testing.T) {
	r := newRig(t, "")
	session := r.open(r.ana, "s1")
	resume := func(event string) string {
		return r.ana.Do(http.MethodGet, Path, "", slices.Concat(session, []string{headerLastEventID, event})...).Body
	}
	r.on(func(u *turn) { u.stream("id: a0\nretry: 5\ndata:\n\n") })
	r.wantIn(post(r.ana, toolCall(1, "first", "{}"), session...).OK(), "id: a0\nretry: 5\ndata: \n\n")
	r.want("tool_call started")

	r.on(func(u *turn) { u.stream("id: a1\ndata: " + response(1, costly) + "\n\n") })
	r.wantIn(resume("a0"), cpf, "id: a1")
	r.wantIn(r.want("tool_call ok")[0].Text, `"rows":3`)

	// Its id now belongs to another call, and its result is replayed.
	r.on(hang)
	second := r.begin(r.ana, http.MethodPost, toolCall(1, "second", "{}"), session...)
	defer second.Close()
	r.on(func(u *turn) { u.send(response(1, costly)) })
	r.wantIn(resume("a0"), cpf)
	replay := r.want("tool_call started", "result ok")[1]
	if replay.Subject.ID != "first" || replay.Execution.Rows != nil {
		t.Errorf("got %s", replay.Text)
	}
	r.wantSeen(2)

	r.wantNotIn(resume("never-sent"), cpf)
	r.wantNotIn(r.bob.Do(http.MethodGet, Path, "", headerLastEventID, "a0").Body, cpf)
	r.wantNotIn(r.ana.Do(http.MethodGet, Path, "", session...).Body, cpf)
	r.wantError(post(r.ana, toolCall("1.0", "third", "{}"), session...), http.StatusBadRequest, mcprecord.CodeInvalidRequest)
	r.want("request denied", "request denied", "message", "tool_call denied")
}

func TestAFailureToResumeDoesNotEndTheCall(t *testing.T) {
	r := newRig(t, "")
	session := r.open(r.ana, "s1")
	resuming := slices.Concat(session, []string{headerLastEventID, "a0"})
	r.on(func(u *turn) { u.stream("id: a0\n\n") })
	post(r.ana, toolCall(1, "slow", "{}"), session...).OK()
	for status, want := range map[int]int{http.StatusConflict: http.StatusConflict, http.StatusUnauthorized: http.StatusBadGateway} {
		r.on(func(u *turn) { http.Error(u.w, "not now", status) })
		if got := r.ana.Do(http.MethodGet, Path, "", resuming...); got.Status != want {
			t.Errorf("the server's %d became %d %s", status, got.Status, got.Body)
		}
	}
	r.on(func(u *turn) { u.send(response(1, costly)) })
	r.wantIn(r.ana.Do(http.MethodGet, Path, "", resuming...).OK(), cpf)
	r.want("tool_call started", "tool_call ok")
}

// A client opens a new session only if the 404 reaches it. The Python SDK gives
// its transport's errors an id of its own.
func TestASessionThatTheServerHasLost(t *testing.T) {
	r := newRig(t, "")
	session := r.open(r.ana, "s1")
	r.on(func(u *turn) {
		u.json(http.StatusNotFound, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`)
	})
	r.wantError(post(r.ana, toolCall(1, "read", "{}"), session...), http.StatusNotFound, mcprecord.CodeInvalidRequest)
	r.wantIn(r.want("tool_call started", "tool_call error")[1].Execution.Error, "HTTP 404")
}

func TestCancelledAndAbandonedCalls(t *testing.T) {
	r := newRig(t, "")
	session := r.open(r.ana, "s1")
	finish := make(chan struct{})
	r.on(func(u *turn) {
		if u.id == "" {
			u.result("")
			return
		}
		u.stream(":\n\n")
		<-finish
		u.send(response(1, costly))
	})
	stream := r.begin(r.ana, http.MethodPost, toolCall(1, "slow", "{}"), session...)
	post(r.ana, notification("notifications/cancelled", `{"requestId":1}`), session...)
	r.wantIn(r.last().body, "notifications/cancelled")
	r.want("tool_call started", "tool_call cancelled")
	close(finish)
	stream.until(cpf)
	r.wantIn(r.want("result ok")[0].Text, `"rows":3`)

	r.on(hang)
	_ = r.begin(r.ana, http.MethodPost, toolCall(2, "slow", "{}"), session...).Close()
	r.want("tool_call started", "tool_call unknown")
	_ = r.begin(r.ana, http.MethodPost, toolCall(2, "slow", "{}"), stateless("tools/call", "slow")...).Close()
	r.want("tool_call started", "tool_call cancelled")
	<-r.last().Context().Done()

	r.on(func(u *turn) { u.stream("id: b0\n\n") })
	post(r.ana, toolCall(3, "slow", "{}"), session...)
	r.stop()
	r.wantIn(r.want("tool_call started", "tool_call unknown")[1].Execution.Error, "the gateway stopped")
}

func TestEventStreamsAreReadAsClientsReadThem(t *testing.T) {
	for stream, want := range map[string]string{
		"\uFEFFdata: {\r\ndata:}\r\n\r\n":           "data:  { }\n\n",
		"id: 1\rdata: a\r\rdata: b\n\n":             "id: 1\ndata:  a\n\ndata:  b\n\n",
		"event:x\nid\nretry: 7\nwhat: no\n\n":       "event: x\nid: \nretry: 7\n\n",
		": hello\n\ndata: cut short\n":              ":\n\n",
		"data : a\nData: b\n data: c\n\n\n":         ":\n\n:\n\n",
		"id: " + strings.Repeat("x", 9000) + "\n\n": "id: " + strings.Repeat("x", maxFieldBytes-4) + "\n\n",
	} {
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var got strings.Builder
			for lines := newLineReader(source); ; {
				data := buffer{limit: 100}
				e, err := readEvent(lines, &data)
				if err != nil {
					break
				}
				got.Write(e.frame([][]byte{data.data}).Join())
			}
			if got.String() != want {
				t.Errorf("%.40q became %.80q, want %.80q", stream, got.String(), want)
			}
		}
	}
}

// Whatever a server sends, a client finds no line in an event but those that were read.
func FuzzEvents(f *testing.F) {
	f.Add("id: 1\rdata: {}\r\n\r\n: c\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		for lines := newLineReader(strings.NewReader(stream)); ; {
			data := buffer{limit: 1000}
			e, err := readEvent(lines, &data)
			if err != nil {
				return
			}
			want := len(e.fields) + 1
			if e.hasData || len(e.fields) == 0 {
				want++
			}
			if frame := string(e.frame([][]byte{data.data}).Join()); strings.Count(frame, "\n") != want || strings.Contains(frame, "\r") {
				t.Fatalf("%q became %q", stream, frame)
			}
		}
	})
}
