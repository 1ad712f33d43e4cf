// Package otlp turns the spans of an OTLP/HTTP trace export into events.
// docs/opentelemetry.md has the mapping.
package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// The media types of an export, and of its answer.
const (
	Protobuf = "application/x-protobuf"
	JSON     = "application/json"
)

const (
	// MaxBytes bounds an export, before and after it is decompressed.
	MaxBytes = trilha.MaxRequestBytes
	// maxParts bounds its spans, attributes and values together: two bytes of
	// protobuf can take three hundred once decoded.
	maxParts = 1_000_000
	maxDepth = 1000
)

const smallerBatches = "lower the exporter's batch size (OTEL_BSP_MAX_EXPORT_BATCH_SIZE, or the Collector's send_batch_max_size)"

// Decompress undoes a Content-Encoding.
func Decompress(body []byte, encoding string) ([]byte, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
	default:
		return nil, refusal.New(refusal.Malformed, "the export's compression is not gzip; set the exporter's to gzip or none")
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(reader, MaxBytes+1))
	}
	switch {
	case err != nil:
		return nil, refusal.New(refusal.Malformed, "the body is not the whole gzip stream that Content-Encoding says it is; nothing was recorded")
	case len(body) > MaxBytes:
		return nil, refusal.New(refusal.TooLarge, "the export is larger than %d MiB once decompressed; %s", MaxBytes>>20, smallerBatches)
	}
	return body, nil
}

// decode reads an ExportTraceServiceRequest as TracesData, which has the same
// form and needs no gRPC. The decoders' own errors would quote the body.
func decode(body []byte, mediaType string) (*tracepb.TracesData, error) {
	data := new(tracepb.TracesData)
	parts, unmarshal := 0, proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal
	if mediaType == JSON {
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		parts, unmarshal = bytes.Count(body, []byte("{")), protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal
	} else {
		parts = countMessages(body, data.ProtoReflect().Descriptor(), maxDepth)
	}
	if parts > maxParts {
		return nil, refusal.New(refusal.TooLarge, "the export has more than %d spans, attributes and values; %s", maxParts, smallerBatches)
	}
	if unmarshal(body, data) != nil {
		return nil, refusal.New(refusal.Malformed, "the body is not an OTLP trace export in %s, with its text in UTF-8; check the exporter's protocol and Content-Type", mediaType)
	}
	return data, nil
}

// countMessages stops at what is malformed or too deep, which decoding then refuses.
func countMessages(data []byte, message protoreflect.MessageDescriptor, depth int) int {
	count := 1
	for len(data) > 0 && depth > 0 && count <= maxParts {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tagSize:])
			count += countMessages(inner, field.Message(), depth-1)
		}
		data = data[size:]
	}
	return count
}

// hexID returns an id of size bytes in lower-case hex, or "" if it is not one.
func hexID(id []byte, size int) string {
	// OTLP's JSON has hex where protobuf's has base64, so the decoder made three
	// bytes of each four digits. Encoding them again gives the digits back.
	if len(id) == size*3/2 {
		id, _ = hex.DecodeString(base64.StdEncoding.EncodeToString(id)) // What is not hex comes out short.
	}
	if len(id) != size || bytes.Count(id, []byte{0}) == size {
		return ""
	}
	return hex.EncodeToString(id)
}
