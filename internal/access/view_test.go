package access_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

const cpf = "529.982.247-25"

func TestSupportReadsOnePersonAtATime(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix, st.Event("other", "login", "cli_1", `"on_behalf_of":{"id":"cli_2"}`))
	support := s.As("support")
	for filter, want := range map[string]string{
		"person=cli_8821": "pix-88123", "person=12abc34501de35": "pix-88123", "subject=pay_771": "pix-88123", "actor=cli_1": "other", "on_behalf_of=cli_2": "other",
		"actor=*": "", "subject=*": "", "person=*": "", "person=[cnpj]": "",
	} {
		if ids := support.IDs(filter); ids != want {
			t.Errorf("%s found %q, want %q", filter, ids, want)
		}
	}
	if got, want := support.Find("person=cli_8821")[0].Text, s.Find("person=cli_8821")[0].Text; string(got) != string(want) {
		t.Errorf("support got %s, want the masked record", got)
	}
	for _, filters := range [][]string{
		nil, {"action=login"}, {"on_behalf_of=*"}, {"subject_type=payment"}, {"person=cli_1", "person=cli_8821"}, {"where=actor.id!=x"},
		{"actor=owner", "system=true"}, {"actor=owner", "action=trilha.*"},
	} {
		support.Search(filters...).Refused(http.StatusForbidden)
	}
	cursor := s.Search("limit=1").As[trilha.Page]().NextCursor
	support.Search("actor=cli_1", "cursor="+cursor).Refused(http.StatusBadRequest)
	support.Get("/v1/events/trilha.token_created:owner").Refused(http.StatusNotFound)
}

func TestEngineerGetsOnlyAllowedFields(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix, st.Event("by-cpf", "login", cpf))
	engineer := s.As("engineer")

	const want = `{"action":"schedule_pix","actor":{"id":"cli_8821","type":"user"},"correlation_id":"flow-5512","decision":"approved","event_id":"pix-88123",` +
		`"execution":{"external_id":"E00000000202601121432a1b2c3d4e5f","status":"ok"},"model":"claude-sonnet-5-5","occurred_at":"2026-01-12T14:32:11Z",` +
		`"policy_version":"pix-approval@3","prompt_version":"finance-assistant@7","recorded_by":"owner","reviewer":{"id":"cli_8821","type":"user"},` +
		`"source":"app","subject":{"id":"pay_771","type":"payment"}}`
	if got := engineer.Get("/v1/events/pix-88123").As[trilha.Entry]().Record; string(got) != want {
		t.Errorf("show gave %s", got)
	}
	for _, filter := range []string{"actor=cli_8821", "status=ok", "where=execution.status=ok", "where=model=claude-sonnet-5-5"} {
		if found := engineer.Find(filter); len(found) != 1 || string(found[0].Text) != want {
			t.Errorf("%s found %v", filter, found)
		}
	}

	// A filter that answers yes or no would read a field just as well.
	for _, filter := range []string{
		"where=proposal.amount_brl>=2000", "where=execution.amount>0", "where= execution.amount >0", "where=execution!=x", "where=actor.role=account_holder",
		"where=rationale!=x", "where=shown_to_human.dest=x", "where=metadata.subject=x", "where=mentions!=x", "where=nonce!=x", "where=vault!=x",
		"person=cli_8821", "person=" + cpf, "system=true", "action=trilha.searched",
	} {
		engineer.Search(filter).Refused(http.StatusForbidden)
		engineer.Search("where=model!=x", "actor=cli_8821", filter).Refused(http.StatusForbidden)
	}
	for _, filter := range []string{"actor=" + cpf, "where=actor.id=" + cpf} {
		if asOwner, asEngineer := s.IDs(filter), engineer.IDs(filter); asOwner != "by-cpf" || asEngineer != "" {
			t.Errorf("%s: the owner found %q, and the engineer %q, which would give a pseudonym away", filter, asOwner, asEngineer)
		}
	}

	both := s.As("support", "engineer")
	if got := both.Find("action=schedule_pix")[0].Text; string(got) != want {
		t.Errorf("with no person named, two roles gave %s", got)
	}
	if both.Find("actor=cli_8821")[0].Proposal == nil {
		t.Error("the engineer role took something away from support")
	}
}

func TestAllowanceLimitsReadsToo(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix, st.Event("login", "login", "cli_8821"))
	limited := s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"compliance"}, Actions: []string{"login"}})
	if ids := limited.IDs("system=true"); ids != "login" {
		t.Errorf("a search found %q", ids)
	}
	if lines := limited.Get("/v1/export?format=jsonl&system=true").OK(); strings.Count(lines, "\n") != 1 {
		t.Errorf("the export has %s", lines)
	}
	limited.Get("/v1/events/pix-88123").Refused(http.StatusNotFound)
	limited.Post("/v1/events/pix-88123/reveal", `{"reason":"case 12"}`).Refused(http.StatusNotFound)
	limited.Post("/v1/bundle", "").Refused(http.StatusForbidden)
	trust := s.Trust()
	trust.Selection = true
	if report := proof.VerifyBundle(limited.Bundle(api.BundleRequest{}, "system=true"), trust); report.Records != 1 {
		t.Errorf("a selection has %d records: %s", report.Records, report.Detail)
	}
}

func TestConfidentialActionsDoNotExistForOthers(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	cfg.Confidential, cfg.Trails = []string{"aml.*"}, map[string]config.Trail{"main": {Confidential: []string{"report_to_coaf"}}}
	s := st.Start(t, cfg)
	s.Record(
		st.Event("a", "login", "cli_1"), st.Event("secret1", "aml.report", "cli_1"), st.Event("secret2", "AML.Report", "cli_1"),
		st.Event("b", "report_sent", "cli_1"), st.Event("secret3", "report_to_coaf", "cli_1", `"subject":{"id":"`+cpf+`"}`),
	)
	for _, role := range []string{"auditor", "compliance"} {
		c := s.As(role)
		if ids := c.IDs("actor=cli_1"); ids != "a secret1 secret2 b secret3" {
			t.Errorf("%s found %q", role, ids)
		}
		c.Get("/v1/events/secret1").OK()
	}

	named := s.Mint(api.TokenRequest{Name: "named", Roles: []string{"support"}, Actions: []string{"aml.*", "*"}})
	for _, c := range []st.Client{s.As("support"), s.As("engineer"), s.As("writer", "support", "engineer", "privacy", "admin"), named} {
		for filter, want := range map[string]string{
			"limit=1": "a b", "action=*": "a b", "action=report*": "b", "action=aml.*": "", "action=a*": "", "action=aml.report": "", "action=AML.Report": "",
			"action=report_to_coaf": "", "where=action!=login": "b", "where=event_id=secret1": "", "subject=" + cpf: "",
		} {
			if ids := c.IDs("actor=cli_1", filter); ids != want {
				t.Errorf("%s found %q, want %q", filter, ids, want)
			}
		}
		for _, id := range []string{"secret1", "secret2", "secret3"} {
			if hidden, absent := c.Get("/v1/events/"+id), c.Get("/v1/events/absent"); hidden.Status != http.StatusNotFound || hidden.Body != absent.Body {
				t.Errorf("show tells %s from an absent event: %s", id, hidden.Body)
			}
		}
		checkCursors(c, "actor=cli_1")
		// An auditor's cursor grants nothing.
		cursor := s.Search("actor=cli_1", "order=asc", "limit=1").As[trilha.Page]().NextCursor
		if page := c.Search("actor=cli_1", "order=asc", "cursor="+cursor).OK(); strings.Contains(page, "secret") {
			t.Errorf("with an auditor's cursor: %s", page)
		}
	}

	other := s.NewTrail("other")
	other.Record(st.Event("secret", "aml.report", "cli_1"), st.Event("plain", "report_to_coaf", "cli_1"))
	if ids := other.As("engineer").IDs(); ids != "plain" {
		t.Errorf("in another trail, an engineer found %q", ids)
	}
}

// checkCursors wants two pages of one event. The first cursor may hold that
// event's index, but not the next, which is a confidential record's.
func checkCursors(c st.Client, filter string) {
	c.T.Helper()
	first := c.Search(filter, "order=asc", "limit=1").As[trilha.Page]()
	cursor, err := base64.RawURLEncoding.DecodeString(first.NextCursor)
	st.Check(c.T, err)
	shown := uint64(first.Events[0].Index)
	holds := func(index uint64) bool { return bytes.Contains(cursor, binary.BigEndian.AppendUint64(nil, index)) }
	if holds(shown+1) || holds(shown+2) {
		c.T.Errorf("the cursor %x after record %d points at one that was not shown", cursor, shown)
	}
	if last := c.Search(filter, "order=asc", "limit=1", "cursor="+first.NextCursor).As[trilha.Page](); len(last.Events) != 1 || last.NextCursor != "" {
		c.T.Errorf("the last page hints at more: %s", st.JSON(last))
	}
}

func TestSupportCannotReadEveryoneThroughAnAgent(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	for _, customer := range []string{"cli_1", "cli_2"} {
		s.Record(`{"event_id":"for-` + customer + `","action":"help","actor":{"type":"agent","id":"bot"},"on_behalf_of":{"id":"` + customer + `"}}`)
	}
	support := s.As("support")
	for filters, want := range map[string]string{"actor=bot": "", "person=bot": "", "person=cli_1": "for-cli_1", "actor=bot on_behalf_of=cli_2": "for-cli_2"} {
		if got := support.IDs(strings.Fields(filters)...); got != want {
			t.Errorf("%s finds %q, want %q", filters, got, want)
		}
	}
}
