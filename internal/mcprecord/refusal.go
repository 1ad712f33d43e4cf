package mcprecord

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/trilha-audit/trilha/internal/rawjson"
)

// JSON-RPC error codes. Trilha's own are outside the range that JSON-RPC reserves.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeInvalidParams  = -32602
	CodeHeaderMismatch = -32020

	// CodeDenied is a caller that may not do this.
	CodeDenied = -31403
	// CodeUpstream is a server that failed, or whose message cannot be audited.
	CodeUpstream = -31502
	// CodeNotRecorded is a record that could not be written.
	CodeNotRecorded = -31503
)

// A Refusal says why a message goes no further. It never quotes the message.
type Refusal struct {
	Code   int
	Reason string
	// Status is for HTTP. It is 200 where a client should take the refusal as
	// one request's answer and go on.
	Status int
	// Scopes would each have allowed the call.
	Scopes []string
	// ID is that of the request which is owed an answer, if it is known.
	ID rawjson.Value
}

// Refuse makes a refusal.
func Refuse(status, code int, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Code: code, Reason: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Refusal {
	return Refuse(http.StatusBadRequest, CodeInvalidRequest, format, args...)
}

// withheld refuses a message of the server's.
func withheld(reason string) *Refusal {
	return Refuse(http.StatusOK, CodeUpstream, "the server's message is withheld: %s", reason)
}

func notSent() *Refusal {
	return Refuse(http.StatusOK, CodeNotRecorded, "the audit trail could not record this request, so it was not sent to the server; try again later")
}

func notDelivered() *Refusal {
	return Refuse(http.StatusOK, CodeNotRecorded,
		"the audit trail could not record the server's answer, so it is withheld; the call may have taken effect, so check before repeating it")
}

// answering addresses r to a request.
func (r *Refusal) answering(id rawjson.Value) *Refusal {
	r.ID = id
	return r
}

func (r *Refusal) Error() string { return "trilha: " + r.Reason }

// Response returns r as a JSON-RPC message.
func (r *Refusal) Response() rawjson.Pieces {
	id := r.ID
	if id == nil {
		id = rawjson.Value("null")
	}
	return rawjson.Pieces{
		[]byte(`{"jsonrpc":"2.0","id":`), id,
		[]byte(`,"error":{"code":` + strconv.Itoa(r.Code) + `,"message":`), rawjson.Quote(r.Error()), []byte("}}"),
	}
}
