//go:build unix

package e2e

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

var mcpRevisions = []string{"2025-11-25", "2026-07-28"}

// An mcpSite is a server with a writer token for gateways, and a person's token.
type mcpSite struct {
	workplace
	server         *process
	writer, person string
}

func newMCPSite(t *testing.T) mcpSite {
	w := newWorkplace(t)
	server := w.serve()
	return mcpSite{w, server, server.As("writer").Token, server.Mint(api.TokenRequest{Name: "ana", Roles: []string{"agent-user"}}).Token}
}

func (s mcpSite) env(token string) []string {
	return []string{"TRILHA_URL=" + s.server.URL, "TRILHA_TOKEN=" + token, "PATH=" + os.Getenv("PATH")}
}

// gateway runs one until the test ends, and returns its endpoint.
func (s mcpSite) gateway(upstream string) (url string, cmd *exec.Cmd) {
	s.t.Helper()
	cmd = s.command("mcp", "--listen", "127.0.0.1:0", "--upstream", upstream, "--json")
	cmd.Env, cmd.Stderr = s.env(s.writer), s.log
	stdout, err := cmd.StdoutPipe()
	st.Check(s.t, err)
	st.Check(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	var started map[string]string
	if err := json.UnmarshalDecode(jsontext.NewDecoder(stdout), &started); err != nil {
		s.t.Fatalf("the gateway did not start: %v\n%s", err, s.log)
	}
	return started["url"], cmd
}

// everythingServer is the Go SDK's fixture for the conformance suite.
var everythingServer = sync.OnceValue(func() string {
	path := filepath.Join(filepath.Dir(binary), "everything-server")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	return path
})

func serveEverything(t *testing.T, revision string) (url string) {
	t.Helper()
	// It does not say which port it was given, so one is found for it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	st.Check(t, err)
	address := listener.Addr().String()
	cmd := exec.CommandContext(t.Context(), everythingServer(), "-http="+address, fmt.Sprint("-stateless=", revision >= "2026-07-28"))
	st.Check(t, listener.Close())
	st.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return "http://" + address + "/mcp"
		}
	}
	t.Fatal("the everything server did not start")
	return ""
}

// nodeFile returns the path of a file beside the pinned npm packages.
func nodeFile(t *testing.T, name string) string {
	t.Helper()
	dir, err := filepath.Abs("testdata/mcp")
	st.Check(t, err)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		const advice = "this needs Node.js and: npm ci --ignore-scripts --prefix e2e/testdata/mcp"
		if os.Getenv("CI") == "true" {
			t.Fatal(advice)
		}
		t.Skip(advice)
	}
	return filepath.Join(dir, name)
}

// steps spells what was recorded under a call's id.
func (s mcpSite) steps(callID any) string {
	var steps []string
	for _, found := range s.server.Find(fmt.Sprint("correlation_id=", callID)) {
		steps = append(steps, strings.TrimSpace(found.Action+" "+found.Execution.Status+found.Decision))
	}
	return strings.Join(steps, ", ")
}

const askingTool = "test_input_required_result_elicitation"

// wantApproval checks the records of a call to askingTool that the person accepted.
func (s mcpSite) wantApproval(t *testing.T, revision, agent string, meta map[string]any) {
	t.Helper()
	want := "mcp.tool_call started, mcp.elicitation, mcp.elicitation approved, mcp.tool_call ok"
	if revision >= "2026-07-28" { // The question was in the round before.
		want = "mcp.elicitation approved, mcp.tool_call started, mcp.tool_call ok"
	}
	id := meta[mcprecord.MetaCallID]
	if got := s.steps(id); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	for _, found := range s.server.Find(fmt.Sprint("correlation_id=", id)) {
		if found.Actor.ID != "ana" || found.Agent.Name != agent || found.Subject.ID != askingTool || !strings.Contains(string(found.Metadata), revision) {
			t.Errorf("got %s", found.Text)
		}
	}
}

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPOfficialGoClient(t *testing.T) {
	s := newMCPSite(t)
	for _, revision := range mcpRevisions {
		url, _ := s.gateway(serveEverything(t, revision))
		wrapper := s.command("mcp", "--", everythingServer())
		wrapper.Env = s.env(s.person)
		for name, transport := range map[string]mcp.Transport{
			"http":  &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearerTransport(s.person)}},
			"stdio": &mcp.CommandTransport{Command: wrapper},
		} {
			t.Run(revision+" "+name, func(t *testing.T) {
				client := mcp.NewClient(&mcp.Implementation{Name: "go-client", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: acceptAsAna})
				session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
				st.Check(t, err)
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: askingTool})
				st.Check(t, err)
				s.wantApproval(t, revision, "go-client", result.Meta)

				resource, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "test://static-text"})
				st.Check(t, err)
				prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "test_simple_prompt"})
				st.Check(t, err)
				got := s.steps(resource.Meta[mcprecord.MetaCallID]) + ", " + s.steps(prompt.Meta[mcprecord.MetaCallID])
				if want := "mcp.resource_read started, mcp.resource_read ok, mcp.prompt_get started, mcp.prompt_get ok"; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
				st.Check(t, session.Close())
			})
		}
	}
}

func acceptAsAna(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ana"}}, nil
}

func (s mcpSite) callFromNode(t *testing.T, args ...string) (result mcp.CallToolResult) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", append([]string{nodeFile(t, "client.js")}, args...)...)
	cmd.Env, cmd.Stderr = s.env(s.person), t.Output()
	output, err := cmd.Output()
	st.Check(t, err)
	return st.Decode[mcp.CallToolResult](t, output)
}

func TestMCPOfficialTypeScriptClient(t *testing.T) {
	nodeFile(t, "client.js")
	s := newMCPSite(t)
	for _, revision := range mcpRevisions {
		url, _ := s.gateway(serveEverything(t, revision))
		for name, target := range map[string][]string{"http": {url}, "stdio": {binary, "mcp", "--", everythingServer()}} {
			t.Run(revision+" "+name, func(t *testing.T) {
				result := s.callFromNode(t, append([]string{revision, askingTool, "{}"}, target...)...)
				s.wantApproval(t, revision, "typescript-client", result.Meta)
			})
		}
	}
}

func TestMCPTypeScriptServerReportsItsQuery(t *testing.T) {
	server := nodeFile(t, "server.js")
	s := newMCPSite(t)
	result := s.callFromNode(t, "2026-07-28", "run_sql", `{"sql":"SELECT cpf FROM customers"}`, binary, "mcp", "--", "node", server)
	if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, `"token_seen":false`) {
		t.Errorf("the server was given the person's token: %s", text)
	}
	found := s.server.Find("person=529.982.247-25")
	if len(found) != 1 {
		t.Fatalf("got %d records of the customer, want 1", len(found))
	}
	e := found[0].Execution
	if e.JobID != fmt.Sprint("job_", result.Meta[mcprecord.MetaCallID]) || e.Query != "SELECT cpf FROM customers" || *e.Rows != 1 || *e.BytesBilled != 10485760 {
		t.Errorf("got %s", found[0].Text)
	}
}

func TestMCPTaskOfTheTypeScriptSDK(t *testing.T) {
	server := nodeFile(t, "server.js")
	s := newMCPSite(t)
	id := s.callFromNode(t, "2026-07-28", "export", "{}", binary, "mcp", "--", "node", server).Meta[mcprecord.MetaCallID]
	// How often it polls is a matter of timing.
	steps := regexp.MustCompile(`, mcp.request \w+`).ReplaceAllString(s.steps(id), "")
	if want := "mcp.tool_call started, mcp.message, mcp.elicitation, mcp.elicitation approved, mcp.tool_call ok"; steps != want {
		t.Errorf("got %s, want %s", steps, want)
	}
	if got := s.server.IDs("person=529.982.247-25"); got != fmt.Sprint(id, ".ended") {
		t.Errorf("the customer is in %q", got)
	}
}

func TestMCPGatewayStopsCleanly(t *testing.T) {
	s := newMCPSite(t)
	url, cmd := s.gateway(serveEverything(t, "2025-11-25"))
	// This client keeps a stream open, which must not hold the gateway up.
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearerTransport(s.person)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "go-client"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	st.Check(t, err)
	st.Check(t, cmd.Process.Signal(syscall.SIGTERM))
	st.Check(t, cmd.Wait())
	_ = session.Close() // The gateway has gone.
}
