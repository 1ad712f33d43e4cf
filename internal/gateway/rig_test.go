package gateway

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/rawjson"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const cpf = "529.982.247-25"

// A rig is a real trail and a gateway, in front of a server that a test scripts.
type rig struct {
	*testing.T
	trail *st.Server
	opts  Options
	log   *st.Log
	// ana and bob call the gateway.
	ana, bob st.Client
	// stop returns once the gateway has.
	stop func()
	// failing makes every append fail.
	failing atomic.Bool

	mu       sync.Mutex
	script   func(*turn)
	received []*turn
	// checked is how many records want has seen.
	checked int
}

// newTrail is a rig with no gateway yet.
func newTrail(t *testing.T, settings string) *rig {
	t.Parallel()
	r := &rig{T: t, trail: st.Start(t, st.Config(t)), log: new(st.Log)}
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	st.Check(t, os.WriteFile(path, []byte("retry_for: 0\n"+settings), 0o600))
	cfg, err := config.LoadGateway(path)
	st.Check(t, err)
	r.opts = Options{
		Gateway: cfg, Log: slog.New(slog.NewTextHandler(r.log, nil)),
		Trail: trilha.Options{URL: r.trail.URL, Token: r.trail.As("writer").Token, Transport: r},
	}
	r.ana, r.bob = r.person("ana"), r.person("bob")
	return r
}

func (r *rig) person(name string) st.Client {
	return r.trail.Mint(api.TokenRequest{Name: name, Roles: []string{"agent-user"}})
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.failing.Load() && request.Method == http.MethodPost {
		return nil, errors.New("the trail is away")
	}
	return r.trail.HTTP.Transport.RoundTrip(request)
}

func newRig(t *testing.T, settings string) *rig { return newTrail(t, settings).start() }

func (r *rig) start() *rig {
	r.on(func(u *turn) { u.result(`{"content":[]}`) })
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		u := &turn{Request: request, w: w, body: string(body), id: string(rawjson.Value(body).Object().Get("id"))}
		r.mu.Lock()
		r.received = append(r.received, u)
		script := r.script
		r.mu.Unlock()
		script(u)
	}))
	r.Cleanup(upstream.Close)
	if r.opts.Upstream == "" {
		r.opts.Upstream = upstream.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	st.Check(r, err)
	r.ana.URL = "http://" + listener.Addr().String()
	r.bob.URL = r.ana.URL
	g, err := New(r.Context(), r.opts, r.ana.URL)
	st.Check(r, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- g.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		r.ana.HTTP.CloseIdleConnections()
		cancel()
		st.Check(r, <-served)
	})
	r.Cleanup(r.stop)
	return r
}

// on sets what the server does with each request from now on.
func (r *rig) on(script func(*turn)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

func (r *rig) answering(result string) { r.on(func(u *turn) { u.result(result) }) }

// got returns the requests that have reached the server.
func (r *rig) got() []*turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.received)
}

func (r *rig) last() *turn { return r.got()[len(r.got())-1] }

// want waits for the records since its last call, each spelt as its action less
// "mcp.", and its status or decision.
func (r *rig) want(steps ...string) []st.Found {
	r.Helper()
	found := r.trail.Find("source=mcp")[r.checked:]
	for deadline := time.Now().Add(30 * time.Second); len(found) < len(steps) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		found = r.trail.Find("source=mcp")[r.checked:]
	}
	r.checked += len(found)
	var got []string
	for _, f := range found {
		got = append(got, strings.TrimSpace(strings.TrimPrefix(f.Action, "mcp.")+" "+f.Execution.Status+f.Decision))
	}
	if !slices.Equal(got, steps) {
		r.Fatalf("the records are %q, want %q\n%s", got, steps, r.log)
	}
	return found
}

func (r *rig) wantIn(text any, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if got := fmt.Sprintf("%s", text); !strings.Contains(got, part) {
			r.Fatalf("%s is not in %.2000s", part, got)
		}
	}
}

func (r *rig) wantNotIn(text any, part string) {
	r.Helper()
	if got := fmt.Sprintf("%s", text); strings.Contains(got, part) {
		r.Fatalf("%s is in %.2000s", part, got)
	}
}

// wantError checks an answer's status and JSON-RPC error code.
func (r *rig) wantError(answer st.Answer, status, code int) {
	r.Helper()
	if answer.Status != status || !strings.Contains(answer.Body, fmt.Sprintf(`"code":%d`, code)) {
		r.Fatalf("got %d %.500s, want %d and code %d", answer.Status, answer.Body, status, code)
	}
}

// wantSeen checks how many records a search for the CPF finds.
func (r *rig) wantSeen(n int) {
	r.Helper()
	if got := len(r.trail.Find("person=" + cpf)); got != n {
		r.Fatalf("%d records mention the customer, want %d", got, n)
	}
}

// A turn is a request as the server has it.
type turn struct {
	*http.Request
	w        http.ResponseWriter
	body, id string
}

func (u *turn) json(status int, body string) {
	u.w.Header().Set("Content-Type", "application/json")
	u.w.WriteHeader(status)
	_, _ = io.WriteString(u.w, body)
}

func (u *turn) result(result string) {
	if u.id == "" || !strings.Contains(u.body, `"method"`) {
		u.w.WriteHeader(http.StatusAccepted)
		return
	}
	u.json(http.StatusOK, response(u.id, result))
}

// stream sends text as part of an event stream.
func (u *turn) stream(text string) {
	u.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(u.w, text)
	_ = http.NewResponseController(u.w).Flush()
}

func (u *turn) send(messages ...string) {
	for _, message := range messages {
		u.stream("event: message\ndata: " + message + "\n\n")
	}
}

func request(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

func response(id any, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":%s}`, id, result)
}

func toolCall(id any, name, arguments string) string {
	return request(id, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
}

func textResult(text string) string {
	return `{"content":[{"type":"text","text":` + st.JSON(text) + `}]}`
}

func post(c st.Client, body string, headers ...string) st.Answer {
	c.T.Helper()
	if !slices.Contains(headers, "Content-Type") {
		headers = append(headers, "Content-Type", "application/json")
	}
	return c.Do(http.MethodPost, Path, body, headers...)
}

// stateless returns the headers of revision 2026-07-28.
func stateless(method, name string) []string {
	return []string{headerProtocol, statelessRevision, headerMethod, method, headerName, name}
}

// open starts a session, and returns its header.
func (r *rig) open(c st.Client, id string) []string {
	r.on(func(u *turn) {
		u.w.Header().Set(headerSession, id)
		u.result(`{"protocolVersion":"2025-11-25"}`)
	})
	post(c, request(0, "initialize", `{"protocolVersion":"2025-11-25","clientInfo":{"name":"chat","version":"7"}}`)).OK()
	r.answering(`{"content":[]}`)
	return []string{headerSession, id}
}

// A live is a response that is still arriving.
type live struct {
	*bufio.Reader
	io.Closer
	t *testing.T
}

func (r *rig) begin(c st.Client, method, body string, headers ...string) live {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, c.URL+Path, strings.NewReader(body))
	st.Check(r, err)
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+c.Token, "Content-Type", "application/json"), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := c.HTTP.Do(request)
	st.Check(r, err)
	return live{bufio.NewReader(response.Body), response.Body, r.T}
}

// until returns the next line that has a text.
func (l live) until(text string) string {
	l.t.Helper()
	for {
		line, err := l.ReadString('\n')
		if strings.Contains(line, text) {
			return line
		}
		if err != nil {
			l.t.Fatalf("the stream ended without %s: %v", text, err)
		}
	}
}

var callIDPattern = regexp.MustCompile(`"` + mcprecord.MetaCallID + `":"([a-z0-9_-]{1,63})"`)

// callID finds a call's id in a message, if it is valid as a job label.
func callID(message string) string {
	return append(callIDPattern.FindStringSubmatch(message), "", "")[1]
}

func detailsOf(f st.Found) map[string]any {
	var metadata struct {
		MCP map[string]any `json:"mcp"`
	}
	_ = json.Unmarshal(f.Metadata, &metadata)
	return metadata.MCP
}
