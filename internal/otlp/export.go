package otlp

import (
	"encoding/json/v2"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// maxEventBytes bounds the events of one export. Each repeats what its resource
// and its ancestors say, so they can be far larger than the export itself.
const maxEventBytes = 2 * MaxBytes

// An Export is what became of a request's spans.
type Export struct {
	// Events are those of the spans that are acts.
	Events [][]byte
	// Ignored counts the spans that are not.
	Ignored int
	// Rejected counts the acts that cannot be recorded.
	Rejected int

	spanIDs []string // of Events
	refused int      // of Events
	reason  string   // of the first rejection
}

// Read takes a decompressed body of either media type. An error is a refusal.
func Read(body []byte, mediaType string) (*Export, error) {
	data, err := decode(body, mediaType)
	if err != nil {
		return nil, err
	}
	export, size := new(Export), 0
	for _, s := range spansOf(data) {
		if !s.isAct() {
			export.Ignored++
		} else if event, err := s.event(); err != nil {
			export.reject("a span", err.Error())
		} else {
			export.Events, export.spanIDs, size = append(export.Events, event), append(export.spanIDs, s.id), size+len(event)
		}
		if size > maxEventBytes {
			return nil, refusal.New(refusal.TooLarge, "the export's events would take more than %d MiB; %s", maxEventBytes>>20, smallerBatches)
		}
	}
	return export, nil
}

// Reject notes that one of Events was refused.
func (e *Export) Reject(position int, why *refusal.Error) {
	e.refused++
	e.reject("span "+e.spanIDs[position], why.Detail)
}

func (e *Export) reject(which, why string) {
	if e.Rejected++; e.Rejected == 1 {
		e.reason = fmt.Sprintf("%s was not recorded: %s", which, why)
	}
}

// A Response is an ExportTraceServiceResponse.
type Response struct {
	PartialSuccess PartialSuccess `json:"partialSuccess,omitzero"`
}

// A PartialSuccess is of spans that sending again will not help.
type PartialSuccess struct {
	RejectedSpans string `json:"rejectedSpans" doc:"A count."`
	ErrorMessage  string `json:"errorMessage" doc:"Why the first of them was."`
}

// Answer returns the body of a 200. The generated types for it would link gRPC.
func (e *Export) Answer(mediaType string) []byte {
	switch {
	case mediaType == JSON:
		var response Response
		if e.Rejected > 0 {
			response.PartialSuccess = PartialSuccess{fmt.Sprint(e.Rejected), e.reason}
		}
		body, _ := json.Marshal(response) // A refusal's text is UTF-8.
		return body
	case e.Rejected == 0:
		return []byte{}
	}
	partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(e.Rejected))
	return appendField(nil, 1, appendField(partial, 2, []byte(e.reason)))
}

// Status returns the body of a failure: a google.rpc.Status, whose code OTLP does not use.
func Status(message, mediaType string) []byte {
	if mediaType == JSON {
		body, _ := json.Marshal(map[string]string{"message": message}) // A refusal's text is UTF-8.
		return body
	}
	return appendField(nil, 2, []byte(message))
}

func appendField(to []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), value)
}
