package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

const (
	// resumeWindow is how long a call's answer is awaited on a resumed stream.
	resumeWindow = 10 * time.Minute
	// cancelWindow is for a client that closes the stream just before it says why.
	cancelWindow = time.Second
	// maxErrorBytes is as much as is passed on of an error that answers no request.
	maxErrorBytes = 64 << 10
)

func upstreamFailure(format string, args ...any) *mcprecord.Refusal {
	return mcprecord.Refuse(http.StatusOK, mcprecord.CodeUpstream, format, args...)
}

func tooLarge(limit int) *mcprecord.Refusal {
	return upstreamFailure("the server sent a message larger than %d MiB, which is withheld; ask for less, or have max_result_mb raised", limit>>20)
}

// relay sends an admitted request on, and brings back what can be recorded.
func (x *exchange) relay(forward mcprecord.Forward) {
	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	if x.r.Method == http.MethodGet && !x.stream.IsWaiting() || x.message.Method == "subscriptions/listen" {
		defer context.AfterFunc(x.stopping, cancel)() // It would never finish by itself.
	}
	header := forwardedHeaders(x.r.Header)
	if forward.TaskID != "" && header[headerName] != nil {
		header.Set(headerName, forward.TaskID)
	}
	response, err := x.upstream.send(ctx, x.r.Method, header, forward.Join())
	if err != nil {
		x.refuse(x.broken(err))
		return
	}
	defer response.Body.Close()
	isStream := response.StatusCode == http.StatusOK && mediaType(response.Header) == "text/event-stream"
	if x.isResumable && !isStream {
		// A failure to resume says nothing of the call, which may be going on.
		x.stream, x.isResumable = x.session.NewStream(x.caller), false
	}
	if status := response.StatusCode; status == http.StatusUnauthorized || status/100 == 3 {
		// Passed on, either would send the client, and its token, to sign in elsewhere.
		x.refuse(x.fail(mcprecord.StatusError, upstreamFailure("the server answered HTTP %d; whoever runs this gateway should check the upstream's address and token", status)))
		return
	}
	x.noteSession(response)
	for _, name := range responseHeaders {
		if values := response.Header[name]; values != nil {
			x.w.Header()[name] = values
		}
	}
	message := buffer{limit: x.opts.MaxResultBytes}
	defer message.reset()
	if isStream {
		x.relayEvents(ctx, response, &message)
	} else {
		x.relayBody(ctx, response, &message)
	}
}

// fail ends the exchange's call, if it has one, and returns what to tell the client.
func (x *exchange) fail(status string, why *mcprecord.Refusal) *mcprecord.Refusal {
	if answers := x.stream.Fail(x.r.Context(), status, why); len(answers) > 0 {
		return answers[0]
	}
	return why
}

// broken records why no answer came.
func (x *exchange) broken(err error) *mcprecord.Refusal {
	hasLeft := x.r.Context().Err() != nil
	why := upstreamFailure("the connection to the server ended before its answer; the call may have taken effect")
	if hasLeft {
		why = upstreamFailure("the client left before the answer; the call may have taken effect")
	}
	switch {
	case errors.Is(err, errTooLarge):
		return x.fail(mcprecord.StatusError, tooLarge(x.opts.MaxResultBytes))
	case x.isResumable:
		x.stream.Detach(resumeWindow, "the stream closed before the answer, and was not resumed")
		return why
	case hasLeft && isStateless(x.r.Header):
		return x.fail(mcprecord.StatusCancelled, why)
	case hasLeft:
		x.stream.Detach(cancelWindow, why.Reason)
		return why
	case neverConnected(err):
		x.opts.Log.Error("the upstream cannot be reached", "error", err)
		return x.fail(mcprecord.StatusError, upstreamFailure("the server cannot be reached, so the request was not sent; try again later"))
	}
	return x.fail(mcprecord.StatusUnknown, why)
}

func (x *exchange) relayBody(ctx context.Context, response *http.Response, message *buffer) {
	if _, err := io.CopyBuffer(message, response.Body, make([]byte, 4<<10)); err != nil {
		x.refuse(x.broken(err))
		return
	}
	var d mcprecord.Delivery
	switch failed, isRequest := response.StatusCode >= http.StatusBadRequest, x.message.Method != "" && x.message.ID != nil; {
	case failed && (!isRequest || !x.stream.IsAnswer(message.data)):
		body := message.data[:min(len(message.data), maxErrorBytes)]
		d = mcprecord.Delivery{Pieces: rawjson.Pieces{body}, Refusal: x.stream.Rejected(ctx, response.StatusCode, body)}
	case isRequest:
		if len(message.data) > 0 {
			d = x.stream.FromServer(ctx, message.data)
		}
		if unanswered := x.stream.Fail(ctx, mcprecord.StatusUnknown, upstreamFailure("the server's response held no answer to the request")); len(unanswered) > 0 {
			d.Refusal = unanswered[0]
		}
	}
	if d.Refusal != nil {
		x.refuse(d.Refusal)
		return
	}
	x.send(response.StatusCode, d.Pieces)
}

func (x *exchange) send(status int, body rawjson.Pieces) {
	x.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	x.w.WriteHeader(status)
	_ = writePieces(x.w, body) // A client that has gone needs no answer.
}

func (x *exchange) relayEvents(ctx context.Context, response *http.Response, message *buffer) {
	if x.isResumable {
		x.stream.Reattach()
	}
	x.w.WriteHeader(http.StatusOK)
	control, lines := http.NewResponseController(x.w), newLineReader(response.Body)
	for {
		_ = control.Flush() // If it fails, so does the next read.
		message.reset()
		e, err := readEvent(lines, message)
		if err != nil {
			if why := x.broken(err); why.ID != nil {
				_ = writePieces(x.w, event{hasData: true}.frame(why.Response()))
			}
			return
		}
		var d mcprecord.Delivery
		if len(bytes.TrimSpace(message.data)) > 0 {
			d = x.stream.FromServer(ctx, message.data)
		}
		if d.Refusal != nil && (d.Refusal.ID == nil || d.IsRequest) {
			// The stream cannot go on past a gap in the record, or past a question
			// that will get no answer.
			if d.Refusal.Code != mcprecord.CodeNotRecorded && !d.IsRequest {
				continue
			}
			d.Refusal.ID = nil
			if d.Refusal = x.fail(mcprecord.StatusUnknown, d.Refusal); d.Refusal.ID == nil {
				return
			}
		}
		if d.Refusal != nil {
			_ = writePieces(x.w, event{hasData: true}.frame(d.Refusal.Response()))
			return
		}
		if id := e.fields["id"]; id != "" && !isStateless(x.r.Header) {
			x.memory.streams.Add(x.eventKey(id), x.stream)
			x.isResumable = true
		}
		_ = writePieces(x.w, e.frame(d.Pieces)) // If it fails, so does the next read.
	}
}
