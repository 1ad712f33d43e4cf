package report_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

const (
	anaCPF     = "529.982.247-25"
	brunoCPF   = "111.444.777-35"
	agentEmail = "carla.reis@example.com"
)

func start(t *testing.T) *st.Server {
	cfg := st.Config(t)
	cfg.TimeZone = time.FixedZone("-03", -3*60*60)
	s := st.Start(t, cfg)
	s.Do(http.MethodPut, "/v1/rules", `{"retention":[{"action":"signup","keep":"10 years","keep_personal":"2 years","legal_duty":true}]}`).OK()
	const contract, auto = `"purpose":"open an account","legal_basis":"contract"`, `"decision":"auto"`
	s.Record(
		st.Event("signup-2", "signup", "cli_ana", contract, `"occurred_at":"2026-03-05T12:00:00Z"`, `"metadata":{"cpf":"`+anaCPF+`"}`),
		st.Event("signup-1", "signup", "cli_ana", contract, `"occurred_at":"2026-02-01T01:00:00Z"`, `"ip":"192.0.2.10"`, `"personal":{"nome":"Ana Souza"}`),
		st.Event("score", "score_credit", "scorer", auto, `"occurred_at":"2026-04-01T12:00:00Z"`, `"subject":{"type":"customer","id":"cli_ana"}`,
			`"purpose":"credit"`, `"agent":{"name":"underwriter"}`, `"model":"m-1"`, `"policy_version":"credit@3"`, `"input":"renda de 3.000"`),
		st.Event("listed", "list_customers", agentEmail, auto, `"occurred_at":"2026-05-01T12:00:00Z"`, `"seen":["cli_ana","cli_bruno"]`,
			`"purpose":"a complaint by `+brunoCPF+`"`, `"agent":{"name":"copilot"}`, `"input":"Bruno Lima"`),
		st.Event("own-look", "statement", "cli_ana", `"occurred_at":"2026-06-01T12:00:00Z"`, `"seen":["cli_ana"]`),
		st.Event("paid-her", "pix", "cli_bruno", `"occurred_at":"2026-07-01T12:00:00Z"`, `"proposal":{"to":"`+anaCPF+`","from":"bruno@example.com"}`, `"input":"faxina"`),
		st.Event("his-score", "score_credit", agentEmail, auto, `"on_behalf_of":{"id":"cli_bruno"}`),
	)
	return s
}

func ask(c st.Client, language string, ids ...string) access.PersonReport {
	c.T.Helper()
	return c.Post("/v1/person/report", st.JSON(api.ReportRequest{IDs: ids, Language: language})).As[access.PersonReport]()
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAReportSaysWhatIsKeptAndDecided(t *testing.T) {
	t.Parallel()
	s := start(t)
	report := ask(s.Client, "", "cli_ana", "52998224725").Report
	var kept []string
	for _, k := range report.Kept {
		kept = append(kept, fmt.Sprintf("%s|%s|%s|%d %s %s|%v", k.Action, k.Purpose, k.LegalBasis, k.Count, k.First.Format("01-02"), k.Last.Format("01-02"), k.Data))
	}
	wantLines(t, kept,
		"signup|open an account|contract|2 02-01 03-05|[cpf ip personal]",
		"score_credit|credit||1 04-01 04-01|[input]",
		"list_customers|a complaint by [cpf]||1 05-01 05-01|[]",
		"statement|||1 06-01 06-01|[]",
		"pix|||1 07-01 07-01|[cpf]")

	seal, err := proof.ParseSeal(s.Get("/v1/events/signup-1").As[trilha.Entry]().Seal)
	st.Check(t, err)
	at := seal.RecordedAt.In(s.Config.TimeZone)
	if k := report.Kept[0]; !k.RetainUntil.Equal(at.AddDate(10, 0, 0)) || !k.PersonalUntil.Equal(at.AddDate(2, 0, 0)) || !k.Expires || !k.LegalDuty {
		t.Errorf("under a rule: got %+v", k)
	}
	if k := report.Kept[1]; !k.RetainUntil.Equal(seal.RecordedAt.AddDate(5, 0, 0)) || !k.PersonalUntil.IsZero() || k.Expires || k.LegalDuty {
		t.Errorf("under no rule: got %+v", k)
	}
	wantLines(t, []string{st.JSON(report.Decisions)},
		`[{"at":"2026-04-01T12:00:00Z","event_id":"score","action":"score_credit","purpose":"credit","agent":"underwriter","model":"m-1","policy_version":"credit@3"}]`)
	if decisions := ask(s.Client, "", agentEmail).Report.Decisions; len(decisions) > 0 {
		t.Errorf("decisions on others are in the report of the agent who asked for them: %+v", decisions)
	}
}

func TestAReportNamesThoseWhoReadHerDataAndNoOthers(t *testing.T) {
	t.Parallel()
	s := start(t)
	support, auditor, compliance, officer := s.As("support"), s.As("auditor"), s.As("compliance"), s.As("privacy")
	support.Search("person=" + anaCPF).OK()
	support.Search("actor=cli_ana").OK()
	support.Get("/v1/events/score").OK()
	compliance.Post("/v1/events/signup-1/reveal", `{"reason":"case 12"}`).OK()
	compliance.Bundle(api.BundleRequest{Reveal: true, Reason: "case 12"}, "subject=cli_ana")
	auditor.Get("/v1/export?format=csv&action=pix").OK()
	auditor.Bundle(api.BundleRequest{})
	s.Search("on_behalf_of=cli_bruno").OK()
	s.Post("/v1/events/his-score/reveal", `{"reason":"case 13"}`).OK()
	ask(officer, "", anaCPF)

	var readers []string
	for _, r := range ask(officer, "", "cli_ana", anaCPF).Report.Readers {
		readers = append(readers, fmt.Sprintf("%s %s/%s %s %d", r.Where, r.ID, r.Agent, r.Action, r.Count))
	}
	wantLines(t, readers,
		"application [email]/copilot list_customers 1",
		"trail support/ trilha.searched 2",
		"trail support/ trilha.shown 1",
		"trail compliance/ trilha.revealed 2",
		"trail auditor/ trilha.exported 2",
		"trail privacy/ trilha.person_reported 1")
}

func TestTheOfficerIsToldWhatEachIdentifierMatched(t *testing.T) {
	t.Parallel()
	var matches []string
	for _, m := range ask(start(t).Client, "", anaCPF, "cli_ana", "nobody@example.com").Matches {
		matches = append(matches, st.JSON(m))
	}
	wantLines(t, matches,
		`{"identifier":1,"kind":"cpf","events":2,"roles":{"mention":2},"actors":["cli_ana","cli_bruno"]}`,
		`{"identifier":2,"kind":"id","events":5,"roles":{"actor":3,"seen":2,"subject":1}}`,
		`{"identifier":3,"kind":"email","events":0,"roles":{}}`)
}

func TestADocumentIsInHerLanguageAndHoldsNobodysData(t *testing.T) {
	t.Parallel()
	s := start(t)
	somebodys := regexp.MustCompile(`(?i)bruno|carla|souza|444\.777|982\.247|192\.0\.2|faxina|renda|:[a-z0-9]{16}\]`)
	for language, phrases := range map[string][]string{
		"en":    {`lang="en"`, "31 January 2026 – 5 March 2026", "1 April 2026 09:00 (UTC-03:00)", "CPF, IP address, other personal details", "Required by law", "through copilot"},
		"pt_BR": {`lang="pt-BR"`, "31/01/2026 – 05/03/2026", "01/04/2026 09:00 (UTC-03:00)", "CPF, endereço IP, outros dados pessoais", "Exigido por lei", "por meio de copilot"},
	} {
		answer := ask(s.Client, language, "cli_ana", anaCPF)
		for _, phrase := range phrases {
			if !strings.Contains(answer.Document, phrase) {
				t.Errorf("the document in %s lacks %q:\n%s", language, phrase, answer.Document)
			}
		}
		if found := somebodys.FindAllString(answer.Document+st.JSON(answer.Report), -1); found != nil {
			t.Errorf("the report in %s has %q", language, found)
		}
	}
	if document := ask(s.Client, "en", "nobody").Document; !strings.Contains(document, "No record was found") {
		t.Errorf("a stranger's document: %s", document)
	}
	s.Post("/v1/person/report", `{"ids":["cli_ana"],"language":"es"}`).Refused(http.StatusUnprocessableEntity)
}

func TestUsersTextStaysTextInADocument(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	const markup = `<img src=x>{{.}}`
	s.Record(strings.ReplaceAll(`{"event_id":"X","action":"X","actor":{"id":"X","role":"X"},"subject":{"id":"cli_ana"},"seen":["cli_ana"],
		"purpose":"X","legal_basis":"X","decision":"auto","agent":{"name":"X"},"model":"X","policy_version":"X"}`, "X", markup))
	document := ask(s.Client, "en", "cli_ana").Document
	if shown := strings.Count(document, `&lt;img src=x&gt;{{.}}`); shown != 13 || strings.Contains(document, "<img") {
		t.Errorf("the text is shown as text %d times, want 13:\n%s", shown, document)
	}
}
