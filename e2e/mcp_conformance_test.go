//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// The suite's exit code leaves out the checks of headers and tasks, so every
// check's result is compared.
func TestMCPConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("the suite runs four times")
	}
	suite := nodeFile(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js")
	s := newMCPSite(t)
	for revision, passes := range map[string]int{"2025-11-25": 82, "2026-07-28": 165} {
		t.Run(revision, func(t *testing.T) {
			direct := runConformance(t, suite, revision, serveEverything(t, revision))
			gateway, _ := s.gateway(serveEverything(t, revision))
			through := runConformance(t, suite, revision, withToken(t, gateway, s.person))
			for _, check := range through {
				if !slices.Contains(direct, check) {
					t.Errorf("only through the gateway: %s", check)
				}
			}
			passed := strings.Count(strings.Join(through, "\n"), " SUCCESS")
			if !slices.Equal(through, direct) || passed != passes {
				t.Errorf("%d of %d checks passed through the gateway; want %d of %d, the same ones as directly", passed, len(through), passes, len(direct))
			}
			t.Logf("%d checks passed", passed)
		})
	}
	s.server.MustBeIntact()
}

// runConformance returns each check's id and result, sorted.
func runConformance(t *testing.T, suite, revision, endpoint string) (results []string) {
	t.Helper()
	dir := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "node", suite, "server", "--url", endpoint, "--requirements", revision, "--output-dir", dir).CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output[max(0, len(output)-5000):])
	}
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	st.Check(t, err)
	for _, file := range files {
		scenario := filepath.Base(filepath.Dir(file))
		scenario = scenario[:len(scenario)-len("-2006-01-02T15-04-05-000Z")]
		for _, check := range st.Decode[[]map[string]any](t, []byte(st.ReadFile(t, file))) {
			if check["status"] != "INFO" {
				results = append(results, fmt.Sprint(scenario, " ", check["id"], " ", check["status"]))
			}
		}
	}
	slices.Sort(results)
	return results
}

// withToken adds what the suite cannot send, and changes nothing else.
func withToken(t *testing.T, endpoint, token string) string {
	target, err := url.Parse(endpoint)
	st.Check(t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			r.Out.Header.Set("Authorization", "Bearer "+token)
			// A response that begins before the body is read is cut at random.
			if body, _ := io.ReadAll(r.In.Body); r.In.Method == http.MethodPost {
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
		},
	})
	t.Cleanup(front.Close)
	return front.URL + target.Path
}
