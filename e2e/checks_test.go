//go:build unix

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

const checksConfig = `
checks:
  every: 1s
  never_ended: {after: 1s}
  reconcile:
    bank: {folder: statements, action: pix, id_column: id, amount_column: valor, since: 1d}
    erp: {postgres: %q, query: "select 'T1' as id", every: 24h, action: ted, id_column: id, since: 1d}
alerts: {url: %q, secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}
`

func TestTwoServersRunEachCheckOnce(t *testing.T) {
	var alerted sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var alert checks.Alert
		if json.UnmarshalRead(r.Body, &alert) != nil {
			return // Its server was killed.
		}
		for _, f := range alert.Data.Findings {
			if first, _ := alerted.LoadOrStore(f.ID, r.Header.Get("webhook-id")); first != r.Header.Get("webhook-id") {
				t.Errorf("%s came in two alerts", f.ID)
			}
		}
	}))
	t.Cleanup(hook.Close)
	w := newWorkplace(t)
	w.postgres = pgtest.New(t).URL
	st.Check(t, os.Mkdir(w.path("statements"), 0o700))
	st.Check(t, os.WriteFile(w.path("trilha.yaml"), fmt.Appendf(nil, checksConfig, w.postgres, hook.URL), 0o600))
	first, second := w.serve("--config", "trilha.yaml"), w.serve("--config", "trilha.yaml")

	put := func(name, rows string) {
		st.Check(t, os.WriteFile(w.path("staged"), []byte("id;valor\n"+rows), 0o600))
		st.Check(t, os.Rename(w.path("staged"), w.path("statements", name)))
	}
	// await wants these to be all the findings that there have been, each alerted.
	await := func(server *process, want ...string) {
		t.Helper()
		var got []string
		for deadline := time.Now().Add(2 * time.Minute); !slices.Equal(got, want); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the findings are %q, want %q\n%s", got, want, w.log)
			}
			got = nil
			for _, f := range server.Get("/v1/findings?status=all").As[findings.Listing]().Findings {
				if _, ok := alerted.Load(f.ID); ok {
					got = append(got, strings.Join(strings.Fields(fmt.Sprintln(f.Kind, f.Ref, f.Count, f.Status)), " "))
				}
			}
			slices.Sort(got)
		}
	}
	pix := func(id, status, amount string) string {
		return st.Event(id+status, "pix", "u1", fmt.Sprintf(`"correlation_id":%q,"execution":{"status":%q,"external_id":%[1]q,"amount":%[3]q}`, id, status, amount))
	}

	for i := range 20 {
		[]*process{first, second}[i%2].Record(st.Event(fmt.Sprint("thin", i), "refund", "u1", `"decision":"approved"`))
	}
	first.Record(pix("E1", "ok", "10"), pix("E3", "started", "30"))
	put("1.csv", "E1;10,00\nE2;20,00\n")
	await(second, "incomplete 20 open", "never_ended E3 1 open", "without_event E2 1 open", "without_event T1 1 open")
	first.Post("/v1/checks", "").OK() // Which waits for any run that is under way.

	first.kill()
	second.Record(pix("E2", "ok", "20"), pix("E3", "error", "30"), st.Event("thin", "refund", "u1", `"decision":"approved"`))
	put("2.csv", "E1;11,00\nE2;20,00\n")
	await(second, "incomplete 21 open", "mismatched E1 1 open", "never_ended E3 1 settled", "without_event E2 1 settled", "without_event T1 1 open")
	if runs := second.Find("action=trilha.reconciled"); len(runs) != 3 {
		t.Errorf("two files and a query took %d runs", len(runs))
	}
	second.stop()
	w.verify(proof.Intact, "--data", dataDir)
}
