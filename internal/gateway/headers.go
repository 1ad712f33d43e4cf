package gateway

import (
	"encoding/base64"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/mcprecord"
)

const (
	headerSession     = "Mcp-Session-Id"
	headerProtocol    = "Mcp-Protocol-Version"
	headerMethod      = "Mcp-Method"
	headerName        = "Mcp-Name"
	headerLastEventID = "Last-Event-Id"

	// statelessRevision is the first with no sessions, and with headers that repeat the body.
	statelessRevision = "2026-07-28"
)

// Only listed headers cross the gateway. That keeps the caller's credentials from
// the server, and the server from reading the body in any other encoding.
var (
	requestHeaders  = []string{"Accept", "User-Agent", "Traceparent", "Tracestate", headerSession, headerProtocol, headerLastEventID}
	responseHeaders = []string{"Content-Type", "Cache-Control", "Retry-After", "Allow", "X-Accel-Buffering", headerSession, headerProtocol}
)

func isStateless(h http.Header) bool { return h.Get(headerProtocol) >= statelessRevision }

func forwardedHeaders(from http.Header) http.Header {
	to := make(http.Header, len(from)+1)
	for name, values := range from {
		// Earlier revisions do not check these against the body, so they are dropped.
		repeatsBody := name == headerMethod || name == headerName || strings.HasPrefix(name, "Mcp-Param-")
		if slices.Contains(requestHeaders, name) || repeatsBody && isStateless(from) {
			to[name] = values
		}
	}
	return to
}

func mediaType(h http.Header) string {
	name, _, _ := mime.ParseMediaType(h.Get("Content-Type"))
	return name
}

func mismatch(format string, args ...any) *mcprecord.Refusal {
	return mcprecord.Refuse(http.StatusBadRequest, mcprecord.CodeHeaderMismatch, format, args...)
}

// checkHeaders refuses headers by which a router would take m for another message.
func checkHeaders(r *http.Request, m *mcprecord.Message) *mcprecord.Refusal {
	h := r.Header
	for _, name := range []string{headerSession, headerProtocol, headerMethod, headerName, headerLastEventID} {
		if len(h[name]) > 1 {
			return mismatch("the %s header is repeated; send it once", name)
		}
	}
	switch {
	case r.Method != http.MethodPost:
		return nil
	case mediaType(h) != "application/json" || h.Get("Content-Encoding") != "":
		return mcprecord.Refuse(http.StatusUnsupportedMediaType, mcprecord.CodeInvalidRequest, "send the message as application/json, not compressed")
	case h.Get(headerLastEventID) != "":
		return mismatch("only a GET can resume a stream; leave out %s", headerLastEventID)
	case m.Protocol() != "" && m.Protocol() != h.Get(headerProtocol):
		return mismatch("the %s header must be the version in _meta", headerProtocol)
	case !isStateless(h):
		return nil
	case h.Get(headerMethod) != m.Method && (m.ID != nil || h[headerMethod] != nil):
		return mismatch("the %s header must be the message's method", headerMethod)
	}
	// tasks/result belongs to the revision before, and has no such header.
	name, isNamed := m.Name()
	if isNamed && m.Method != "tasks/result" && (h[headerName] == nil || decodeHeader(h.Get(headerName)) != name) {
		return mismatch("the %s header must be the name, URI or task id in params", headerName)
	}
	return nil
}

func decodeHeader(value string) string {
	encoded, opens := strings.CutPrefix(value, "=?base64?")
	encoded, closes := strings.CutSuffix(encoded, "?=")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); opens && closes && err == nil {
		return string(decoded)
	}
	return value
}
