package retention_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func (w *world) eraseWithNoLegalDuty() {
	order := orderToErase(ana...)
	order.NoLegalDuty = true
	w.want("deferred with no legal duty", causes(w.must(w.ErasePerson(w.t.Context(), order)).Deferred), "")
}

func (w *world) pending() (all []string) {
	for _, e := range w.must(w.PendingErasures(w.t.Context())) {
		all = append(all, e.Reason+": "+causes(e.Deferred))
	}
	return all
}

func TestADeferredErasureCompletesByItself(t *testing.T) {
	t.Parallel()
	duty := retention.Rule{Action: "pay", Keep: "10 years", KeepPersonal: "30 days", LegalDuty: true}
	none := func(*world) {}
	cases := []struct {
		name, cause string
		begin, end  func(*world)
	}{
		{"a hold is lifted", "hold", func(w *world) {
			w.setRules(retention.Rule{Action: "pay", Keep: "1 year"})
			w.hold(access.HoldOrder{Action: "pay"})
		}, func(w *world) { w.lift(w.must(w.Holds(w.t.Context()))[0].ID) }},
		{"a duty runs out", "legal_duty", func(w *world) { w.setRules(duty) }, func(w *world) {
			w.waitUntil(newYearsEve.Add(30 * day))
			w.want("at the last instant", w.kept("paid"), "/input")
			w.skipTo(w.now().Add(time.Second))
		}},
		{"a duty is dropped", "legal_duty", func(w *world) { w.setRules(duty) }, func(w *world) { w.setRules(retention.Rule{Action: "pay", Keep: "10 years"}) }},
		{"money gets a rule", "moved_money", none, func(w *world) { w.setRules(retention.Rule{Action: "*", Keep: "1 year"}) }},
		{"money has no duty", "moved_money", none, (*world).eraseWithNoLegalDuty},
		{"the event is removed", "moved_money", none, func(w *world) { w.remove("paid") }},
	}
	for _, c := range cases {
		for suffix, meanwhile := range map[string]func(*world){"": none, " after a restart": (*world).restart} {
			t.Run(c.name+suffix, func(t *testing.T) {
				w := newWorld(t)
				c.begin(w)
				w.record(said("chat", "chat"), said("paid", "pay", movesMoney))
				answer := w.erase(ana...)
				w.want("deferred", causes(answer.Deferred), c.cause)
				w.want("items and pseudonyms", []int{answer.Items, answer.Pseudonyms}, []int{1, 0})
				meanwhile(w)
				w.want("pending", w.pending(), []string{"ticket 7: " + c.cause})
				w.wait(day)
				w.want("originals", []string{w.kept("chat"), w.kept("paid")}, []string{"", "/input"})
				w.want("a search", w.ids("person="+anaCPF), "chat paid")
				w.want("deferrals and completions", []int{w.count("trilha.erasure_deferred"), w.count("trilha.erasure_completed")}, []int{1, 0})

				c.end(w)
				defer func() { w.want("pending at the end", w.pending(), []string{}) }()
				w.tick()
				w.want("completions", w.ids("action=trilha.erasure_completed", "subject="+answer.ID) != "", true)
				w.want("a search afterwards", w.ids("person="+anaCPF), "")
				var removed proof.Removals
				if w.stored("paid") == nil {
					removed.Ordered = 1
				} else {
					w.want("originals afterwards", w.kept("paid"), "")
				}
				w.wantIntact(removed)
			})
		}
	}
}

func TestADeferredErasureLeavesLaterEventsWithinReach(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hold := w.hold(access.HoldOrder{Person: []string{anaCPF}})
	w.record(said("before", "chat"))
	w.erase(ana...)
	w.record(said("after", "chat"))
	w.lift(hold)
	w.tick()
	w.want("originals", []string{w.kept("before"), w.kept("after")}, []string{"", "/input"})
	w.erase(anaCPF)
	w.want("after another request", w.kept("after")+w.ids("person="+anaCPF), "")
}

func TestRunCompletesAnErasureWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		token, owner := access.MintOwner("main")
		created := trailtest.Create(t, trailtest.Options(t))
		w.must(created.Record(t.Context(), owner))
		w.gate = w.must(access.NewGate(t.Context(), created, access.Settings{Zone: saoPaulo}))
		w.Session = w.must(w.gate.Authenticate(t.Context(), token, "test"))
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { w.gate.Keeper.Run(ctx) })
		defer running.Wait()
		defer stop()

		w.setRules(retention.Rule{Action: "pay", Keep: "10 years", KeepPersonal: "20 minutes", LegalDuty: true}, retention.Rule{Action: "chat", Keep: "30 minutes"})
		w.record(said("paid", "pay"), st.Event("chat", "chat", "cli_bruno"))
		w.erase(ana...)
		time.Sleep(19 * time.Minute)
		w.want("before the duty ends", w.kept("paid"), "/input")
		time.Sleep(2 * time.Minute)
		w.want("completions a minute after", w.count("trilha.erasure_completed"), 1)
		w.want("events", w.ids(), "paid chat")
		time.Sleep(10 * time.Minute)
		w.want("events once one has expired", w.ids(), "paid")
	})
}

// answers returns what a privacy officer learns of Ana, with or without a suspicious-activity report.
func answers(t *testing.T, isReported bool, prepare func(*world)) (report string, erasure retention.Erasure, w *world) {
	w = newWorld(t, retention.Rule{Action: "aml.kept", Keep: "10 years", LegalDuty: true}, retention.Rule{Action: "kyc", Keep: "10 years", LegalDuty: true})
	w.record(said("chat", "chat"))
	prepare(w)
	if isReported {
		suspect := []string{`"subject":{"type":"customer","id":"cli_ana"}`, `"seen":["cli_ana"]`, `"decision":"auto"`, `"rationale":"` + anaEmail + `"`, `"metadata":{"ref":"52998224725"}`}
		w.record(st.Event("sar", "aml.kept", "analyst", suspect...), st.Event("frozen", "aml.frozen", "analyst", append(suspect, movesMoney)...))
		w.kept("sar")
	}
	officer := w.as("officer", access.Privacy)
	report = w.text(w.must(officer.ReportPerson(t.Context(), ana, "en")))
	erasure = w.must(officer.ErasePerson(t.Context(), orderToErase(ana...)))
	erasure.ID = ""
	return report, erasure, w
}

func TestNoAnswerBetraysAConfidentialAction(t *testing.T) {
	t.Parallel()
	withDuty := func(w *world) { w.record(said("kyc", "kyc")) }
	for name, prepare := range map[string]func(*world){
		"beside a hold":        func(w *world) { w.hold(access.HoldOrder{Person: ana}) },
		"beside a legal duty":  withDuty,
		"beside moved money":   func(w *world) { w.record(said("paid", "pay", movesMoney)) },
		"with a hold on those": func(w *world) { withDuty(w); w.hold(access.HoldOrder{Action: "aml.*"}) },
	} {
		t.Run(name, func(t *testing.T) {
			wantReport, wantErasure, without := answers(t, false, prepare)
			report, erasure, w := answers(t, true, prepare)
			w.want("the report", report, wantReport)
			w.want("the erasure", w.text(erasure), w.text(wantErasure))
			w.want("the pending erasures", w.pending(), without.pending())
			w.want("the confidential originals", w.kept("sar")+" "+w.kept("frozen"), "/rationale /rationale")
		})
	}
	t.Run("as the only obstacle, it reads as any legal duty", func(t *testing.T) {
		_, ordinary, _ := answers(t, false, withDuty)
		wantReport, want, _ := answers(t, false, func(*world) {})
		want.Deferred, want.Pseudonyms = ordinary.Deferred, 0
		report, erasure, w := answers(t, true, func(*world) {})
		w.want("the report", report, wantReport)
		w.want("the erasure", w.text(erasure), w.text(want))
	})
}

func TestADeferredErasureFindsItsIDsAgainAfterARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "1 day"}, retention.Rule{Action: "pay", Keep: "5 years", KeepPersonal: "1 year", LegalDuty: true})
	const input = `"input":"paga a faxina"`
	w.record(st.Event("expires", "chat", "cli_ana"), st.Event("hers", "pay", "cli_ana", input), st.Event("his", "pay", "cli_bruno", input),
		st.Event("about-her", "pay", "cli_bruno", input, `"about":[{"id":"cli_bruno"},{"id":"cli_ana"}]`),
		st.Event("for-her", "pay", "bot", input, `"on_behalf_of":{"id":"old_ana"}`))
	w.want("deferred", causes(w.erase("cli_ana", "old_ana").Deferred), "legal_duty")
	w.wait(2 * day)
	w.restart()
	w.setRules(retention.Rule{Action: "pay", Keep: "5 years"})
	w.tick()
	w.want("originals", []string{w.kept("hers"), w.kept("for-her"), w.kept("his"), w.kept("about-her")}, []string{"", "", "/input", "/input"})
	w.wantIntact(proof.Removals{Expired: 1})
}

func TestAConfidentialEventWaitsForARule(t *testing.T) {
	w := newWorld(t)
	w.record(said("report", "aml.report"))
	order := orderToErase(ana...)
	order.NoLegalDuty = true
	w.want("deferred", causes(w.must(w.ErasePerson(t.Context(), order)).Deferred), "legal_duty")
	w.want("kept", w.kept("report"), "/input")
	w.setRules(retention.Rule{Action: "aml.*", Keep: "5 years"})
	w.tick()
	w.want("kept under a rule with no duty", w.kept("report"), "")
}

func TestAHoldOnOneIdentifierStopsTheWholeErasure(t *testing.T) {
	w := newWorld(t)
	w.record(said("own", "chat"), `{"event_id":"others","action":"chat","actor":{"id":"cli_bruno"},"rationale":"pay `+anaCPF+`"}`)
	for person, want := range map[string]bool{"cli_ana": false, "cli_anna": true} {
		w.want(person+" matches nothing", w.must(w.PlaceHold(t.Context(), access.HoldOrder{Person: []string{person}, Reason: "case 12"})).CoversNothingYet, want)
	}
	w.want("deferred", causes(w.erase(ana...).Deferred), "hold")
	w.want("kept", w.kept("others"), "/rationale")
}

func TestNewRulesLeaveTimeForADryRun(t *testing.T) {
	w := newWorld(t)
	w.record(said("old", "chat"))
	w.wait(100 * day)
	w.setRules(retention.Rule{Action: "chat", Keep: "5 years", KeepPersonal: "90 days"})
	w.wait(59 * time.Minute)
	w.want("kept within the hour", w.kept("old"), "/input")
	w.wait(2 * time.Minute)
	w.want("kept after it", w.kept("old"), "")
}
