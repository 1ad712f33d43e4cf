package otlp_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/otlp"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// post wants the counts of recorded, duplicate, ignored and rejected spans.
func post(c st.Client, body, want string) otlp.Response {
	c.T.Helper()
	answer := c.Do(http.MethodPost, "/v1/traces", body, "Content-Type", "application/json; charset=utf-8")
	response := answer.As[otlp.Response]()
	var counts []string
	for outcome := range strings.FieldsSeq("Recorded Duplicate Ignored Rejected") {
		counts = append(counts, answer.Header.Get("Trilha-Spans-"+outcome))
	}
	if got := strings.Join(counts, " "); got != want || cmp.Or(response.PartialSuccess.RejectedSpans, "0") != counts[3] {
		c.T.Errorf("got %s, want %s: %s", got, want, answer.Body)
	}
	return response
}

func TestOneSpansFaultSparesTheOthers(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	app := s.Mint(api.TokenRequest{Name: "app", Roles: []string{"writer"}, Actions: []string{"lookup"}})
	post(app, export(span(1, 0, tool), span(2, 0, tool)), "2 0 0 0")
	response := post(app, export(
		span(1, 0, tool), span(2, 0, tool, "user.id=changed"), span(3, 0, tool, "user.id=u"), span(4, 0), span(0, 0, tool),
		span(5, 0, "trilha.action=pay"), span(6, 0, "trilha.action=pay"), span(7, 0, "trilha.action=trilha.removed"), span(8, 0, tool, "trilha.execution.amount=2,50"),
	), "1 1 1 6")
	if !strings.Contains(response.PartialSuccess.ErrorMessage, "no valid trace id and span id") {
		t.Errorf("the reason is %q", response.PartialSuccess.ErrorMessage)
	}
	if events, denials := len(s.Find()), len(s.Find("action=trilha.denied")); events != 3 || denials != 1 {
		t.Errorf("%d events and %d denials", events, denials)
	}
}

func TestAResourcesAddressIsMasked(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	post(s.Client, export(span(1, 0, "mcp.method.name=resources/read", "mcp.resource.uri=crm://customers/52998224725")), "1 0 0 0")
	found := s.Find("person=529.982.247-25")
	if len(found) != 1 || found[0].Subject.ID != "crm://customers/[cpf]" || strings.Contains(string(found[0].Text), "52998224725") {
		t.Errorf("found %+v", found)
	}
}

func TestAnExportMayHoldMoreThanARequestToRecord(t *testing.T) {
	t.Parallel()
	spans := make([]string, 5001)
	for i := range spans {
		// Ids that are all digits must not be taken for card or phone numbers.
		spans[i] = strings.Replace(span(0, 0, tool), strings.Repeat("0", 16), fmt.Sprint(4111111111111111+i), 1)
	}
	post(st.Start(t, st.Config(t)).Client, export(spans...), "5001 0 0 0")
}

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func nested(field protowire.Number, inner string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), inner))
}

func TestABadExportIsRefusedWhole(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	good := export(span(1, 0, tool, "user.id=ana@example.com"))
	var echoes []string
	for i := range 70 {
		echoes = append(echoes, span(i+2, 1, tool))
	}
	for name, c := range map[string]struct {
		body, mediaType, encoding string
		status                    int
	}{
		"cut JSON":           {good[:len(good)-9], otlp.JSON, "", 400},
		"a wrong type":       {`{"resourceSpans":"ana@example.com"}`, otlp.JSON, "", 400},
		"JSON as protobuf":   {good, otlp.Protobuf, "", 400},
		"cut gzip":           {zipped(good)[:len(zipped(good))-4], otlp.JSON, "gzip", 400},
		"zstd":               {good, otlp.JSON, "zstd", 400},
		"a form":             {good, "application/x-www-form-urlencoded", "", 415},
		"large inside":       {zipped(strings.Repeat(" ", otlp.MaxBytes) + good), otlp.JSON, "gzip", 413},
		"many empty spans":   {nested(1, nested(2, strings.Repeat(nested(2, ""), 1_000_000))), otlp.Protobuf, "", 413},
		"many empty objects": {export(strings.Repeat("{},", 1_000_000) + "{}"), otlp.JSON, "", 413},
		"much to inherit":    {export(append(echoes, span(1, 0, "user.id="+strings.Repeat("x", 1<<20)))...), otlp.JSON, "", 413},
	} {
		answer := s.Do(http.MethodPost, "/v1/traces", c.body, "Content-Type", c.mediaType, "Content-Encoding", c.encoding)
		var failure status.Status
		if c.mediaType == otlp.Protobuf {
			st.Check(t, proto.Unmarshal([]byte(answer.Body), &failure))
		} else {
			failure.Message = st.Decode[map[string]string](t, []byte(answer.Body))["message"]
		}
		if answer.Status != c.status || !strings.Contains(failure.Message, "; ") || strings.Contains(failure.Message, "ana@") {
			t.Errorf("%s: got %d: %s", name, answer.Status, answer.Body)
		}
	}
	if ids := s.IDs(); ids != "" {
		t.Errorf("recorded %s", ids)
	}
}

var samples = flag.String("samples", "", "a folder with trace.json of opentelemetry-proto, and genai-agent.json; see docs/opentelemetry.md")

func TestPublicSamples(t *testing.T) {
	if *samples == "" {
		t.Skip("these files are others' work, and are not in this repository; give their folder with -samples")
	}
	s := st.Start(t, st.Config(t))
	post(s.Client, st.ReadFile(t, *samples, "trace.json"), "0 0 1 0")
	post(s.Client, st.ReadFile(t, *samples, "genai-agent.json"), "1 0 85 0")
	post(s.Client, st.ReadFile(t, *samples, "genai-agent.json"), "0 1 85 0")
	found := s.Find("person=admin@kagent.dev", "agent=helm_agent", "action=helm_list_releases", "status=ok")
	if len(found) != 1 || found[0].OccurredAt.UnixNano() != 1777555055632028200 || strings.Contains(string(found[0].Text), "admin@") {
		t.Errorf("found %+v", found)
	}
}
