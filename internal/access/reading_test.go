package access_test

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/search"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

var tokenHash = regexp.MustCompile(`"token_hash":"[0-9a-f]{64}"`)

// databaseWarnings are tested with the PostgreSQL engine.
var databaseWarnings = regexp.MustCompile(`,"database_warnings":\[.*\]`)

func TestEveryActIsRecorded(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	auditor := s.As("auditor")
	s.Record(st.Pix, st.Event("b", "login", "cli_1"), st.Event("c", "login", "cli_8821"), st.Event("d", "login", "cli_8821"))
	auditor.Search("actor=cli_8821", "since=2026-01", "limit=10").OK()
	auditor.Search("action=nothing").OK()
	auditor.Get("/v1/events/b").OK()
	auditor.Get("/v1/events/absent").Refused(http.StatusNotFound)
	auditor.Post("/v1/events/pix-88123/reveal", `{"reason":"curious"}`).Refused(http.StatusForbidden)
	auditor.Post("/v1/bundle", `{"reveal":true,"reason":"curious"}`).Refused(http.StatusForbidden)
	s.Post("/v1/events/pix-88123/reveal", `{"reason":"case 12"}`).OK()
	auditor.Get("/v1/export?format=csv&action=login&where=actor.id!=cli_1&where=actor.id!=x").OK()
	auditor.Bundle(api.BundleRequest{Reason: "yearly audit"})
	s.Bundle(api.BundleRequest{Reveal: true, Reason: "case 12"}, "subject=pay_771")
	auditor.MustBeIntact()
	auditor.Post("/v1/verify", `{"checkpoint":"not one"}`).OK()
	s.Get("/v1/tokens").OK()
	s.Do(http.MethodDelete, "/v1/tokens/auditor", "").OK()
	s.NewTrail("other")
	s.Get("/v1/trails").OK()
	s.With("unknown").Get("/v1/events").Refused(http.StatusUnauthorized)
	s.Config.Confidential = []string{"aml.*"}
	s = s.Restart()

	var got []string
	for _, r := range s.Find("action=trilha.*")[1:] {
		metadata := databaseWarnings.ReplaceAllString(tokenHash.ReplaceAllString(string(r.Metadata), "HASH"), "")
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Action, r.Actor.ID, r.Subject.Type, r.Subject.ID, metadata)), " "))
		if r.RecordedBy != "trilha" {
			t.Errorf("%s was recorded by %s", r.Action, r.RecordedBy)
		}
	}
	const mayNotReveal = `"cause":"this token may not reveal personal data; that needs the role compliance"`
	want := []string{
		`trilha.token_created trilha token owner {"actions":["*","authority.*"],"roles":["writer","agent-user","support","engineer","auditor","compliance","privacy","admin"],HASH}`,
		`trilha.started trilha {"confidential_actions":[]}`,
		`trilha.token_created owner token auditor {"roles":["auditor"],HASH}`,
		`trilha.searched auditor {"query":{"actor":"cli_8821","limit":"10","since":"2026-01"},"ranges":[[4,4],[6,7]]}`,
		`trilha.searched auditor {"query":{"action":"nothing"},"ranges":[]}`,
		`trilha.shown auditor event b {"ranges":[[5,5]]}`,
		`trilha.shown auditor event absent {"ranges":[]}`,
		`trilha.denied auditor event pix-88123 {` + mayNotReveal + `,"route":"POST /v1/events/{event_id}/reveal"}`,
		`trilha.denied auditor {` + mayNotReveal + `,"route":"POST /v1/bundle"}`,
		`trilha.revealed owner event pix-88123 {"ranges":[[4,4]],"reason":"case 12"}`,
		`trilha.exported auditor {"format":"csv","query":{"action":"login","where":["actor.id!=cli_1","actor.id!=x"]},"ranges":[[6,7]]}`,
		`trilha.exported auditor {"format":"full_bundle","ranges":[[0,15]],"reason":"yearly audit"}`,
		`trilha.revealed owner {"format":"selection_bundle","query":{"subject":"pay_771"},"ranges":[[4,4]],"reason":"case 12"}`,
		`trilha.verified auditor {"size":18,"verdict":"intact"}`,
		`trilha.verified auditor {"size":19,"verdict":"unreadable","with_checkpoint":true}`,
		`trilha.tokens_listed owner`,
		`trilha.token_revoked owner token auditor {HASH}`,
		`trilha.trail_created owner trail other`,
		`trilha.trails_listed owner`,
		`trilha.stopped trilha`,
		`trilha.started trilha {"confidential_actions":["aml.*"]}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	s.With(auditor.Token).Get("/v1/events").Refused(http.StatusUnauthorized)
	if denials := s.Find("action=trilha.denied", "where=metadata.route=GET /v1/events"); len(denials) != 1 || !strings.Contains(string(denials[0].Metadata), "revoked") {
		t.Errorf("the use of a revoked token left %v", denials)
	}
}

type readFacts struct {
	Query  map[string]jsontext.Value `json:"query"`
	Reason string                    `json:"reason"`
	Ranges [][2]int64                `json:"ranges"`
}

func TestAFullBundleIsRecordedWholeWhileEventsArrive(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	var writing sync.WaitGroup
	done := make(chan struct{})
	for range 4 {
		writing.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, _ = s.Try(http.MethodPost, "/v1/events", `{"action":"a","actor":{"id":"x"}}`) // Only the load matters.
				}
			}
		})
	}
	sizes := make([]int64, 8)
	for i := range sizes {
		sizes[i] = proof.VerifyBundle(s.Bundle(api.BundleRequest{Reason: fmt.Sprint("run", i)}), s.Trust()).Size
	}
	close(done)
	writing.Wait()

	for i, size := range sizes {
		var covered int64
		for _, r := range s.Find("action=trilha.exported", fmt.Sprint("where=metadata.reason=run", i)) {
			for _, span := range st.Decode[readFacts](t, r.Metadata).Ranges {
				covered += span[1] - span[0] + 1
			}
		}
		if covered != size-1 {
			t.Errorf("a bundle has %d records before its own, and the trail says that %d were read", size-1, covered)
		}
	}
}

// The trail comes to know the first of each pair, and never the second.
var personalTerms = [][2]string{
	{cpf, "111.444.777-35"},
	{"52998224725", "11144477735"},
	{"12.ABC.345/01DE-35", "11.222.333/0001-81"},
	{"12abc34501de35", "11222333000181"},
	{"ana.souza@example.com", "bia.lima@example.com"},
	{"+55 11 98765-4321", "(21) 99876-5432"},
	{"11987654321", "21998765432"},
	{"4111 1111 1111 1111", "5555555555554444"},
}

// traces are what any spelling of those terms has, without its punctuation.
var traces = []string{
	"998224725", "144477735", "abc34501de", "2223330001", "anasouza", "bialima", "987654321", "998765432", "411111111111", "555555554444", "mariadasilva",
}

var punctuation = regexp.MustCompile(`[ .\-/()+@]|%[0-9a-f]{2}|~1`)

func checkNoTrace(t *testing.T, where, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		plain := punctuation.ReplaceAllString(strings.ToLower(line), "")
		if slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(plain, trace) }) {
			t.Errorf("%s has personal data: %.500s", where, line)
		}
	}
}

func TestPersonalTermsReachNoRecordErrorOrLog(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	known := s.Record(st.Event("known", "a", "x", `"personal":{"cpf":"`+cpf+`","cnpj":"12.ABC.345/01DE-35","email":"ana.souza@example.com",`+
		`"phone":"+55 11 98765-4321","card":"4111 1111 1111 1111"}`))[0]
	engineer, limited := s.As("engineer"), s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"writer"}, Actions: []string{"a"}})
	try := func(c st.Client, method, path, body string) {
		if answer := c.Do(method, path, body); answer.Status != http.StatusOK || path == "/v1/verify" {
			checkNoTrace(t, "the answer to "+path, answer.Body)
		}
	}

	for _, pair := range personalTerms {
		for _, term := range pair {
			filters := []string{
				term + "=x", "action=" + term + "*", "where=" + term, "where=" + term + "=x", "where=proposal." + term + "=x", "where=proposal.a." + term + ".b>1",
				"where=proposal.dest_key=" + term, "where=proposal.cpf!='" + term + "'", "where=proposal.n>=" + term, "where=input=" + term, "where=model=" + term,
				"where=rationale=to a@example.com and " + term, "subject=customer " + term,
			}
			for _, f := range slices.Concat(search.Filters, search.Paging) {
				filters = append(filters, f.Name+"="+term)
			}
			for _, filter := range filters {
				try(s.Client, http.MethodGet, "/v1/events"+st.Query(filter), "")
			}
			try(engineer, http.MethodGet, "/v1/events"+st.Query("where=proposal."+term+"="+term), "")
			try(engineer, http.MethodGet, "/v1/events"+st.Query("actor="+term), "")
			try(s.Client, http.MethodGet, "/v1/export"+st.Query("format=csv", "person="+term), "")
			try(s.Client, http.MethodGet, "/v1/export"+st.Query("format="+term), "")
			try(s.Client, http.MethodPost, "/v1/bundle"+st.Query("subject="+term), st.JSON(api.BundleRequest{Reveal: true, Reason: "asked by " + term + "."}))
			try(s.Client, http.MethodPost, "/v1/bundle", st.JSON(api.BundleRequest{Checkpoint: &term}))
			try(s.Client, http.MethodPost, "/v1/verify", st.JSON(api.VerifyRequest{Checkpoint: &term}))
			try(s.Client, http.MethodPost, "/v1/verify", st.JSON(api.VerifyRequest{Key: &term}))

			escaped := url.PathEscape(term)
			try(s.Client, http.MethodGet, "/v1/events/"+escaped, "")
			try(s.Client, http.MethodGet, "/v1/"+escaped, "")
			try(s.Client, http.MethodDelete, "/v1/tokens/"+escaped, "")
			try(s.Client, http.MethodPost, "/v1/events/"+escaped+"/reveal", `{"reason":"case 12"}`)
			try(s.Client, http.MethodPost, "/v1/events/known/reveal", st.JSON(api.RevealRequest{Reason: term}))
			try(s.Client, http.MethodPost, "/v1/events/known/reveal", st.JSON(map[string]string{term: term}))
			try(engineer, http.MethodPost, "/v1/events/"+escaped+"/reveal", "")
			try(s.With(term), http.MethodGet, "/v1/events", "")

			try(s.Client, http.MethodPost, "/v1/tokens", st.JSON(api.TokenRequest{Name: term, Roles: []string{"writer"}}))
			try(s.Client, http.MethodPost, "/v1/tokens", st.JSON(api.TokenRequest{Name: "n", Roles: []string{term}}))
			try(s.Client, http.MethodPost, "/v1/tokens", st.JSON(api.TokenRequest{Name: "n", Roles: []string{"writer"}, Actions: []string{term + "*"}}))
			try(s.Client, http.MethodPost, "/v1/trails", st.JSON(api.TrailRequest{Name: term}))
			try(limited, http.MethodPost, "/v1/events", st.Event("e", term, term))
			for _, members := range []string{`"%s":1`, `"decision":"%s"`, `"occurred_at":"%s"`, `"versions":{"%s":1}`, `"metadata":{"%s":{"a":1,"a":2}}`, `"metadata":x%s`} {
				try(s.Client, http.MethodPost, "/v1/events", st.Event("e", "a", "x", fmt.Sprintf(members, term)))
			}
		}
	}
	for _, filter := range []string{"person=Maria da Silva", "where=proposal.nome=Maria da Silva", "where=proposal.cliente.nome!=Maria da Silva"} {
		try(s.Client, http.MethodGet, "/v1/events"+st.Query(filter), "")
	}

	records, err := fs.ReadFile(s.Bundle(api.BundleRequest{}), "records.jsonl")
	st.Check(t, err)
	checkNoTrace(t, "the log", string(records))
	checkNoTrace(t, "the process log", s.Log.String())

	// Any pseudonym that those requests had made would be in a record by now.
	pseudonyms := s.Find("where=event_id=" + known.EventID)[0].Mentions
	for _, mask := range regexp.MustCompile(`\[\w+:(\w{16})\]`).FindAllStringSubmatch(string(records), -1) {
		if !slices.Contains(pseudonyms, mask[1]) {
			t.Errorf("%s was made by a search", mask[0])
		}
	}
	if count := strings.Count(string(records), "trilha.searched"); count < 400 {
		t.Errorf("only %d searches were recorded", count)
	}
	s.MustBeIntact()
}

func TestReadRecordsKeepWhatIsNotPersonal(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Event("known", "a", cpf))
	mask := s.Find()[0].Actor.ID
	lastRead := func(action string) readFacts {
		reads := s.Find("action=" + action)
		return st.Decode[readFacts](t, reads[len(reads)-1].Metadata)
	}
	for filter, want := range map[string]string{
		"person=52998224725": mask, "actor=" + cpf: mask, "person=" + mask: mask, "where=proposal.to=" + cpf: "proposal.to=" + mask,
		"person=111.444.777-35": "[cpf]", "actor=bia@example.com": "[email]",
		"person=cli_8821": "", "actor=8821": "", "subject=pay_771": "", "where=proposal.amount_brl>=2000": "", "where=execution.amount=2300.00": "",
		"prompt_version=finance-assistant@7": "", "external_id=E00000000202601121432a1b2c3d4e5f": "",
		"correlation_id=0192f0c1-7b3a-7c11-8e55-3f2a9d1c4b77": "", "trace_id=4bf92f3577b34da6a3ce929d0e0e4736": "",
	} {
		s.Search(filter).OK()
		name, value, _ := strings.Cut(filter, "=")
		if got := string(lastRead("trilha.searched").Query[name]); !strings.Contains(got, `"`+cmp.Or(want, value)+`"`) {
			t.Errorf("%s was recorded as %s", filter, got)
		}
	}

	s.Post("/v1/events/known/reveal", `{"reason":"Ticket 2026000123456 of 2026-01-12: 52998224725 disputes R$ 2.300,00"}`).OK()
	if got, want := lastRead("trilha.revealed").Reason, "Ticket 2026000123456 of 2026-01-12: "+mask+" disputes R$ 2.300,00"; got != want {
		t.Errorf("the reason is %q, want %q", got, want)
	}
	if reads := s.Find("person="+cpf, "action=trilha.*"); len(reads) != 5 {
		t.Errorf("%d reads are found by the person that they name, want 5", len(reads))
	}
}
