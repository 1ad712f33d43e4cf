package access_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const customMasking = `[{"pattern":"MAT-\\d{6}","as":"id"},{"key":"diagnostico"},{"path":"proposal.note","as":"vault"}]`

func enrolment(id string) string {
	return st.Event(id, "enrol", "hr", `"rationale":"for MAT-123456"`, `"proposal":{"note":"mora sozinha","ficha":{"Diagnóstico":"asma"}}`)
}

func putRules(c st.Client, body string) st.Answer {
	c.T.Helper()
	return c.Do(http.MethodPut, "/v1/rules", body)
}

func TestCustomMaskingAppliesToLaterEventsAndToReadRecords(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(enrolment("before"))
	putRules(s.Client, `{"masking":`+customMasking+`}`).OK()
	s.Record(enrolment("after"))
	s = s.Restart()
	s.Record(enrolment("restarted"))
	if got := s.IDs("person=MAT-123456"); got != "after restarted" {
		t.Errorf("a search by the id found %q", got)
	}
	for _, filter := range []string{"subject=MAT-654321", "correlation_id=flow/MAT-123456", "where=rationale=for MAT-123456"} {
		s.Search(filter).OK()
	}
	revealed := s.Post("/v1/events/after/reveal", `{"reason":"MAT-123456 asked"}`).As[trilha.Revealed]()
	if len(revealed.Originals) != 3 || !strings.Contains(string(revealed.Event), "mora sozinha") {
		t.Errorf("a reveal gave %s", revealed.Event)
	}
	s.Post("/v1/holds", `{"subject":"MAT-777777","reason":"MAT-654321 sued"}`).OK()
	s.Post("/v1/person/report", `{"ids":["MAT-123456","MAT-654321"]}`).OK()
	s.Post("/v1/person/erase", `{"ids":["MAT-123456","MAT-654321"],"reason":"MAT-654321 asked","confirm":true}`).OK()
	if got := s.IDs("person=MAT-123456"); got != "" {
		t.Errorf("after the erasure, a search by the id found %q", got)
	}
	for _, r := range s.Find("system=true") {
		for _, value := range []string{"MAT-123456", "MAT-654321", "MAT-777777", "asma", "sozinha"} {
			if r.EventID != "before" && strings.Contains(string(r.Text), value) {
				t.Errorf("%s is in %s", value, r.Text)
			}
		}
	}
	if before := s.Get("/v1/events/before").OK(); !strings.Contains(before, "asma") {
		t.Errorf("an earlier record has changed: %s", before)
	}
	s.MustBeIntact()
}

func TestTryingRulesRecordsNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	try := func(masking, want string) {
		t.Helper()
		size := s.Size()
		sample := s.Post("/v1/rules/try", `{"events":[`+enrolment("sample")+`]`+masking+`}`).As[api.TryAnswer]().Samples[0]
		if got := st.Decode[trilha.Event](t, sample.Event).Rationale + " " + strings.Join(sample.Vaulted, " "); got != want || s.Size() != size {
			t.Errorf("got %q and %d records, want %q and none", got, s.Size()-size, want)
		}
	}
	const unmasked, masked = "for MAT-123456 ", "for [id] /proposal/ficha/Diagnóstico /proposal/note /rationale"
	try(`,"masking":`+customMasking, masked)
	try("", unmasked)
	putRules(s.Client, `{"masking":`+customMasking+`}`).OK()
	s.Record(enrolment("known"))
	try("", masked)
	try(`,"masking":[]`, unmasked)
}

func TestBadRulesChangeNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	rules := putRules(s.Client, `{"retention":[{"action":"login","keep":"90 days"}],"masking":[{"key":"diagnostico"}]}`).OK()
	for body, cause := range map[string]string{
		`{}`:               "no rules",
		`{"retention":[]}`: "masking is left out",
		`{"masking":[]}`:   "retention is left out",
		`{"masking":[],"retention":[{"action":"a","keep":"6m"}]}`:                            "months or minutes",
		`{"masking":[],"retention":[{"action":"a*b","keep":"1y"}]}`:                          "rule 1: action",
		`{"masking":[],"retention":[{"action":"a","keep":"1y","keep_personal":"2y"}]}`:       "longer than keep",
		`{"masking":[],"retention":[{"action":"a","keep":"1y"},{"action":"a","keep":"2y"}]}`: "rule 2: action",
		`{"retention":[],"masking":[{"pattern":"(?=a)"}]}`:                                   "RE2",
		`{"retention":[],"masking":[{"key":"a"},{"pattern":"ana\\.souza@example\\.com"}]}`:   "rule 2 holds personal",
	} {
		if detail := putRules(s.Client, body).Refused(http.StatusUnprocessableEntity).Detail; !strings.Contains(detail, cause) || strings.Contains(detail, "souza") {
			t.Errorf("%s: got %q, want it to say %q", body, detail, cause)
		}
	}
	if got := s.Get("/v1/rules").OK(); got != rules {
		t.Errorf("the rules are now %s", got)
	}
	putRules(s.Client, `{"retention":[],"masking":[]}`).OK()
}
