package api

import (
	"mime"
	"net/http"
	"strconv"

	"github.com/trilha-audit/trilha/internal/otlp"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// TraceExport stands in the OpenAPI document for the body of POST /v1/traces.
type TraceExport struct {
	ResourceSpans []any `json:"resourceSpans" doc:"As OTLP defines them."`
}

// exportTurns bounds the memory of exports, which decompress and decode to many
// times the size that readBody counts.
var exportTurns = make(chan struct{}, 4)

func (c *call) traces() error {
	encoding := c.r.Header.Get("Content-Encoding")
	c.r.Header.Del("Content-Encoding") // This route undoes it itself.
	body, err := c.readBody(otlp.MaxBytes)
	if err != nil {
		return err
	}
	mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type"))
	if mediaType != otlp.Protobuf && mediaType != otlp.JSON {
		return c.failExport(http.StatusUnsupportedMediaType, "Content-Type must be "+otlp.Protobuf+" or "+otlp.JSON+"; set the exporter's protocol to http/protobuf", otlp.JSON)
	}
	export, err := c.recordSpans(body, encoding, mediaType)
	if err == nil {
		return c.send(mediaType, export.Answer(mediaType))
	}
	problem := ProblemOf(err)
	if refusal.KindOf(err) == 0 {
		if c.r.Context().Err() == nil {
			c.log.Error("a request failed", "route", c.route, "error", err)
		}
		problem.Status = http.StatusServiceUnavailable // An exporter drops its spans after a 500.
	}
	return c.failExport(problem.Status, problem.Detail, mediaType)
}

func (c *call) recordSpans(body []byte, encoding, mediaType string) (*otlp.Export, error) {
	ctx := c.r.Context()
	select {
	case exportTurns <- struct{}{}:
		defer func() { <-exportTurns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	body, err := otlp.Decompress(body, encoding)
	if err != nil {
		return nil, err
	}
	export, err := otlp.Read(body, mediaType)
	if err != nil {
		return nil, err
	}
	added, err := c.session.AppendEach(ctx, export.Events, export.Reject)
	if err != nil {
		return nil, err
	}
	// OTLP's answer has no place for these, short of a warning in every exporter's log.
	for outcome, n := range export.Count(added) {
		c.w.Header().Set("Trilha-Spans-"+outcome, strconv.Itoa(n))
	}
	return export, nil
}

func (c *call) failExport(status int, message, mediaType string) error {
	c.setHeaders(mediaType)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		c.w.Header().Set("Retry-After", "1")
	}
	c.w.WriteHeader(status)
	_, _ = c.w.Write(otlp.Status(message, mediaType)) // There is nobody left to tell.
	return nil
}
