package retention_test

import (
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func TestAHoldCoversLaterEventsAndStopsEverything(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		order         access.HoldOrder
		held, notHeld string
	}{
		"a person's id":       {access.HoldOrder{Person: []string{" cli_bruno "}}, `"reviewer":{"id":"cli_bruno"}`, `"reviewer":{"id":"cli_bruno2"}`},
		"a person who's seen": {access.HoldOrder{Person: []string{"cli_bruno"}}, `"seen":["cli_bruno"]`, `"seen":["cli_davi"]`},
		"a person's CPF":      {access.HoldOrder{Person: []string{"11144477735"}}, `"rationale":"` + brunoCPF + `"`, `"rationale":"none"`},
		"a subject":           {access.HoldOrder{Subject: "pay_1"}, `"subject":{"id":"pay_1"}`, `"correlation_id":"pay_1"`},
		"a subject in about":  {access.HoldOrder{Subject: "pay_1"}, `"about":[{"id":"pay_0"},{"id":"pay_1"}]`, `"about":[{"id":"pay_0"}]`},
		"a masked subject":    {access.HoldOrder{Subject: "Bruno.Lima@example.com"}, `"subject":{"id":"` + brunoEmail + `"}`, `"rationale":"` + brunoEmail + `"`},
		"a flow":              {access.HoldOrder{Flow: "flow-1"}, `"correlation_id":"flow-1"`, `"subject":{"id":"flow-1"}`},
		"a masked flow":       {access.HoldOrder{Flow: "chat:" + brunoEmail}, `"correlation_id":"chat:` + brunoEmail + `"`, `"correlation_id":"chat:1"`},
		"an action since":     {access.HoldOrder{Action: "ch*", Since: "2026-03-01"}, `"occurred_at":"2026-03-01T03:00:00Z"`, `"occurred_at":"2026-03-01T02:59:59Z"`},
		"an action until":     {access.HoldOrder{Action: "chat", Until: "2026-03"}, `"occurred_at":"2026-03-01T02:59:59Z"`, `"occurred_at":"2026-03-01T03:00:00Z"`},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w, ctx := newWorld(t, retention.Rule{Action: "chat", Keep: "30 days"}), t.Context()
			hold := w.hold(c.order)
			w.record(said("held", "chat", c.held), said("free", "chat", c.notHeld))
			w.restart()

			w.wantRefusal(refusal.Conflict, errorOf(w.ProposeRemoval(ctx, []string{"free", "held"}, "a court order")))
			w.want("deferred", causes(w.erase(ana...).Deferred), "hold")
			w.want("originals of the other", w.kept("free"), "")
			kept := w.kept("held")
			w.wait(31 * day)
			w.want("events", w.ids("person="+anaCPF), "held")
			w.want("originals", kept != "" && w.kept("held") == kept, true)
			w.want("held records", w.expire(false).Held, 1)

			w.lift(hold)
			w.tick()
			w.want("events once it is lifted", w.ids(), "")
			w.want("completions", w.count("trilha.erasure_completed"), 1)
			w.wantIntact(proof.Removals{Expired: 2})
		})
	}
}

func TestEachHoldMustBeLifted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(said("a", "chat"))
	first, second := w.hold(access.HoldOrder{Person: []string{anaCPF}}), w.hold(access.HoldOrder{Person: []string{"cli_ana"}})
	w.erase(ana...)
	w.lift(first)
	w.wait(time.Hour)
	w.lift(first)
	w.want("originals", w.kept("a"), "/input")
	w.want("records of a lift", w.count("trilha.hold_lifted"), 1)
	holds := w.must(w.Holds(t.Context()))
	w.want("who lifted them", []string{holds[0].LiftedBy, holds[1].LiftedBy}, []string{"owner", ""})
	w.lift(second)
	w.tick()
	w.want("originals at last", w.kept("a"), "")
}

func TestALiftedHoldDoesNotLeadBackToAnErasedPerson(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world){
		"erased":  func(w *world) { w.erase("529 982 247 25") },
		"expired": func(w *world) { w.wait(31 * day) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, retention.Rule{Action: "chat", Keep: "5 years", KeepPersonal: "30 days"})
			w.record(said("a", "chat"), st.Event("b", "login", brunoEmail))
			w.lift(w.hold(access.HoldOrder{Person: []string{anaCPF, "52998224725", brunoEmail}}))
			end(w)
			w.want("records found by her CPF", w.ids("person="+anaCPF, "person=52998224725", "system=true"), "")
			w.want("events of another who was named", w.ids("person="+brunoEmail), "b")
			w.wantIntact(proof.Removals{})
		})
	}
}

func TestBadHoldsRecordNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	size := w.gate.Trail.Head().Size
	for _, order := range []access.HoldOrder{
		{}, {Subject: "a", Flow: "b"}, {Person: []string{}}, {Person: []string{" "}}, {Person: []string{"[cpf:aaaaaaaaaaaaaaaa]"}},
		{Flow: "a", Since: "2026-01"}, {Action: "a*b"}, {Action: "a", Since: "soon"}, {Action: "a", Since: "2026-01", Until: "2026-01"},
	} {
		order.Reason = "case 12"
		w.wantRefusal(refusal.Invalid, errorOf(w.PlaceHold(t.Context(), order)))
	}
	w.wantRefusal(refusal.Invalid, errorOf(w.PlaceHold(t.Context(), access.HoldOrder{Flow: "a", Reason: " "})))
	w.wantRefusal(refusal.NotFound, errorOf(w.LiftHold(t.Context(), "hold_absent", "done")))
	w.want("size", w.gate.Trail.Head().Size, size)
}
