package retention_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// shared are the events of two customers and a support agent.
var shared = []string{
	st.Event("ana-signup", "signup", "cli_ana", `"ip":"192.0.2.10"`, `"personal":{"nome":"Ana Souza","cpf":"`+anaCPF+`"}`, `"metadata":{"email":"`+anaEmail+`"}`),
	st.Event("bruno-signup", "signup", "cli_bruno", `"ip":"192.0.2.20"`, `"personal":{"nome":"Bruno Lima","cpf":"`+brunoCPF+`"}`),
	st.Event("bruno-pays", "quote_pix", "cli_bruno", `"input":"paga a faxina"`, `"proposal":{"from":"`+brunoEmail+`","to":"`+anaCPF+`"}`),
	st.Event("ana-helped", "reset_password", agentEmail, `"on_behalf_of":{"id":"cli_ana"}`, `"input":"esqueci o acesso de Recife"`, `"rationale":"Dona Aninha ligou."`),
	st.Event("bruno-helped", "reset_password", agentEmail, `"subject":{"type":"customer","id":"cli_bruno"}`, `"input":"troquei de celular"`),
	st.Event("listed", "list_customers", agentEmail, `"seen":["cli_ana","cli_bruno"]`, `"input":"clientes novos"`),
	st.Event("approved", "raise_limit", "cli_bruno", `"decision":"approved"`, `"reviewer":{"id":"`+agentEmail+`"}`),
	st.Event("agent-login", "login", agentEmail, `"ip":"192.0.2.30"`),
}

func (w *world) allKept() (all []string) {
	w.t.Helper()
	for _, event := range shared {
		id := st.Decode[trilha.Event](w.t, []byte(event)).EventID
		all = append(all, id+": "+w.kept(id))
	}
	return all
}

func TestErasingACustomerLeavesTheOthersWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(shared...)
	hers := []string{"Ana Souza", anaCPF, anaEmail, "192.0.2.10", "Recife"}
	checkpoint, bundle, before := w.gate.Trail.Head().Signed, w.bundle(), w.everything()
	for _, value := range hers {
		w.want("before the erasure, an export has "+value, strings.Contains(before, value), true)
	}

	answer := w.erase(ana...)
	w.want("events, items and pseudonyms", []int{answer.Events, answer.Items, answer.Pseudonyms}, []int{3, 5, 3})
	w.want("deferred", causes(answer.Deferred), "")
	w.want("not erased", causes(answer.NotErased), "id text")
	w.want("the note on text names its fields", strings.Contains(answer.NotErased[1].Detail, "2 events (metadata, rationale)"), true)

	w.restart()
	for _, receipt := range trailtest.Append(t, w.gate.Trail, shared...) {
		w.want("a resend of "+receipt.EventID+" is a duplicate", receipt.Duplicate, true)
	}
	w.want("originals", w.allKept(), []string{
		"ana-signup: ", "bruno-signup: /ip /personal", "bruno-pays: /input /proposal/from", "ana-helped: /actor/id",
		"bruno-helped: /actor/id /input", "listed: /actor/id /input", "approved: /reviewer/id", "agent-login: /actor/id /ip",
	})
	w.want("what a reveal says is erased", w.must(w.Reveal(t.Context(), "bruno-pays", "a check")).Erased, []string{"/proposal/to"})
	w.want("a search by her CPF or e-mail", w.ids("person="+anaCPF, "person="+anaEmail, "system=true"), "")
	w.want("a search for him", w.ids("person="+brunoCPF), "bruno-signup")
	after := w.everything()
	for _, value := range hers {
		w.want("after the erasure, an export has "+value, strings.Contains(after, value), false)
	}
	w.want("trilha.erased records", w.count(trail.ActionErased) > 0, true)

	earlier := w.trust()
	earlier.Earlier = checkpoint
	w.want("the trail against an earlier checkpoint", w.must(w.Verify(t.Context(), earlier)).Verdict, proof.Intact)
	w.want("an earlier bundle", proof.VerifyBundle(bundle, w.trust()).Verdict, proof.Intact)
	w.wantIntact(proof.Removals{})

	w.record(said("back", "signup"))
	w.want("her CPF, once she is back", w.ids("person="+anaCPF), "back")
}

func TestErasingAnAgentKeepsAccountabilityUntilRetainUntil(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(shared...)
	answer := w.erase(agentEmail)
	w.want("deferred", causes(answer.Deferred), "accountability")
	w.want("not erased", causes(answer.NotErased), "others")

	customers := []string{"ana-signup: /ip /metadata/email /personal", "bruno-signup: /ip /personal", "bruno-pays: /input /proposal/from /proposal/to"}
	end := w.stored("approved").Seal.RetainUntil
	w.waitUntil(end)
	w.want("originals", w.allKept(), append(customers,
		"ana-helped: /actor/id /input", "bruno-helped: /actor/id /input", "listed: /actor/id /input", "approved: /reviewer/id", "agent-login: "))
	w.want("a search by the agent", w.ids("actor="+agentEmail), "ana-helped bruno-helped listed agent-login")

	w.wait(time.Second)
	w.want("originals after retain_until", w.allKept(), append(customers,
		"ana-helped: /input", "bruno-helped: /input", "listed: /input", "approved: ", "agent-login: "))
	w.want("a search after retain_until", w.ids("person="+agentEmail), "")
	w.want("completions", w.count("trilha.erasure_completed"), 1)
	w.wantIntact(proof.Removals{})
}

func TestAPreviewChangesNothingAndAgreesWithTheErasure(t *testing.T) {
	t.Parallel()
	for _, ids := range [][]string{ana, {agentEmail}, {brunoCPF}, {"nobody"}} {
		w := newWorld(t)
		w.record(shared...)
		kept, found := w.allKept(), w.ids("person="+ids[len(ids)-1])
		order := orderToErase(ids...)
		order.Confirmed = false
		size := w.gate.Trail.Head().Size
		preview := w.must(w.ErasePerson(t.Context(), order))
		w.tick()
		w.want("records added", w.gate.Trail.Head().Size-size, 1)
		w.want("previews recorded", w.count("trilha.erasure_previewed"), 1)
		w.want("originals", w.allKept(), kept)
		w.want("a search", w.ids("person="+ids[len(ids)-1]), found)

		done := w.erase(ids...)
		done.ID, done.Confirmed = "", false
		w.want("the preview", w.text(preview), w.text(done))
	}
}

func TestAnErasureSaysWhereAnIdentifierIsInTheLogItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(said("clean", "chat"), said("slip", "chat", `"metadata":{"ref":"52998224725"}`))
	note := w.erase(ana...).NotErased[0]
	w.want("cause", note.Cause, "unmasked")
	w.want("it names only that event", strings.HasSuffix(note.Detail, ": slip."), true)
}

func TestAnErasureThatWasOnlyRequestedFinishesAfterARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(said("a", "chat"))
	w.must(w.Record(t.Context(), trail.Act{
		Action: "trilha.erasure_requested", Subject: trilha.Ref{Type: "erasure", ID: "erasure_1"}, IsState: true,
		Metadata: map[string]any{"person": w.must(person.Find(t.Context(), w.gate.Trail, anaCPF)), "reason": "ticket 7"},
	}))
	w.restart()
	w.tick()
	w.want("originals and search", w.kept("a")+w.ids("person="+anaCPF), "")
	w.wantIntact(proof.Removals{})
}

func TestNoRequestPutsPersonalDataInTheLog(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.record(shared...)
	// The trail knows the first three.
	ids := []string{anaCPF, "52998224725", "ANA.Souza@example.com", "390.533.447-05", "39053344705", "davi.melo@example.com", "+55 11 98765-4321", "11987654321", "Davi Melo"}
	reason := "asked by " + strings.Join(ids[:8], " or ")
	orders := []access.HoldOrder{{Person: ids}, {Flow: "chat/" + anaEmail}, {Flow: "chat/davi.melo@example.com"}}
	for _, id := range ids[:8] {
		orders = append(orders, access.HoldOrder{Subject: id})
	}
	w.must(w.ReportPerson(ctx, ids, "pt"))
	for _, order := range orders {
		order.Reason = reason
		w.must(w.LiftHold(ctx, w.must(w.PlaceHold(ctx, order)).ID, reason))
	}
	w.wantRefusal(refusal.Invalid, errorOf(w.PlaceHold(ctx, access.HoldOrder{Action: anaEmail, Reason: reason})))
	w.must(w.as("second", access.Compliance).ApproveRemoval(ctx, w.must(w.ProposeRemoval(ctx, []string{"agent-login"}, reason)).ID))
	for _, isConfirmed := range []bool{false, true, true} {
		w.must(w.ErasePerson(ctx, retention.ErasureOrder{Identifiers: ids, Reason: retention.Reason{Text: reason}, Confirmed: isConfirmed}))
	}
	log := strings.ToLower(string(w.must(fs.ReadFile(w.bundle(), "records.jsonl"))))
	w.want("the reasons are there", strings.Contains(log, "asked by [cpf"), true)
	for _, part := range []string{"982.247", "52998224725", "souza", "533.447", "39053344705", "davi.", "davi melo", "98765-", "987654321"} {
		w.want("the log has "+part, strings.Contains(log, part), false)
	}
	w.wantIntact(proof.Removals{Ordered: 1})
}

func TestAnErasureReachesEveryOneOfManyEvents(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(slices.Repeat([]string{`{"action":"chat","actor":{"id":"cli_ana"},"input":"` + anaCPF + `"}`}, 1001)...)
	w.want("items", w.erase(ana...).Items, 1001)
	w.want("an export has her CPF", strings.Contains(w.everything(), anaCPF), false)
	w.wantIntact(proof.Removals{})
}
