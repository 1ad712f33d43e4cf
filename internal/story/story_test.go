package story_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/story"
)

var varying = regexp.MustCompile(`\d+ \w+ 20\d\d \d\d:\d\d:\d\d UTC-03:00|\[cnpj:\w+\]`)

func steady(text string) string { return varying.ReplaceAllString(text, "…") }

func TestTheStoryOfAPayment(t *testing.T) {
	s := start(t)
	receipt := s.Record(st.Pix)[0]
	told := tell(s.Client, "pix-88123")
	statements := told.Acts[0].Steps[0].Statements
	want(t, "the story", steady(lines(statements)), `Who asked: cli_8821 (person) made the request “schedule_pix” on payment pay_771, from the source “app”.
Stated authority: According to the application, cli_8821 had the role account_holder; had the permission pix:create.
Input: Recorded, but kept in the vault. Revealing it takes a reason.
Model and versions: The model was claude-sonnet-5-5. The prompt was finance-assistant@7. The policy was pix-approval@3.
Proposal: The model proposed:
  amount_brl = 2300.00
  dest_key = …
The model’s own claim: The model gave this reason. It is the model’s own claim, and no proof of why it acted:
   = Fatura vence amanhã.
What was shown: The approval screen showed:
  amount = R$ 2.300,00
  dest = Fornecedor X
  title = Agendar Pix
Decision: cli_8821 (person) approved it, authenticated by biometrics.
What ran: It ran, for BRL 2,300.00.
  external_id = E00000000202601121432a1b2c3d4e5f
Record: Sealed on …, as sent by owner.
`)
	for _, statement := range statements {
		want(t, statement.Text, fmt.Sprint(statement.Records), fmt.Sprint([]trilha.Citation{{Index: receipt.Index, EventID: "pix-88123"}}))
	}
	want(t, "gaps and contradictions", len(told.Missing)+len(told.Contradictions)+len(told.Notes), 0)
	want(t, "the event", st.JSON(told.Events[0]), st.JSON(s.Get("/v1/events/pix-88123").As[trilha.Entry]()))
	want(t, "in Portuguese", s.Get("/v1/story?id=pay_771&language=pt").As[trilha.Story]().Acts[0].Summary, "O ato “schedule_pix” foi executado, no valor de BRL 2.300,00.")

	s.Post("/v1/story/reveal?id=pay_771", `{}`).Refused(http.StatusUnprocessableEntity)
	revealed := s.As("compliance").Post("/v1/story/reveal?id=pay_771", `{"reason":"complaint of 12.ABC.345/01DE-35"}`).As[trilha.Story]()
	if text := lines(revealed.Acts[0].Steps[0].Statements); !strings.Contains(text, "= Paga 2.300 pro Fornecedor X") || !strings.Contains(text, "dest_key = 12.ABC.345/01DE-35") {
		t.Errorf("revealed:\n%s", text)
	}
	want(t, "the revealed story's events", st.JSON(revealed.Events), st.JSON(told.Events))
	want(t, "readers at first", lines(told.Readers), "Who has read it: The trail records no earlier read of these events.\n")
	want(t, "readers", steady(lines(tell(s.Client, "flow-5512").Readers)), `Who has read it: owner read the story, 3 times from … to ….
Who has read it: owner opened a record, on ….
Who has read it: compliance revealed its personal data, on …. The reason given: “complaint of …”.
`)

	s.Post("/v1/person/erase", `{"ids":["cli_8821","12abc34501de35"],"reason":"request 7","no_legal_duty":true,"confirm":true}`).OK()
	erased := s.Post("/v1/story/reveal?id=pay_771", `{"reason":"again"}`)
	if body := erased.OK(); strings.Contains(body, "01DE") || !strings.Contains(body, "Recorded, and since erased.") {
		t.Errorf("after erasure: %s", body)
	}
	s.MustBeIntact()
}

func TestAnyIDFindsTheWholeAct(t *testing.T) {
	s := start(t)
	s.Record(
		st.Event("settled", "wire.settled", "core", at("2026-03-12T00:00:00Z"), `"correlation_id":"flow","execution":{"status":"ok","external_id":"E1","job_id":"job"},"changes":{"before":{"a":1,"b":[1,2],"c":0},"after":{"a":2,"b":[1],"c":0,"d":{"e":""}}}`),
		st.Event("asked", "wire", "ana@example.com", at("2026-03-10T00:00:00Z"), subject("person", "529.982.247-25"), `"correlation_id":"flow","trace_id":"trace","model":"m"`),
		st.Event("fix", "wire.corrected", "ops", `"corrects":"settled","rationale":"Typo.","execution":{"external_id":"E2"}`),
		st.Event("other", "login", "u", subject("order", "flow")), st.Event("another", "login", "u", `"about":[{"id":"flow"}]`),
	)
	for id, as := range map[string]string{"asked": "event", "fix": "event", "flow": "flow", "E1": "external_id", "E2": "external_id", "job": "job_id", "trace": "trace", "52998224725": "subject"} {
		told := tell(s.Client, id)
		want(t, id, fmt.Sprint(idsOf(t, told.Events), " as ", told.FoundAs, " ", told.Missing), "asked settled fix as "+as+" [prompt_version policy_version]")
	}
	told := tell(s.Client, "flow")
	want(t, "the summary", told.Acts[0].Summary, "The act that began with “wire” ran. Its records were corrected once.")
	want(t, "the changes", lines(told.Acts[0].Steps[1].Statements[2:3]), "Changes: These values changed:\n  a = 1 -> 2\n  b.1 = 2 ->\n  d.e = \n")
	want(t, "the correction", lines(told.Acts[0].Steps[2].Statements[1:3]),
		"Stated reason: The record states this reason, which is a claim and no proof:\n   = Typo.\nCorrection: This corrects the event settled:\n  execution.external_id = E1 -> E2\n")
	want(t, "the note", lines(told.Notes), "Note: The id was taken for that of a flow. It is also that of a subject in events that are not told here; ask with as=subject for those.\n")
	want(t, "as a subject", idsOf(t, s.Get("/v1/story?id=flow&as=subject").As[trilha.Story]().Events), "other another")

	s.Record(st.Event("refunded", "wire.refunded", "core", `"correlation_id":"flow","execution":{"status":"ok","external_id":"D1","amount":"5"}`))
	want(t, "with a refund", tell(s.Client, "flow").Acts[0].Summary, "The act that began with “wire” ran, for 5. That is the last of its 2 executions. Its records were corrected once.")

	s.Get("/v1/story?id=111.444.777-35").Refused(http.StatusNotFound)
	for _, query := range []string{"", "id=", "id=flow&as=order", "id=flow&language=es", "id=flow&actor=u"} {
		s.Get("/v1/story?" + query).Refused(http.StatusBadRequest)
	}
	if log := s.Get("/v1/export?format=jsonl&system=true").OK(); strings.Contains(log, "52998224725") || strings.Contains(log, "111.444") {
		t.Error("an id that was asked for is in the log")
	}
}

func TestEveryOutcomeAndFieldIsTold(t *testing.T) {
	s := start(t)
	for i, members := range []string{
		`"execution":{"status":"started"}`, `"execution":{"status":"error","error":"MARK"}`, `"execution":{"status":"denied","amount":"1"}`, `"execution":{"status":"cancelled"}`,
		`"execution":{"status":"unknown"}`, `"execution":{"query":"MARK"}`, `"decision":"auto"`, `"decision":"rejected"`, `"reviewer":{"role":"MARK"}`, `"proposal":"MARK"`,
		`"on_behalf_of":{"id":"MARK","type":"service"}`, `"agent":{"version":"MARK"}`, `"about":[{"id":"MARK"}]`, `"request_id":"MARK"`, `"session_id":"MARK"`, `"corrects":"MARK"`,
		`"purpose":"MARK"`, `"legal_basis":"MARK"`, `"input_ref":"MARK"`, `"personal":{"name":"x"}`, `"versions":{"tool":"MARK"}`, `"citations":["MARK"]`, `"context":{"a":["MARK"]}`,
		`"changes":{"after":"MARK"}`, `"grant":{"role":"MARK"}`, `"metadata":[` + strings.Repeat("0,", 600) + `"MARK"]`,
	} {
		s.Record(st.Event(fmt.Sprint("e", i), "x", "u", members))
		if told := st.JSON(tell(s.Client, fmt.Sprint("e", i)).Acts); strings.Contains(members, "MARK") != strings.Contains(told, "MARK") {
			t.Errorf("%.80s is told as %s", members, told)
		}
	}
}

func TestEachRoleGetsItsOwnStory(t *testing.T) {
	s := start(t)
	const flow = `"correlation_id":"flow"`
	s.Record(
		authorityEvent("g", "granted", "ana", "2026-01-01T00:00:00Z", `"permissions":["pix:approve"],"limit":"77"`),
		st.Event("asked", "pix", "cli", flow, subject("payment", "pay"), `"proposal":{"amount":"4321.00"}`),
		`{"event_id":"approved","action":"review","actor":{"type":"reviewer","id":"ana"},"decision":"approved",`+flow+`}`,
		st.Event("flagged", "aml.flag", "officer", flow, subject("payment", "pay"), `"decision":"rejected","model":"m","execution":{"job_id":"secret-job"}`),
		st.Event("paid", "pix", "cli", flow, `"execution":{"status":"ok","amount":"9876.00"}`),
		st.Event("b1", "login", "cli", `"trace_id":"batch"`), st.Event("b2", "login", "cli2", `"trace_id":"batch"`),
		st.Event("private", "login", "ana@example.com", subject("user", "ana@example.com")),
	)
	describe := func(c st.Client) string {
		told := tell(c, "pay")
		var contradictions []string
		for _, check := range told.Contradictions {
			contradictions = append(contradictions, check.Name)
		}
		return fmt.Sprint(idsOf(t, told.Events), " ", told.Missing, contradictions, len(told.Readers) > 0)
	}
	support, engineer := s.As("support"), s.As("engineer")
	want(t, "auditor", describe(s.As("auditor")),
		"asked approved flagged paid [reviewer shown_to_human prompt_version external_id legal_basis] [executed_after_rejection amount_proposed authority] true")
	want(t, "support", describe(support), "asked approved paid [reviewer shown_to_human external_id] [amount_proposed] false")
	want(t, "engineer", describe(engineer), "asked approved paid [reviewer] [] false")
	if body := engineer.Get("/v1/story?id=pay").OK(); regexp.MustCompile(`4,?321\.|9,?876\.|aml|officer|up to`).MatchString(body) {
		t.Errorf("an engineer got %s", body)
	}
	if notes := lines(tell(s.Client, "pay").Notes); !strings.Contains(notes, "confidential") || strings.Contains(st.JSON(tell(support, "pay")), "confidential") {
		t.Errorf("only those who see a confidential action are to be told of it: %s", notes)
	}
	for _, id := range []string{"flagged", "secret-job"} {
		want(t, "a hidden id", support.Get("/v1/story?id="+id).Refused(http.StatusNotFound).Detail, support.Get("/v1/story?id=none").Refused(http.StatusNotFound).Detail)
	}
	engineer.Get("/v1/story?id=ana@example.com").Refused(http.StatusNotFound)
	want(t, "support, by e-mail", idsOf(t, tell(support, "ANA@example.com").Events), "private")
	support.Get("/v1/story?id=batch").Refused(http.StatusForbidden)
	want(t, "support who is an engineer too", idsOf(t, tell(s.As("support", "engineer"), "batch").Events), "b1 b2")

	limited := s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"auditor"}, Actions: []string{"pix", "review", "authority.granted"}})
	want(t, "a limited auditor", describe(limited), "asked approved paid [reviewer shown_to_human external_id] [amount_proposed] false")
	if told := st.JSON(tell(limited, "pay")); strings.Contains(told, trilha.Passed) || !strings.Contains(told, "covers only some actions") {
		t.Errorf("a part of an act was found fine: %s", told)
	}
	limited.Get("/v1/authority").Refused(http.StatusForbidden)
}

func TestALongStoryIsRefusedAndNotCut(t *testing.T) {
	s := start(t)
	var events []string
	for i := range story.MaxEvents {
		events = append(events, st.Event(fmt.Sprint("e", i), "pix", "u", subject("account", "acc"), `"correlation_id":"long"`))
	}
	s.Record(events...)
	want(t, "at the limit", len(s.Get("/v1/story?id=e7").As[trilha.Story]().Events), story.MaxEvents)
	s.Record(st.Event("one more", "pix", "u", `"correlation_id":"long"`))
	s.Get("/v1/story?id=e7").Refused(http.StatusRequestEntityTooLarge)
}

func TestCheck(t *testing.T) {
	s := start(t)
	s.Record(st.Pix, st.Event("thin", "wire", "u", at("2026-03-01T03:00:00Z"), `"model":"m"`))
	for i := range 30 {
		flow := fmt.Sprintf(`"correlation_id":"w%d"`, i)
		s.Record(st.Event(fmt.Sprint("a", i), "wire", "u", flow, at("2026-02-01T00:00:00Z")), st.Event(fmt.Sprint("b", i), "wire", "u", flow, at("2026-02-02T00:00:00Z"), `"policy_version":"1"`))
	}
	for check, wanted := range map[string]string{
		`"action_id":"pix-88123","must_include":["actor","proposal","shown_to_human","decision","external_id","prompt_version","input"]`: "true 1 []",
		`"action_id":"pay_771","must_include":["citations","proposal.amount_brl","reviewer.at"]`:                                         "false 1 [{flow-5512 [citations reviewer.at]}]",
		`"action_id":"a3","must_include":["policy_version"]`:                                                                             "true 1 []",
		`"action_id":"thin"`:                             "false 1 [{thin [prompt_version policy_version]}]",
		`"action_id":"absent"`:                           "false 0 []",
		`"action":"none"`:                                "false 0 []",
		`"action":"trilha.*"`:                            "false 0 []",
		`"action":"wire","until":"2026-03"`:              "true 20 []",
		`"action":"wire","until":"2026-03","sample":100`: "true 30 []",
		`"action":"wi*","sample":31`:                     "false 31 [{thin [prompt_version policy_version]}]",
		`"action":"wire","since":"2026-03"`:              "false 1 [{thin [prompt_version policy_version]}]",
	} {
		report := s.Post("/v1/check", `{"checks":[{"check":"reconstruct",`+check+`}]}`).As[story.CheckReport]()
		want(t, check, fmt.Sprint(report.Passed, report.Results[0].Acts, report.Results[0].Incomplete), wanted)
	}
	for _, checks := range []string{
		``, `{"action_id":"thin"}`, `{"check":"reconstruct"}`, `{"check":"reconstruct","action_id":"thin","must_include":["shown"]}`,
		`{"check":"reconstruct","action_id":"thin","must_include":[]}`, `{"check":"reconstruct","action_id":"thin","sample":3}`, `{"check":"reconstruct","action":"wire","sample":1001}`,
	} {
		s.Post("/v1/check", `{"checks":[`+checks+`]}`).Refused(http.StatusUnprocessableEntity)
	}
	if readers := lines(tell(s.Client, "thin").Readers); !strings.Contains(readers, "owner checked its evidence, 3 times") {
		t.Errorf("the checks left these reads: %s", readers)
	}
}

func TestAStoryCountsWhoseDataWasRead(t *testing.T) {
	s := start(t)
	s.Record(st.Event("read", "query", "ana@example.com", `"seen":["cli_1","529.982.247-25","cli_1"]`))
	const sentence = "has 2 personal identifiers"
	want(t, "the owner is told", strings.Contains(st.JSON(tell(s.Client, "read").Acts), sentence), true)
	want(t, "an engineer is told", strings.Contains(st.JSON(tell(s.As("engineer"), "read").Acts), "personal identifier"), false)
}
