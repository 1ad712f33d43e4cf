package otlp

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/mask"
)

// Source is that of every event that came from a span.
const Source = "otel"

// ownPrefix starts the attributes that set a field of the event by its path.
const ownPrefix = "trilha."

// anyJSON are the fields in which JSON text is taken for what it spells.
var anyJSON = strings.Fields("input personal proposal citations shown_to_human context changes metadata about")

// called returns the kind and name of what a span called, as the gateway's
// records have them in subject. The kind is empty for any other span.
func (s *span) called() (kind, name string) {
	tool, operation := s.attrs.text("gen_ai.tool.name"), s.attrs.text("gen_ai.operation.name")
	switch method := s.attrs.text("mcp.method.name"); {
	case method == "resources/read":
		return "resource", s.attrs.text("mcp.resource.uri")
	case method == "prompts/get":
		return "prompt", s.attrs.text("gen_ai.prompt.name")
	case method == "tools/call", operation == "execute_tool", tool != "" && operation == "":
		return "tool", tool
	}
	return "", ""
}

func (s *span) isAct() bool {
	kind, _ := s.called()
	return kind != "" || s.attrs[ownPrefix+"action"] != nil
}

// event returns the same bytes whenever the export is sent again.
func (s *span) event() ([]byte, error) {
	if s.traceID == "" || s.id == "" {
		return nil, errors.New("it has no valid trace id and span id, which in JSON are 32 and 16 hex digits")
	}
	e, otel := object{}, object{}
	s.putAct(e, otel)
	s.putParties(e, otel)
	s.putExecution(e)
	// In order, so that an object comes before the members that are added to it.
	for _, key := range slices.Sorted(maps.Keys(s.attrs)) {
		if path, isOwn := strings.CutPrefix(key, ownPrefix); isOwn {
			value := plain(s.attrs[key])
			if field, _, _ := strings.Cut(path, "."); slices.Contains(anyJSON, field) {
				value = s.attrs.content(key)
			}
			e.put(path, value)
		}
	}
	// Last, since no attribute may hide where the event came from.
	e.put("source", Source)
	e.put("metadata.otel", otel)
	if kind := e.at("actor")["type"]; (kind == "service" || kind == "agent") && e["on_behalf_of"] == nil {
		e.put("metadata.no_person", true)
	}
	return json.Marshal(e, json.Deterministic(true))
}

func (s *span) putAct(e, otel object) {
	e.put("event_id", s.traceID+"-"+s.id)
	e.put("action", s.action())
	if start := int64(s.GetStartTimeUnixNano()); start > 0 {
		e.put("occurred_at", time.Unix(0, start).UTC())
	}
	if kind, name := s.called(); kind != "" {
		e.put("subject.type", kind)
		if masked := mask.Address(name); masked != name {
			e.put("input", name)
			name = masked
		}
		if len(name) <= trilha.MaxIDBytes {
			e.put("subject.id", name)
		}
		otel.put("call.type", kind)
		otel.put("call.id", name)
	}
	e.put("trace_id", s.traceID)
	e.put("request_id", s.attrs.text("gen_ai.tool.call.id"))
	e.put("correlation_id", s.attrs.text("gen_ai.conversation.id"))
	e.put("session_id", s.attrs.text("mcp.session.id"))
	e.put("proposal", s.attrs.content("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args"))
	e.put("model", s.attrs.text("gen_ai.response.model", "gen_ai.request.model"))
	if name := s.attrs.text("gen_ai.prompt.name"); name != "" {
		e.put("prompt_version", strings.TrimSuffix(name+"@"+s.attrs.text("gen_ai.prompt.version"), "@"))
	}
	otel.put("span_id", s.id)
	otel.put("parent_span_id", s.parentID)
	otel.put("service", s.service())
	if s.trace.isSampled {
		otel.put("sampled", true)
	}
	if dropped := s.GetDroppedAttributesCount(); dropped > 0 {
		otel.put("dropped_attributes", dropped)
	}
}

// action passes over a tool's name, which a model may have made up, if it would
// claim authority, be refused, or hold personal data where nothing is masked.
func (s *span) action() string {
	tool := s.attrs.text("gen_ai.tool.name")
	if tool != "" && len(tool) <= trilha.MaxIDBytes && !event.HasPrefixFold(tool, event.ReservedPrefix) && !event.HasPrefixFold(tool, event.AuthorityPrefix) {
		if _, isPersonal := mask.Unmistakable(tool); !isPersonal {
			return tool
		}
	}
	return cmp.Or(s.attrs.text("mcp.method.name"), "execute_tool")
}

func (s *span) service() string { return cmp.Or(s.resource.text("service.name"), "unknown_service") }

func (s *span) putParties(e, otel object) {
	id, from := s.person()
	switch {
	case s.attrs[ownPrefix+"actor.id"] != nil:
		e.put("actor.type", "user")
	case id != "":
		e.put("actor", object{"type": "user", "id": id})
		otel.put("person_from", from)
	default:
		e.put("actor", object{"type": "service", "id": s.service()})
	}
	if agent := s.nearest("gen_ai.agent.name"); agent != nil {
		e.put("agent.name", agent.attrs.text("gen_ai.agent.name"))
		e.put("agent.version", agent.attrs.text("gen_ai.agent.version"))
	}
}

func (s *span) putExecution(e object) {
	switch kind := s.attrs.text("error.type"); {
	case kind != "" || s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR:
		e.put("execution.status", "error")
		e.put("execution.error", strings.Trim(kind+": "+s.GetStatus().GetMessage(), ": "))
	case s.attrs.text(ownPrefix+"decision") == "rejected":
		return // The span went well, but the act did not run.
	default:
		e.put("execution.status", "ok")
	}
	if start, end := s.GetStartTimeUnixNano(), s.GetEndTimeUnixNano(); start > 0 && end >= start {
		e.put("execution.duration_ms", float64(end-start)/1e6)
	}
	if result := s.attrs.content("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response"); result != nil {
		text, _ := json.Marshal(result, json.Deterministic(true)) // It is plain or canonical.
		sum := sha256.Sum256(text)
		e.put("execution.result_hash", "sha256:"+hex.EncodeToString(sum[:]))
	}
}
