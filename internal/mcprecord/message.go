package mcprecord

import (
	"bytes"
	"encoding/json/jsontext"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// MaxRequestBytes is the size of the largest message that a client may send.
const MaxRequestBytes = trilha.MaxEventBytes

// The protocol's own keys in _meta.
const (
	metaClientInfo  = "io.modelcontextprotocol/clientInfo"
	metaProtocol    = "io.modelcontextprotocol/protocolVersion"
	metaRelatedTask = "io.modelcontextprotocol/related-task"
)

// A Message is a JSON-RPC message. It points into the bytes that it was read from.
type Message struct {
	// Method is empty in a response.
	Method string
	// ID is nil in a notification. It is a copy.
	ID rawjson.Value
	// Fault says why the message cannot be passed on. The other fields are then
	// as much as could be read, for the record of its refusal.
	Fault *Refusal

	raw                    rawjson.Value
	envelope, params, meta rawjson.Object
	// key is the same for every spelling of ID.
	key string
}

// ReadClient reads a client's message. It finds fault with any that a server
// might read otherwise, since then what ran would not be what was recorded.
func ReadClient(data []byte) *Message {
	m := read(data)
	if len(data) > MaxRequestBytes {
		m.Fault = Refuse(http.StatusRequestEntityTooLarge, CodeInvalidRequest,
			"the message is larger than %d MiB, which is more than a record holds; pass large data by reference", MaxRequestBytes>>20)
	} else if m.Fault = m.check(jsontext.Value(m.raw).IsValid()); m.Fault == nil {
		m.Fault = m.checkParams()
	}
	return m
}

// readServer allows invalid UTF-8, as in a text that was cut short inside a character.
func readServer(data []byte) *Message {
	m := read(data)
	m.Fault = m.check(m.raw.IsValid())
	return m
}

func read(data []byte) *Message {
	m := &Message{raw: bytes.Trim(data, " \t\r\n")}
	m.envelope = m.raw.Object()
	m.Method = m.envelope.Get("method").Text()
	m.params = m.envelope.Get("params").Object()
	m.meta = m.params.Get("_meta").Object()
	if m.key = idKey(m.envelope.Get("id")); m.key != "" {
		m.ID = bytes.Clone(m.envelope.Get("id"))
	}
	return m
}

// idKey returns "" for an id that a server might echo as another one.
func idKey(id rawjson.Value) string {
	const maxExactInteger = 1<<53 - 1
	switch {
	case len(id) > trilha.MaxIDBytes:
	case id.Kind() == '"':
		return `"` + id.Text()
	case id.Kind() == '0':
		if n, err := strconv.ParseFloat(string(id), 64); err == nil && n == math.Trunc(n) && math.Abs(n) <= maxExactInteger {
			return strconv.FormatInt(int64(n), 10)
		}
	}
	return ""
}

func (m *Message) check(isValidJSON bool) *Refusal {
	has := func(name string) bool { return m.envelope.Get(name) != nil }
	isAnswer := has("result") || has("error")
	switch {
	case !isValidJSON:
		return Refuse(http.StatusBadRequest, CodeParseError, "the message is not one valid JSON value in UTF-8, or has a key twice")
	case m.raw.Kind() != '{':
		return invalid("the message is not a JSON object; batches are refused, so send each message alone")
	case hasLookalike(m.envelope, "jsonrpc", "id", "method", "params", "result", "error"):
		return errLookalike()
	case has("method") == isAnswer, has("result") && has("error"), has("method") && m.Method == "":
		return invalid("the message must have exactly one of method, result and error")
	case m.ID == nil && (has("result") || has("id") && !has("error")):
		return invalid("the id must be a string of at most %d bytes, or a whole number below 2^53", trilha.MaxIDBytes)
	}
	return nil
}

func (m *Message) checkParams() *Refusal {
	rule := ruleOf(m.Method)
	switch {
	case hasLookalike(m.params, "name", "uri", "arguments", "_meta", "task", "taskId", "requestId", "inputResponses", "requestState"),
		hasLookalike(m.meta, MetaCallID):
		return errLookalike()
	case m.Method == "":
	case m.ID == nil && !IsNotification(m.Method):
		return invalid("a request needs an id, so that its outcome can be recorded")
	case rule.nameKey != "" && m.params.Get(rule.nameKey).Kind() != '"':
		return Refuse(http.StatusBadRequest, CodeInvalidParams, "params.%s must be a string", rule.nameKey)
	}
	return nil
}

// hasLookalike finds a key such as Name, which some servers take for name.
func hasLookalike(o rawjson.Object, names ...string) bool {
	return slices.ContainsFunc(o, func(m rawjson.Member) bool {
		return slices.ContainsFunc(names, func(name string) bool { return m.Name != name && strings.EqualFold(m.Name, name) })
	})
}

func errLookalike() *Refusal {
	return invalid("a key differs from one of the protocol's only in letter case; spell it as the protocol does")
}

// Name returns the tool, prompt, resource or task that a request is about, and
// whether its method has one.
func (m *Message) Name() (name string, has bool) {
	key := ruleOf(m.Method).nameKey
	if key == "" {
		return "", false
	}
	return m.params.Get(key).Text(), true
}

// Protocol returns the revision that a request states, as all do from 2026-07-28 on.
func (m *Message) Protocol() string { return m.meta.Get(metaProtocol).Text() }

// withCallID spells m with a call's id in the _meta of its params or result.
func (m *Message) withCallID(part string, members rawjson.Object, id string) rawjson.Pieces {
	meta := members.Get("_meta").Object().With(MetaCallID, rawjson.Quote(id))
	return m.envelope.With(part, members.With("_meta", meta...)...)
}
