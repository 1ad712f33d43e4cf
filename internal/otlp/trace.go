package otlp

import (
	"strings"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

// A span is one of an export, with the others of its trace that came with it.
type span struct {
	*tracepb.Span
	traceID, id, parentID string
	attrs, resource       attributes
	trace                 *trace
}

type trace struct {
	spans     map[string]*span
	people    map[string]bool
	isSampled bool
}

var personKeys = []string{"user.id", "enduser.id"}

func spansOf(data *tracepb.TracesData) (spans []*span) {
	traces := map[string]*trace{}
	for _, byResource := range data.GetResourceSpans() {
		resource := attributesOf(byResource.GetResource().GetAttributes())
		for _, byScope := range byResource.GetScopeSpans() {
			for _, sent := range byScope.GetSpans() {
				s := &span{
					Span: sent, traceID: hexID(sent.GetTraceId(), 16), id: hexID(sent.GetSpanId(), 8), parentID: hexID(sent.GetParentSpanId(), 8),
					attrs: attributesOf(sent.GetAttributes()), resource: resource,
				}
				if s.trace = traces[s.traceID]; s.trace == nil {
					s.trace = &trace{spans: map[string]*span{}, people: map[string]bool{}}
					traces[s.traceID] = s.trace
				}
				s.trace.add(s)
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func (t *trace) add(s *span) {
	if s.id != "" {
		t.spans[s.id] = s
	}
	if person := s.attrs.text(personKeys...); person != "" {
		t.people[person] = true
	}
	t.isSampled = t.isSampled || hasThreshold(s.GetTraceState())
}

// hasThreshold finds a rejection threshold other than 0, as in ot=th:c;rv:….
func hasThreshold(traceState string) bool {
	for member := range strings.SplitSeq(traceState, ",") {
		if fields, ok := strings.CutPrefix(strings.TrimSpace(member), "ot="); ok {
			for field := range strings.SplitSeq(fields, ";") {
				if threshold, ok := strings.CutPrefix(field, "th:"); ok {
					return strings.Trim(threshold, "0") != ""
				}
			}
		}
	}
	return false
}

// maxAncestors also ends a walk round spans that are each other's parents.
const maxAncestors = 64

// nearest returns s or its closest ancestor in the export that has one of keys, or nil.
func (s *span) nearest(keys ...string) *span {
	for range maxAncestors {
		if s == nil || s.attrs.text(keys...) != "" {
			return s
		}
		s = s.trace.spans[s.parentID]
	}
	return nil
}

// person returns who the span was for, and where that is said. Between several
// people elsewhere in the trace, it does not guess.
func (s *span) person() (id, from string) {
	if named := s.nearest(personKeys...); named == s {
		return s.attrs.text(personKeys...), "span"
	} else if named != nil {
		return named.attrs.text(personKeys...), "ancestor"
	}
	if id := s.resource.text(personKeys...); id != "" {
		return id, "resource"
	}
	if len(s.trace.people) == 1 {
		for id := range s.trace.people {
			return id, "trace"
		}
	}
	return "", ""
}
