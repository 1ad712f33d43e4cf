//go:build unix

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestMCPGatewayKilledMidway(t *testing.T) {
	calls := 10_000
	if testing.Short() {
		calls = 500
	}
	var (
		mu            sync.Mutex
		ran, answered []string
		midway        = make(chan struct{})
	)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, arrived := readCallID(r)
		if !arrived {
			return
		}
		mu.Lock()
		if ran = append(ran, id); len(ran) == calls/2 {
			close(midway)
		}
		mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	}))
	defer upstream.Close()
	s := newMCPSite(t)
	url, gateway := s.gateway(upstream.URL)

	caller := st.Client{T: t, URL: url, Token: s.person, HTTP: &http.Client{Transport: &http.Transport{}}}
	var calling sync.WaitGroup
	for i := range calls {
		calling.Go(func() {
			body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"count","arguments":{"n":%d}}}`, i)
			answer, err := caller.Try(http.MethodPost, "", body, "Content-Type", "application/json")
			if _, rest, isResult := strings.Cut(answer.Body, mcprecord.MetaCallID+`":"`); err == nil && isResult {
				mu.Lock()
				defer mu.Unlock()
				id, _, _ := strings.Cut(rest, `"`)
				answered = append(answered, id)
			}
		})
	}
	finished := make(chan struct{})
	go func() { calling.Wait(); close(finished) }()
	select {
	case <-midway:
	case <-finished:
		t.Fatalf("fewer than half of the calls ran\n%.2000s", s.log)
	}
	st.Check(t, gateway.Process.Kill())
	<-finished
	upstream.Close()

	recorded := map[string]bool{}
	for _, found := range s.server.Find("action=mcp.tool_call", "limit=1000") {
		recorded[found.CorrelationID+" "+found.Execution.Status] = true
	}
	for status, ids := range map[string][]string{"started": ran, "ok": answered} {
		for _, id := range ids {
			if !recorded[id+" "+status] {
				t.Fatalf("call %q has no %s record", id, status)
			}
		}
	}
	t.Logf("of %d calls, %d ran and %d were answered", calls, len(ran), len(answered))
	if len(answered) == calls {
		t.Error("the gateway was killed too late to show anything")
	}
	s.server.MustBeIntact()
}

// readCallID reports false if the gateway died while it sent the call.
func readCallID(r *http.Request) (id string, arrived bool) {
	var request struct {
		Params struct {
			Meta map[string]string `json:"_meta"`
		} `json:"params"`
	}
	err := json.UnmarshalRead(r.Body, &request)
	return request.Params.Meta[mcprecord.MetaCallID], err == nil
}
