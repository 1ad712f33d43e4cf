package access_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/findings"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestAWriterReportsFindings(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	relay := s.Mint(api.TokenRequest{Name: "relay", Roles: []string{"writer"}, Actions: []string{"pix.*"}})
	client, err := trilha.NewClient(trilha.Options{URL: relay.URL, Token: relay.Token})
	st.Check(t, err)
	report := func(r trilha.FindingsReport, want trilha.FindingsOutcome) {
		t.Helper()
		if got, err := client.ReportFindings(t.Context(), r); got != want || err != nil {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
	}
	change := trilha.ReportedFinding{
		Kind: trilha.FindingUnauditedChange, Key: "tx 7", Ref: "public.clients", Count: 2,
		Detail: "dba changed the rows 52998224725 and ana@example.com.", Personal: []byte(`{"keys":["Ana Souza"]}`),
	}
	refused := trilha.ReportedFinding{Kind: trilha.FindingOutboxRefused, Key: "row 7", Detail: "Refused."}
	both := trilha.FindingsReport{Raise: []trilha.ReportedFinding{change, refused}}
	report(both, trilha.FindingsOutcome{Raised: 2})
	size := s.Size()
	both.Raise[0].Personal = []byte(`"other evidence"`)
	if report(both, trilha.FindingsOutcome{Known: 2}); s.Size() != size {
		t.Error("a repeated report was recorded")
	}
	report(trilha.FindingsReport{Settle: []trilha.FindingKey{refused.FindingKey}}, trilha.FindingsOutcome{Settled: 1})

	open := s.Get("/v1/findings").As[findings.Listing]().Findings
	if len(open) != 1 || open[0].Detail != "dba changed the rows [cpf] and [email]." || open[0].RaisedBy != "relay" {
		t.Fatalf("got %+v", open)
	}
	if revealed := s.Post("/v1/events/"+open[0].Events[0].EventID+"/reveal", `{"reason":"case 12"}`).OK(); !strings.Contains(revealed, "Ana Souza") {
		t.Errorf("the evidence is %s", revealed)
	}
	s.Post("/v1/findings/resolve", st.JSON(api.ResolveRequest{IDs: []string{open[0].ID}, Note: "asked by ana@example.com"})).OK()
	report(trilha.FindingsReport{Raise: both.Raise[:1]}, trilha.FindingsOutcome{Known: 1})
	for _, personal := range []string{"52998224725", "ana@", "Souza"} {
		if strings.Contains(s.Get("/v1/export?format=jsonl&system=true").OK(), personal) {
			t.Errorf("the log has %s", personal)
		}
	}
	s.MustBeIntact()
}

func TestBadRequestsAboutFindingsChangeNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	const good = `{"kind":"unaudited_change","key":"7","detail":"Changed.","personal":"x"}`
	size := s.Size()
	for body, status := range map[string]int{
		`{"raise":[` + good + `,{"kind":"integrity","key":"1","detail":"x"}]}`:                         422,
		`{"raise":[` + good + `,{"kind":"outbox_refused","key":"","detail":"x"}]}`:                     422,
		`{"raise":[{"kind":"outbox_refused","key":"1","detail":"` + strings.Repeat("x", 2001) + `"}]}`: 422,
		`{"raise":[` + strings.Repeat(good+",", 100) + good + `]}`:                                     413,
		`{"settle":[{"kind":"unaudited_change","key":"7"}]}`:                                           422,
		`{"settle":[{"kind":"trigger_missing","key":"7"}]}`:                                            422,
		`{"raise":[` + good + `],"relaying":{"id":"ana@example.com","database":"pay"}}`:                422,
		`{"settle":[{"kind":"without_event","key":"7"}]}`:                                              422,
	} {
		s.Post("/v1/findings", body).Refused(status)
	}
	for _, query := range []string{"status=closed", "kind=thin", "limit=0", "limit=x", "limit=1001", "cursor=next", "action=a*b"} {
		s.Get("/v1/findings?" + query).Refused(http.StatusUnprocessableEntity)
	}
	s.Post("/v1/findings/resolve", `{"ids":["F1-1"],"note":" "}`).Refused(http.StatusUnprocessableEntity)
	s.Post("/v1/findings/resolve", `{"ids":[],"note":"seen"}`).Refused(http.StatusUnprocessableEntity)
	if s.Size() != size {
		t.Error("something was recorded")
	}
	s.Mint(api.TokenRequest{Name: "pix", Roles: []string{"compliance"}, Actions: []string{"pix.*"}}).Get("/v1/findings").Refused(http.StatusForbidden)
}

func TestMetricsAreEachTrailsOwn(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	other := s.NewTrail("other")
	thin := st.Event("1", "pay", "u1", `"decision":"approved"`)
	s.Record(thin, st.Event("2", "login", "u1"))
	s.Record(thin)
	s.Post("/v1/events", `{"action":"pay"}`).Refused(http.StatusUnprocessableEntity)
	s.Post("/v1/checks", "").OK()
	size, metrics := s.Size(), s.Get("/metrics").OK()
	for _, line := range []string{
		`trilha_events_appended_total{trail="main"} 2` + "\n", `trilha_events_duplicate_total{trail="main"} 1` + "\n",
		`trilha_requests_refused_total{status="422"} 1` + "\n", `trilha_requests_refused_total{status="429"} 0` + "\n",
		`trilha_findings_open{kind="incomplete",trail="main"} 1` + "\n", `trilha_findings_open{kind="integrity",trail="main"} 0` + "\n",
		`trilha_log_records{trail="main"} ` + st.JSON(size) + "\n", `trilha_check_last_run_timestamp_seconds{check="events",trail="main"} 1.`,
	} {
		if !strings.Contains(metrics, line) {
			t.Errorf("there is no %s", line)
		}
	}
	if theirs := other.Get("/metrics").OK(); strings.Contains(theirs, "main") || strings.Contains(theirs, "refused_total") || s.Size() != size {
		t.Errorf("a scrape was recorded, or another trail sees this one:\n%s", theirs)
	}
}
