//go:build unix

package gateway

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A peer is one end of a wrapper, which the test plays.
type peer struct {
	live
	w io.WriteCloser
}

func (p peer) say(lines ...string) {
	_, err := io.WriteString(p.w, strings.Join(lines, "\n")+"\n")
	st.Check(p.t, err)
}

// next returns the next line, whatever it is.
func (p peer) next() string { return p.until("\n") }

// wrap runs a wrapper as ana, around a child that only connects its stdio to the test.
func (r *rig) wrap() (client, server peer, ended <-chan error) {
	pipe := func() (*os.File, *os.File) {
		reader, writer, err := os.Pipe()
		st.Check(r, err)
		r.Cleanup(func() { _, _ = writer.Close(), reader.Close() })
		return reader, writer
	}
	fromClient, clientOut := pipe()
	clientIn, toClient := pipe()
	fromServer, serverOut := pipe()
	serverIn, toServer := pipe()
	child := exec.Command("sh", "-c", "exec 5<&0; cat <&5 >&4 & exec cat <&3")
	child.ExtraFiles = []*os.File{fromServer, toServer}
	r.opts.Trail.Token = r.ana.Token
	done := make(chan error, 1)
	go func() { done <- Wrap(r.Context(), r.opts, child, fromClient, toClient) }()
	return peer{live{bufio.NewReader(clientIn), clientIn, r.T}, clientOut}, peer{live{bufio.NewReader(serverIn), serverIn, r.T}, serverOut}, done
}

func TestTheWrapper(t *testing.T) {
	r := newTrail(t, "max_result_mb: 1")
	client, server, ended := r.wrap()
	client.say(request(1, "tools/call", `{"name":"a","_meta":{"progressToken":"p"}}`), toolCall(`"1"`, "b", "{}"))
	a, b := callID(server.next()), callID(server.next())
	r.want("tool_call started", "tool_call started")

	server.say("Listening for "+cpf, notification("notifications/progress", `{"progressToken":"p","message":"half"}`), response(`"1"`, costly))
	r.wantIn(client.next(), "half")
	r.wantIn(client.next(), cpf, b)
	found := r.want("message", "message", "tool_call ok")
	r.wantIn(found[1].CorrelationID+found[2].CorrelationID, a+b)
	r.wantIn(found[2].Text, `"recorded_by":"ana"`, `"id":"ana"`, `"server":"sh"`)
	r.wantNotIn(r.log.String(), cpf)

	// A result is delivered once, and only to its request.
	server.say(response(`"1"`, costly), request(7, "elicitation/create", form))
	r.wantIn(client.next(), "elicitation/create")
	client.say(response(7, `{"action":"decline"}`))
	r.wantIn(server.next(), "decline")
	r.wantIn(r.want("message", "elicitation", "elicitation rejected")[1].Text, a, `"inferred":true`)

	r.failing.Store(true)
	server.say(request(8, "sampling/createMessage", `{"systemPrompt":"`+cpf+`"}`), response(1, costly))
	r.wantIn(server.next(), `"id":8`, "-31503")
	r.wantIn(client.next(), `"id":1`, "-31503")
	client.say(toolCall(2, "unrecorded", "{}"))
	r.wantIn(client.next(), `"id":2`, "-31503")
	r.failing.Store(false)

	// To a server that ends lines at CR, the middle of this would be a call.
	client.say(notification("notifications/initialized", "\r"+toolCall(3, "hidden", "{}")+"\r"))
	r.wantIn(server.next(), "hidden")
	r.wantIn(client.next()+client.next(), "-32700")
	server.say(response(3, textResult(strings.Repeat("x", 1<<20))))
	r.wantIn(client.next(), `"id":3`, "larger than 1 MiB")
	r.want("request denied", "tool_call started", "request denied", "tool_call unknown")

	client.say(`{"method":"tools/call","params":{"name":"big","arguments":"`+strings.Repeat("x", 5<<20)+`"},"id":4}`, toolCall(5, "last", "{}"))
	r.wantIn(client.next(), `"id":4`, "larger than 4 MiB")
	r.wantIn(server.next(), "last")
	st.Check(t, server.w.Close())
	r.wantIn(client.next(), `"id":5`, "the server exited")
	st.Check(t, <-ended)
	r.want("tool_call denied", "tool_call started", "tool_call unknown")
}

func TestTheWrapperNeedsAPerson(t *testing.T) {
	r := newTrail(t, "")
	child := exec.Command("true")
	r.wantIn(Wrap(t.Context(), r.opts, child, strings.NewReader(""), io.Discard), "lacks the role agent-user")
	if child.Process != nil {
		t.Error("the server was started")
	}
}
