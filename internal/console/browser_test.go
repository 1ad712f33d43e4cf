package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trilha-audit/trilha/internal/demo"
	"github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func TestALawyerFollowsADisputedPix(t *testing.T) {
	b := newTab(t)
	s, _ := startDemo(t)
	b.open(s.Started.SignInURL)
	b.wants("#findings", "Ran with no event")

	// The search box has the focus.
	b.load(chromedp.KeyEvent(demo.Customer + "\r"))
	row := b.eval[int](`[...document.querySelectorAll(".events tbody tr")].findIndex(r => r.innerText.includes("23,000.00")) + 1`)
	b.follow(fmt.Sprintf(".events tbody tr:nth-child(%d) .what a", row))
	b.wants(".contradiction", "23,000.00", "2,300.00")
	b.wants(".timeline h3", "pix.proposed\npix.approved\npix.sent")
	b.wants(".screen", "R$ 2.300,00", "Papelaria Modelo")
	b.wants(".claim", "vence amanhã")
	b.wants(".diff .before, .diff .after", "31450.00\n8450.00")
	b.wants("#readers", "help-desk", "legal")
	if strings.Contains(b.text("main"), demo.CustomerCPF) {
		t.Error("the CPF shows before it is revealed")
	}

	// The customer's complaint is another act, on the same payment.
	b.follow("#subjects a")
	b.wants(".timeline h3", "pix.sent\ndispute.opened")

	b.click("#reveal summary")
	b.enter("#reveal [name=reason]", "inspection 12")
	b.wants(".timeline", "Meu CPF é "+demo.CustomerCPF)
	if reveals := s.Find("action=trilha.revealed", "actor=owner"); len(reveals) != 1 || !strings.Contains(string(reveals[0].Metadata), "inspection 12") {
		t.Errorf("the reveals are %+v", reveals)
	}

	b.click("#dossier summary")
	masked := b.download("#dossier-masked")
	b.fill("#dossier [name=reason]", "inspection 12")
	revealed := b.download("#dossier-revealed")

	b.open(s.URL + "/console/search")
	b.enter("[name=q]", demo.CustomerCPF)
	b.wants("#results", "pix.proposed", "account.opened")
	b.mutex.Lock()
	for _, url := range b.urls {
		if strings.Contains(url, "982.247") || strings.Contains(url, demo.Customer) {
			t.Errorf("the customer is in the URL %s", url)
		}
	}
	b.mutex.Unlock()

	trust := s.Trust()
	trust.Selection = true
	s.Stop()
	for file, hasOriginals := range map[string]bool{masked: false, revealed: true} {
		if report := proof.VerifyPath(file, trust); report.Verdict != proof.Genuine || report.Records < 3 || report.Originals > 0 != hasOriginals {
			t.Errorf("the dossier verifies as %+v", report)
		}
	}
}

func TestEachOfTheFourQuestionsIsOneClick(t *testing.T) {
	b := newTab(t)
	s, _ := startDemo(t)
	b.signIn(s, s.As("auditor").Token)
	b.enter("#ask-user input:not([type=hidden])", "helena.dias")
	if got := b.text(".what a"); got != "aml.reported\nopinion.drafted" {
		t.Errorf("she did %q", got)
	}
	b.open(s.URL)
	b.enter("#ask-subject [name=subject]", demo.DisputedPayment)
	b.wants(".what a", "pix.proposed\npix.approved\npix.sent\ndispute.opened\nSearch in the trail\nPersonal data revealed")
	b.open(s.URL)
	b.follow("#ask-authority button")
	b.wants(".lanes h3", "ana.lima", "carla.nunes")
	if strings.Contains(b.text(".lanes"), demo.Customer) {
		t.Error("a limit of 5,000 is listed as above 10,000")
	}
	b.open(s.URL)
	b.follow("#ask-support .button")
	b.wants("#results h2", fmt.Sprint(len(s.Find("source=support", "on_behalf_of=*")), " events"))
}

func TestEachRoleSeesOnlyWhatItMay(t *testing.T) {
	b := newTab(t)
	s := servertest.Start(t, servertest.Config(t))
	s.Record(servertest.Pix)
	owner := signedIn(t, s, s.Token)
	event, story := owner.search("q=pix-88123").link(), owner.post("ask", "page=story", "id=flow-5512").link()
	for _, c := range []struct{ role, pages, actions string }{
		{"writer", "", ""},
		{"agent-user", "", ""},
		{"support", "search story", ""},
		{"engineer", "search story agents", ""},
		{"auditor", "search story authority agents findings holds removals", "verify export dossier"},
		{"compliance", "search story authority agents findings reconcile holds removals",
			"verify export dossier reveal story/reveal agents/reveal findings/resolve reconcile/run holds/place holds/lift removals/propose removals/approve"},
		{"privacy", "person", "person/report person/document person/erase"},
		{"admin", "tokens", "tokens/create tokens/revoke"},
	} {
		token, pages, actions := s.As(c.role).Token, strings.Fields(c.pages), strings.Fields(c.actions)
		b.signIn(s, token)
		if menu := b.eval[string](`[...document.querySelectorAll("nav a")].map(a => a.pathname.split("/")[2]).join(" ").trim()`); menu != c.pages {
			t.Errorf("%s is offered %q, want %q", c.role, menu, c.pages)
		}
		if slices.Contains(pages, "search") {
			for _, link := range []string{event, story} {
				b.open(s.URL + link)
				text := b.text("main")
				if !strings.Contains(text, "finance-assistant@7") || strings.Contains(text, "Fornecedor X") == (c.role == "engineer") || strings.Contains(text, "01DE-35") {
					t.Errorf("%s reads:\n%s", c.role, text)
				}
				if b.count("#reveal") > 0 != slices.Contains(actions, "reveal") || link == story && b.count("#dossier") > 0 != slices.Contains(actions, "dossier") {
					t.Errorf("%s is offered: %s", c.role, b.text(".actions"))
				}
			}
		}

		// What is not offered is refused too, and that is recorded.
		v, refusals := signedIn(t, s, token), 0
		try := func(name string, allowed []string, answer page) {
			if isRefused := answer.StatusCode == http.StatusForbidden; isRefused == slices.Contains(allowed, name) {
				t.Errorf("%s gets %d from %s", c.role, answer.StatusCode, name)
			} else if isRefused {
				refusals++
				answer.hides("schedule_pix", "<table")
			}
		}
		for name := range strings.FieldsSeq("search story authority agents findings reconcile person holds removals tokens") {
			try(name, pages, v.get(name))
		}
		for name := range strings.FieldsSeq(`verify export dossier reveal story/reveal agents/reveal findings/resolve reconcile/run holds/place holds/lift
			removals/propose removals/approve person/report person/document person/erase tokens/create tokens/revoke`) {
			try(name, actions, v.post(name))
		}
		if recorded := len(s.Find("action=trilha.denied", "actor="+c.role)); recorded != refusals {
			t.Errorf("%s was refused %d times, and %d are recorded", c.role, refusals, recorded)
		}
	}
}

// markup would close any context that it is in, and add an element of the class planted.
const markup = `"'></title></textarea></a><img class=planted src=x onerror=alert(1)><script class=planted>alert(1)</script>{{.}}`

func TestMarkupInEveryFieldStaysText(t *testing.T) {
	b := newTab(t)
	s := servertest.Start(t, servertest.Config(t))
	const all = `"actor":PARTY,"on_behalf_of":PARTY,"reviewer":PARTY,"agent":{"name":X,"version":X},"subject":{"type":X,"id":X},"about":[{"type":X,"id":X}],
		"correlation_id":X,"request_id":X,"session_id":X,"trace_id":X,"source":X,"ip":X,"purpose":X,"legal_basis":X,"input":ANY,"input_ref":X,"personal":ANY,
		"model":X,"prompt_version":X,"policy_version":X,"versions":{X:X},"proposal":ANY,"rationale":X,"citations":ANY,"shown_to_human":ANY,"context":ANY,"decision":"auto",
		"execution":{"status":"started","external_id":X,"amount":"1","currency":X,"error":X,"query":X,"job_id":X,"metric_version":X,"tables":[X],"result_hash":X},
		"changes":{"before":{X:X},"after":ANY},"metadata":ANY`
	fill := func(event string) string {
		event = strings.NewReplacer("PARTY", `{"id":X,"role":X,"permissions":[X],"auth":X}`, "ANY", `{"title":X,X:[X,{X:X}]}`).Replace(event)
		return strings.ReplaceAll(event, "X", servertest.JSON(markup))
	}
	s.Record(fill(`{"event_id":X,"action":X,`+all+`}`), fill(`{"action":"mcp.tool_call","corrects":X,`+all+`}`),
		fill(`{"action":"authority.granted","actor":PARTY,"subject":{"id":X},"grant":{"role":X,"permissions":[X],"limit":"1","currency":X}}`))
	s.Post("/v1/findings", fill(`{"raise":[{"kind":"outbox_refused","key":X,"ref":X,"detail":X}]}`)).OK()

	isText := func(status int) {
		t.Helper()
		if text := b.text("main"); status != 200 || b.count(".planted, script, [onerror]") > 0 || !strings.Contains(text, "<img class=planted") {
			t.Errorf("%s gave %d, with %d planted elements:\n%s", b.eval[string]("location.pathname"), status, b.count(".planted"), text)
		}
	}
	visit := func(page string) int { return b.open(s.URL + "/console/" + page) }
	b.signIn(s, s.Token)
	isText(200)
	isText(b.enter("[name=q]", markup))
	isText(b.follow(".events .cite"))
	visit("story")
	isText(b.enter("[name=id]", markup))
	b.click("#reveal summary")
	isText(b.enter("#reveal [name=reason]", markup))
	isText(b.follow(".timeline .cite"))
	b.click("#reveal summary")
	isText(b.enter("#reveal [name=reason]", markup))
	visit("history")
	isText(b.enter("[name=subject]", markup))
	for _, page := range []string{"authority", "agents", "findings"} {
		isText(visit(page))
	}
	visit("person")
	b.fill("[name=ids]", markup)
	isText(b.follow("#ask button"))
	isText(b.enter("#erase [name=reason]", markup))
	for _, page := range []string{"removals", "holds"} {
		visit(page)
		b.fill("[name=ids]", markup)
		isText(b.enter("[name=reason]", markup))
	}
	visit("tokens")
	b.fill("[name=actions]", markup)
	b.click("[value=writer]")
	isText(b.enter("[name=name]", "app"))

	visit("reconcile")
	file := filepath.Join(t.TempDir(), "statement.csv")
	check(t, os.WriteFile(file, []byte("id\n\""+strings.ReplaceAll(markup, `"`, `""`)+"\"\n"), 0o600))
	b.do(chromedp.SetUploadFiles(b.on("[type=file]"), []string{file}))
	b.fill("[name=action]", "mcp.*")
	isText(b.enter("[name=id_column]", "id"))
}
