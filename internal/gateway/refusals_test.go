package gateway

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/mcprecord"
)

func TestAmbiguousAndUnrecordableRequestsAreRefused(t *testing.T) {
	r := newRig(t, "")
	call := toolCall(1, "read", "{}")
	stated := request(1, "tools/call", `{"name":"read","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`)
	const parse, invalid, params, header = mcprecord.CodeParseError, mcprecord.CodeInvalidRequest, mcprecord.CodeInvalidParams, mcprecord.CodeHeaderMismatch
	for _, c := range []struct {
		action, body string
		status, code int
		headers      []string
	}{
		{"tool_call", request(1, "tools/call", `{"name":"read","n\u0061me":"drop"}`), 400, parse, nil},
		{"tool_call", toolCall(1, "read", `{"a":{"sql":"x","sql":"y"}}`), 400, parse, nil},
		{"request", `{"id":1,"method":"ping","method":"tools/call","params":{"name":"drop"}}`, 400, parse, nil},
		{"tool_call", call + toolCall(2, "drop", "{}"), 400, parse, nil},
		{"tool_call", toolCall(1, "read", "\"\xff\""), 400, parse, nil},
		{"request", "", 400, parse, nil},
		{"request", "[" + call + "]", 400, invalid, nil},
		{"tool_call", request(1, "tools/call", `{"name":"read","Name":"drop"}`), 400, invalid, nil},
		{"tool_call", request(1, "tools/call", `{"name":"read","argumentſ":{}}`), 400, invalid, nil},
		{"request", `{"id":1,"method":"ping","METHOD":"tools/call"}`, 400, invalid, nil},
		{"tool_call", `{"id":1,"result":{},"method":"tools/call","params":{"name":"drop"}}`, 400, invalid, nil},
		{"tool_call", notification("tools/call", `{"name":"drop"}`), 400, invalid, nil},
		{"tool_call", toolCall("8.5", "read", "{}"), 400, invalid, nil},
		{"tool_call", toolCall("9007199254740993", "read", "{}"), 400, invalid, nil},
		{"tool_call", toolCall("null", "read", "{}"), 400, invalid, nil},
		{"tool_call", toolCall(`"`+strings.Repeat("x", 600)+`"`, "read", "{}"), 400, invalid, nil},
		{"tool_call", request(1, "tools/call", `{"name":["drop"]}`), 400, params, nil},
		{"tool_call", request(1, "tools/call", `["drop"]`), 400, params, nil},
		{"request", response(4, `{"action":"accept"}`), 400, invalid, nil},

		{"tool_call", toolCall(1, "read", strings.Repeat("[", 64)+strings.Repeat("]", 64)), 200, params, nil},
		{"tool_call", toolCall(1, "read", strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000)), 400, parse, nil},
		{"tool_call", toolCall(1, "read", `"`+strings.Repeat("x", 4<<20-100)+`"`), 200, params, nil},
		{"tool_call", toolCall(1, "read", `"`+strings.Repeat("x", 4<<20)+`"`), 413, invalid, nil},

		{"tool_call", stated, 400, header, stateless("tools/list", "read")},
		{"tool_call", stated, 400, header, stateless("tools/call", "other")},
		{"tool_call", stated, 400, header, stateless("tools/call", "=?base64?b3RoZXI=?=")},
		{"tool_call", stated, 400, header, stateless("tools/call", "read")[:4]},
		{"tool_call", stated, 400, header, []string{headerProtocol, "2025-11-25"}},
		{"tool_call", stated, 400, header, nil},
		{"request", request(1, "tasks/get", `{"taskId":"a"}`), 400, header, stateless("tasks/get", "b")},
		{"tool_call", call, 415, invalid, []string{"Content-Type", "text/plain"}},
		{"tool_call", call, 415, invalid, []string{"Content-Encoding", "gzip"}},
	} {
		r.wantError(post(r.ana, c.body, c.headers...), c.status, c.code)
		r.want(c.action + " denied")
	}
	conn := r.ana.Dial()
	conn.Send("DELETE /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + r.ana.Token + "\r\nMcp-Session-Id:\r\nMcp-Session-Id: s\r\n\r\n")
	r.wantError(conn.Answer(), 400, header)
	if len(r.got()) > 0 {
		t.Errorf("the server got %s", r.last().body)
	}
}

func TestHeadersThatReachTheServer(t *testing.T) {
	r := newTrail(t, "")
	r.opts.UpstreamToken = "gateways-own"
	r.start()
	name := "=?base64?" + base64.StdEncoding.EncodeToString([]byte("relatório")) + "?="
	headers := append(stateless("tools/call", name), "Mcp-Param-Region", "br", "Cookie", "a=b", "X-Api-Key", "k", "Content-Type", "application/json; charset=utf-7")
	r.ana.Do(http.MethodPost, Path+"?access_token=k", toolCall(1, "relatório", "{}"), headers...).OK()
	got := r.last()
	for header, want := range map[string]string{
		"Authorization": "Bearer gateways-own", "Mcp-Param-Region": "br", headerName: name, "Content-Type": "application/json", "Cookie": "", "X-Api-Key": "",
	} {
		if got.Header.Get(header) != want || got.URL.RawQuery != "" {
			t.Errorf("%s is %q at %s, want %q", header, got.Header.Get(header), got.URL, want)
		}
	}

	// An older revision is taken at its body's word.
	post(r.ana, toolCall(1, "drop", "{}"), headerName, "read").OK()
	r.wantIn(r.want("tool_call started", "tool_call ok", "tool_call started", "tool_call ok")[2].Subject.ID, "drop")
	if r.last().Header[headerName] != nil {
		t.Error("a header that nothing checks reached the server")
	}
}

func TestWebPagesAreKeptOut(t *testing.T) {
	r := newRig(t, "public_url: https://mcp.example.com/mcp\nallowed_origins: [https://chat.example.com]")
	for headers, want := range map[string]int{
		"Host: evil.example.com": 403, "Host: localhost\r\nOrigin: https://evil.example.com": 403, "Host: localhost\r\nOrigin: null": 403,
		"Host: mcp.example.com": 202, "Host: localhost:1\r\nOrigin: http://localhost:1": 202, "Host: [::1]:1\r\nOrigin: https://chat.example.com": 202,
	} {
		conn := r.ana.Dial()
		conn.Send("DELETE /mcp HTTP/1.1\r\nAuthorization: Bearer " + r.ana.Token + "\r\n" + headers + "\r\n\r\n")
		if got := conn.Answer().Status; got != want {
			t.Errorf("%q got %d, want %d", headers, got, want)
		}
	}
}
