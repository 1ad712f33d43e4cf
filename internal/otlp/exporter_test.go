package otlp_test

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// agentRun traces an agent whose tool spans, as is usual, name no user.
func agentRun(ctx context.Context) []sdk.ReadOnlySpan {
	recorder := tracetest.NewSpanRecorder()
	tracer := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder), sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "helpdesk")))).Tracer("test")
	ctx, agent := tracer.Start(ctx, "invoke_agent", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.agent.name", "analyst"), attribute.String("user.id", "ana@example.com")))
	_, tool := tracer.Start(ctx, "execute_tool run_query", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", "run_query"),
		attribute.String("gen_ai.tool.call.arguments", `{"limit": 2300.10, "owner": "bia@example.com"}`), attribute.String("gen_ai.tool.call.result", "never kept")))
	tool.SetStatus(codes.Error, "quota")
	tool.End()
	_, approval := tracer.Start(ctx, "approve", trace.WithAttributes(
		attribute.String("trilha.action", "refund"), attribute.String("trilha.decision", "approved"), attribute.StringSlice("trilha.actor.permissions", []string{"refund"})))
	approval.End()
	_, typo := tracer.Start(ctx, "approve", trace.WithAttributes(attribute.String("trilha.action", "refund"), attribute.String("trilha.decison", "approved")))
	typo.End()
	agent.End()
	return recorder.Ended()
}

func TestTheGoExportersSpansBecomeEvents(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]otlptracehttp.Option{
		"protobuf": nil,
		"gzip":     {otlptracehttp.WithCompression(otlptracehttp.GzipCompression)},
		"JSON":     {otlptracehttp.WithEncoding(otlptracehttp.EncodingJSON)},
	} {
		t.Run(name, func(t *testing.T) {
			s := st.Start(t, st.Config(t))
			exporter, err := otlptracehttp.New(t.Context(), append(opts, otlptracehttp.WithEndpointURL(s.URL+"/v1/traces"),
				otlptracehttp.WithHeaders(map[string]string{"Authorization": "Bearer " + s.As("writer").Token}))...)
			st.Check(t, err)
			spans := agentRun(t.Context())
			st.Check(t, exporter.ExportSpans(t.Context(), append(spans[:2:2], spans[3])))
			// Sent again, with a span that cannot be recorded.
			if err := exporter.ExportSpans(t.Context(), spans); err == nil || !strings.Contains(err.Error(), "did you mean decision") || !strings.Contains(err.Error(), "1 spans rejected") {
				t.Errorf("the exporter was told: %v", err)
			}
			st.Check(t, exporter.Shutdown(t.Context()))

			found := s.Find("person=ana@example.com", "source=otel", "agent=analyst", "trace_id="+spans[0].SpanContext().TraceID().String())
			if len(found) != 2 || len(s.Find()) != 2 {
				t.Fatalf("found %d events", len(found))
			}
			tool, approval := found[0], found[1]
			if tool.EventID != tool.TraceID+"-"+spans[0].SpanContext().SpanID().String() || tool.Action != "run_query" || !tool.OccurredAt.Equal(spans[0].StartTime()) ||
				tool.Execution.Status != "error" || tool.Execution.Error != "quota" || !strings.HasPrefix(string(tool.Proposal), `{"limit":2300.10,"owner":"[email:`) {
				t.Errorf("the tool call is %s", tool.Text)
			}
			if approval.Action != "refund" || approval.Decision != "approved" || len(approval.Actor.Permissions) != 1 {
				t.Errorf("the approval is %s", approval.Text)
			}
			revealed := s.Post("/v1/events/"+tool.EventID+"/reveal", `{"reason":"test"}`).OK()
			if strings.Contains(revealed, "never kept") || strings.Contains(string(tool.Text), "@example.com") {
				t.Errorf("%s\nis revealed as %s", tool.Text, revealed)
			}
		})
	}
}
