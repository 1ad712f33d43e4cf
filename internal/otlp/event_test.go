package otlp_test

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/otlp"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const traceID = "5b8efff798038103d269b633813fc60c"

// span writes OTLP's JSON. An attribute is key=text, or key:{…} with the value as OTLP has it.
func span(id, parent int, attributes ...string) string {
	var list []string
	for _, attribute := range attributes {
		key, value, isTyped := strings.Cut(attribute, ":{")
		if value = "{" + value; !isTyped || strings.Contains(key, "=") {
			key, value, _ = strings.Cut(attribute, "=")
			value = `{"stringValue":` + st.JSON(value) + `}`
		}
		list = append(list, fmt.Sprintf(`{"key":%q,"value":%s}`, key, value))
	}
	return fmt.Sprintf(`{"traceId":%q,"spanId":"%016X","parentSpanId":"%016x","attributes":[%s]}`, strings.ToUpper(traceID), id, parent, strings.Join(list, ","))
}

func with(members, span string) string { return "{" + members + "," + span[1:] }

func export(spans ...string) string {
	return `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"helpdesk"}}]},
		"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

const tool = "gen_ai.tool.name=lookup"

func TestAToolSpanInFull(t *testing.T) {
	got, err := otlp.Read([]byte("\uFEFF"+export(with(
		`"startTimeUnixNano":1777555055632028201,"endTimeUnixNano":"1777555055707612401","kind":"SPAN_KIND_CLIENT","droppedAttributesCount":2,"future":[1],"status":{"code":2,"message":"slow"}`,
		span(0xab, 7, tool, "mcp.method.name=tools/call", "enduser.id=u1", "gen_ai.agent.name=analyst", "gen_ai.agent.version=2", "gen_ai.tool.call.id=call_1",
			`gen_ai.tool.call.arguments:{"kvlistValue":{"values":[{"key":"n","value":{"intValue":"9007199254740993"}},{"key":"x","value":{"arrayValue":{"values":[{"doubleValue":"NaN"},{"boolValue":false},{"bytesValue":"aGk="},{}]}}}]}}`,
			`gen_ai.tool.call.result={"b": 1, "a": 2}`, "gen_ai.request.model=m", "gen_ai.response.model=m-2026", "gen_ai.prompt.name=triage", "gen_ai.prompt.version=7",
			"gen_ai.conversation.id=chat-1", "mcp.session.id=s1", "error.type=timeout", "http.url=left out")))), otlp.JSON)
	st.Check(t, err)
	// printf '{"a":2,"b":1}' | sha256sum
	want := jsontext.Value(`{"event_id":"` + traceID + `-00000000000000ab","action":"lookup","occurred_at":"2026-04-30T13:17:35.632028201Z","source":"otel",
		"actor":{"type":"user","id":"u1"},"agent":{"name":"analyst","version":"2"},"subject":{"type":"tool","id":"lookup"},
		"trace_id":"` + traceID + `","request_id":"call_1","correlation_id":"chat-1","session_id":"s1","model":"m-2026","prompt_version":"triage@7",
		"proposal":{"n":9007199254740993,"x":["NaN",false,"hi",null]},
		"execution":{"status":"error","error":"timeout: slow","duration_ms":75.5842,"result_hash":"sha256:d3626ac30a87e6f7a6428233b3c68299976865fa5508e4267c5415c76af7a772"},
		"metadata":{"otel":{"span_id":"00000000000000ab","parent_span_id":"0000000000000007","service":"helpdesk","person_from":"span",
			"call":{"type":"tool","id":"lookup"},"dropped_attributes":2}}}`)
	st.Check(t, want.Format(jsontext.ReorderRawObjects(true)))
	if len(got.Events) != 1 || string(got.Events[0]) != string(want) {
		t.Errorf("got  %s\nwant %s", got.Events, want)
	}
}

func TestMapping(t *testing.T) {
	for name, c := range map[string]struct {
		spans []string
		want  string // pointer=JSON, of the first span's event; nothing after = for absent
	}{
		"the nearest ancestor": {[]string{span(1, 2, tool), span(2, 3), span(3, 4, "user.id=near", "gen_ai.agent.name=a"), span(4, 0, "user.id=far")},
			`/actor/id="near" /agent/name="a" /metadata/otel/person_from="ancestor" /metadata/no_person=`},
		"a sibling":       {[]string{span(1, 9, tool), span(2, 9, `user.id:{"intValue":42}`), span(3, 9, "user.id=42")}, `/actor/id="42" /metadata/otel/person_from="trace"`},
		"two people":      {[]string{span(1, 9, tool), span(2, 9, "user.id=a"), span(3, 9, "user.id=b")}, `/actor={"id":"helpdesk","type":"service"} /metadata/no_person=true`},
		"another trace":   {[]string{span(1, 2, tool), strings.Replace(span(2, 0, "user.id=a"), "5B8E", "0000", 1)}, `/actor/id="helpdesk"`},
		"a blank user":    {[]string{span(1, 0, tool, "user.id= ")}, `/metadata/no_person=true`},
		"a loop":          {[]string{span(1, 2, tool), span(2, 1)}, `/actor/id="helpdesk"`},
		"a sample":        {[]string{span(1, 2, tool), with(`"traceState":"x=th:0, ot=rv:1;th:c"`, span(2, 0))}, `/metadata/otel/sampled=true`},
		"every trace":     {[]string{with(`"traceState":"ot=th:0,x=th:c"`, span(1, 0, tool))}, `/metadata/otel/sampled= /occurred_at= /execution={"status":"ok"}`},
		"a resource":      {[]string{span(1, 0, "mcp.method.name=resources/read", "mcp.resource.uri=db://t")}, `/action="resources/read" /subject={"id":"db://t","type":"resource"}`},
		"a made-up tool":  {[]string{span(1, 0, "gen_ai.tool.name=mail ana@example.com")}, `/action="execute_tool"`},
		"a reserved name": {[]string{span(1, 0, "gen_ai.tool.name=authority.granted", "mcp.method.name=tools/call")}, `/action="tools/call" /subject/id="authority.granted"`},
		"a long address":  {[]string{span(1, 0, "mcp.method.name=resources/read", "mcp.resource.uri="+strings.Repeat("x", 513))}, `/subject={"type":"resource"}`},
		"cut arguments":   {[]string{span(1, 0, tool, `gen_ai.tool.call.arguments={"a":`)}, `/proposal="{\"a\":"`},
		"Google's ADK":    {[]string{span(1, 0, tool, `gcp.vertex.agent.tool_call_args={"a":1}`)}, `/proposal={"a":1}`},
		"a rejection":     {[]string{span(1, 0, "trilha.action=pay", "trilha.decision=rejected", "trilha.actor.id=u")}, `/execution= /actor={"id":"u","type":"user"} /metadata/no_person=`},
		"an own subject":  {[]string{span(1, 0, tool, "trilha.action=pay", "trilha.subject.id=p1", "trilha.subject.type=payment")}, `/action="pay" /subject/id="p1" /metadata/otel/call/id="lookup"`},
		"own JSON":        {[]string{span(1, 0, tool, `trilha.metadata={"a":1.50}`, "trilha.metadata.b=x", `trilha.execution.query={"find":1}`)}, `/metadata/a=1.50 /metadata/b="x" /execution/query="{\"find\":1}"`},
		"a hidden source": {[]string{span(1, 0, tool, "trilha.source=web", "trilha.metadata=x", "trilha.metadata.otel.service=y")}, `/source="otel" /metadata/value="x" /metadata/otel/service="helpdesk"`},
	} {
		got, err := otlp.Read([]byte(export(c.spans...)), otlp.JSON)
		if err != nil || len(got.Events) != 1 || got.Ignored != len(c.spans)-1 {
			t.Fatalf("%s: %+v, %v", name, got, err)
		}
		event, err := jsontree.Parse(got.Events[0])
		st.Check(t, err)
		for check := range strings.FieldsSeq(c.want) {
			pointer, want, _ := strings.Cut(check, "=")
			if node := event.At(pointer); node == nil && want != "" || node != nil && string(node.AppendCanonical(nil)) != want {
				t.Errorf("%s: want %s in %s", name, check, got.Events[0])
			}
		}
	}
}

func TestOtherSpansAreIgnored(t *testing.T) {
	got, err := otlp.Read([]byte(export(span(1, 0), span(2, 0, "gen_ai.operation.name=chat", tool), span(3, 0, "mcp.method.name=tools/list"), `{}`)), otlp.JSON)
	if err != nil || got.Ignored != 4 || len(got.Events) != 0 {
		t.Errorf("%+v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(export(span(1, 2, tool, `trilha.metadata={"a":{}}`, "trilha.metadata.a.b=1", `trilha.actor:{"kvlistValue":{}}`), span(2, 1, "user.id=u"))), true)
	f.Add([]byte("\x0a\x3c\x12\x3a\x12\x38\x0a\x10trace-id-16bytes\x12\x08span-id8\x4a\x1a\x0a\x10gen_ai.tool.name\x12\x06\x0a\x04find"), false)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		mediaType := map[bool]string{true: otlp.JSON, false: otlp.Protobuf}[isJSON]
		first, err := otlp.Read(body, mediaType)
		if err != nil {
			return
		}
		again, _ := otlp.Read(body, mediaType)
		for i, event := range first.Events {
			if !jsontext.Value(event).IsValid() || string(event) != string(again.Events[i]) {
				t.Fatalf("%s, and then %s", event, again.Events[i])
			}
		}
	})
}
