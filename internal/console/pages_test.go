package console_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

const cpf = "529.982.247-25"

var event = servertest.Event

func TestOneBoxTakesAnyID(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	s.Record(servertest.Pix, event("other", "login", "cli_1", `"rationale":"CPF `+cpf+`, ana@example.com"`, `"trace_id":"t1"`, `"request_id":"flow-5512"`, `"execution":{"job_id":"j1"}`))
	v := signedIn(t, s, s.Token)
	for term, want := range map[string]string{
		"cli_8821": "schedule_pix", " pay_771 ": "schedule_pix", "E00000000202601121432a1b2c3d4e5f": "schedule_pix", "12abc34501de35": "schedule_pix",
		"52998224725": "login", "Ana@Example.com": "login", "t1": "login", "j1": "login",
	} {
		v.search("q="+term).is(200, "/console/search").says("1 event", want)
	}
	v.search("q=pix-88123").is(200, "/console/event").says("Approval screen Agendar Pix")
	v.search("q=nobody").is(200, "/console/search").says("No event matches")

	both := v.search("q=flow-5512").says("Found as Flow Request", "schedule_pix").hides("login")
	v.get(both.find(`href="([^"]+)">Request<`)).says("login").hides("schedule_pix")
	v.search("where=amount>>1").is(400, "/console/search").says("Filters")
}

func TestASharedLinkHoldsNoPersonalData(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	s.Record(event("a", "paid", cpf), event("b", "refunded", cpf), event("c", "paid", "someone"))
	support, engineer := s.As("support").Token, s.As("engineer").Token
	found := signedIn(t, s, s.Token).search("q=" + cpf).says("2 events").hides(cpf)
	if link, _ := url.QueryUnescape(found.link()); strings.Contains(link, "982.247") || !strings.HasPrefix(link, "/console/search?s=") {
		t.Errorf("the link is %s", link)
	}

	s = another(t, s)
	v := newVisitor(t, s)
	asked := v.get(found.link()).is(200, "/console/sign-in")
	opened := v.post(asked.find(`action="(/console/sign-in/token[^"]*)"`), "token="+support).is(200, "/console/search").says("paid", "refunded").hides(cpf, "someone")
	// The box shows a pseudonym. Sent back as it is, the search is still the same.
	masked := opened.find(`name="q" value="(\[cpf:[^"]+)"`)
	v.post(opened.find(`action="(/console/ask[^"]*)"`), "page=search", "q="+masked, "action=paid").says("paid").hides("refunded", "someone")
	signedIn(t, s, engineer).get(found.link()).says("No event matches").hides(cpf, masked)
	v.get(found.link()[:len(found.link())-5]).is(400, "/console/search").says("cut short")
}

func TestDatesPagesAndExports(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	events := []string{event("before", "paid", "x", `"occurred_at":"2026-02-28T23:59:59Z"`), event("after", "paid", "x", `"occurred_at":"2026-04-01T00:00:00Z"`)}
	for i := range 60 {
		events = append(events, event(fmt.Sprint("march-", i), "paid", "x", fmt.Sprintf(`"occurred_at":"2026-03-31T23:59:%02dZ"`, i)))
	}
	s.Record(events...)
	v := signedIn(t, s, s.Token)
	first := v.search("from=2026-03-01", "to=2026-03-31").says("60 events", "until before 1 Apr 2026 00:00:00 UTC", "23:59:10").hides("23:59:09")
	first.find(`name="to" value="(2026-03-31)"`)
	v.get(first.find(`rel="next" href="([^"]+)"`)).says("60 events", "23:59:09", "First page").hides("23:59:10", `rel="next"`)
	v.get(first.find(`<a href="([^"]+)" tabindex`)).says("60 events", "from 31 Mar 2026")

	export := first.find(`action="(/console/export[^"]*)"`)
	if file := v.post(export, "format=jsonl").body; strings.Count(file, "\n") != 60 {
		t.Errorf("the export has %d lines", strings.Count(file, "\n"))
	}
	v.get("?lang=pt")
	if file := v.post(export, "format=csv").body; !strings.Contains(file, ";paid;") {
		t.Errorf("the Portuguese spreadsheet is %.300s", file)
	}
	v.post(export, "format=xls").is(400, "/console/export")
}

func TestCountsAreOnlyOfWhatTheCallerMaySee(t *testing.T) {
	cfg := servertest.Config(t)
	cfg.Confidential = []string{"aml.*"}
	s := servertest.Start(t, cfg)
	s.Record(event("a", "paid", "x"), event("b", "paid", "x"), event("c", "login", "x"), event("d", "aml.report", "x", `"correlation_id":"case-9"`))
	limited := s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"auditor"}, Actions: []string{"paid"}})
	engineer := s.As("engineer").Token
	for token, want := range map[string]string{s.Token: "4 events", engineer: "3 events", limited.Token: "2 events"} {
		v := signedIn(t, s, token)
		v.get("").says("90 days " + want)
		v.search("q=x").says(want)
	}
	for _, hidden := range []string{"d", "case-9"} {
		signedIn(t, s, engineer).search("q="+hidden).is(200, "/console/search").says("No event matches")
	}
}

func TestHoldsErasureAndRemoval(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	s.Record(event("chat-1", "chat", "cli_1", `"input":"meu CPF é `+cpf+`"`), event("call-1", "call", "cli_2", `"input":"oi"`))
	v, ids := signedIn(t, s, s.Token), "ids=cli_1\r\n\r\n"+cpf
	v.post("holds/place", "on=flow", "ids=a\nb", "reason=case 1").is(422, "/console/holds/place").says("place one for each").find(`value="(case 1)"`)
	v.post("holds/place", "on=subject", "ids=typo", "reason=case 1").says("no event matches it")
	held := v.post("holds/place", "on=person", ids, "reason=case 1").is(200, "/console/holds").says("The hold is in force.").hides(cpf)

	v.post("person/report", ids).says("chat", "1 event")
	v.post("person/document", ids, "language=pt").says("chat").hides(cpf)
	v.post("person/erase", ids, "reason=request 2").says("What would be erased", "A hold covers")
	v.post("holds/place", "on=person", "ids=cli_2", "reason=case 2")
	v.post("person/erase", "ids=cli_2", "reason=request 1", "confirm=true")
	v.get("person").says("Erasures that are not complete", "request 1", "A hold covers")
	v.post("holds/lift", "id="+held.find(`name="id" value="([^"]+)"`), "why=closed").says("was lifted")
	v.post("person/erase", ids, "reason=request 2").says("What would be erased 1 Values")

	reveal := v.search("q=chat-1").find(`action="(/console/reveal[^"]*)"`)
	v.post(reveal, "reason= ").is(422, "/console/reveal").hides(cpf)
	v.post(reveal, "reason=case 1").says(cpf)
	v.post("person/erase", ids, "reason=request 2", "confirm=true").says("Erased")
	v.post(reveal, "reason=case 1").says("Erased, and so still masked: /input").hides(cpf)

	removal := "id=" + v.post("removals/propose", "ids=chat-1", "reason=order 3").says("Awaiting").hides("removals/approve").find(`(removal_\w+)`)
	v.post("removals/approve", removal).is(403, "/console/removals/approve").says("a different person")
	created := v.post("tokens/create", "name=second", "roles=compliance", "days=1")
	signedIn(t, s, created.find(`id="secret" readonly value="([^"]+)"`)).post("removals/approve", removal).says("Approved by second")
	v.get("tokens").hides(`id="secret"`)
	s.Get("/v1/events/chat-1").Refused(404)
	v.post("verify").says("Intact", "Removed by order 1")
	v.get("").says("Integrity Intact")
}

func TestResolvingAFinding(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	s.Post("/v1/findings", `{"raise":[{"kind":"outbox_refused","key":"1","detail":"A row was refused."}]}`).OK()
	v := signedIn(t, s, s.Token)
	ticked := "ids=" + v.get("findings").says("A row was refused.").find(`name="ids" value="([^"]+)"`)
	v.post("findings/resolve", ticked).is(422, "/console/findings/resolve").says("Note is required").find(`( checked)`)
	none := v.post("findings/resolve", ticked, "note=sent again").is(200, "/console/findings").says("were resolved", "No findings here")
	v.get(none.find(`href="([^"]+)">Resolved<`)).says("A row was refused.", "owner", "sent again")
}
