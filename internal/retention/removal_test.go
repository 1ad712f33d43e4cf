package retention_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func (w *world) propose(eventIDs ...string) string {
	w.t.Helper()
	return w.must(w.ProposeRemoval(w.t.Context(), eventIDs, "a court order")).ID
}

func (w *world) remove(eventIDs ...string) {
	w.t.Helper()
	w.must(w.as("approver", access.Compliance).ApproveRemoval(w.t.Context(), w.propose(eventIDs...)))
}

func TestAnOrderedRemovalTakesTwoAndLeavesTheSeal(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, retention.Rule{Action: "chat", Keep: "1 day"}), t.Context()
	slip := said("slip", "note", `"rationale":"Dona Aninha tem asma"`)
	w.record(slip, st.Event("old", "chat", "cli_bruno"), st.Event("other", "note", "cli_bruno"))
	w.wait(2 * day)
	seal, id := string(w.stored("slip").Entry.Seal), w.propose("slip", "slip")

	w.wantRefusal(refusal.Forbidden, errorOf(w.ApproveRemoval(ctx, id)))
	w.wantRefusal(refusal.Forbidden, errorOf(w.as("officer", access.Privacy).ApproveRemoval(ctx, id)))
	w.want("refusals recorded", w.count("trilha.denied"), 2)
	w.restart()
	w.want("before the approval", w.ids(), "slip other")

	second := w.as("second", access.Compliance)
	removal := w.must(second.ApproveRemoval(ctx, id))
	w.want("who", removal.ProposedBy+" "+removal.ApprovedBy, "owner second")
	w.want("a later approval", w.must(w.as("third", access.Compliance).ApproveRemoval(ctx, id)), removal)
	w.want("the list", w.must(w.Removals(ctx)), []retention.Removal{removal})
	w.want("a resend is a duplicate", trailtest.Append(t, w.gate.Trail, slip)[0].Duplicate, true)
	w.want("events", w.ids()+w.ids("person="+anaCPF, "system=true"), "other")
	all := w.everything()
	w.want("an export has the seal, the text, the original", []bool{strings.Contains(all, seal), strings.Contains(all, "Aninha"), strings.Contains(all, anaCPF)}, []bool{true, false, false})
	w.wantIntact(proof.Removals{Expired: 1, Ordered: 1})
}

func TestWhatCannotBeRemovedIsRefused(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, retention.Rule{Action: "chat", Keep: "1 year"}), t.Context()
	w.record(said("a", "chat"), st.Event("grant", "authority.granted", "hr", `"subject":{"id":"emp_1"}`, `"grant":{"role":"approver"}`))
	w.lift(w.hold(access.HoldOrder{Flow: "f"}))
	w.erase("nobody")
	permanent := []string{"grant"}
	for _, action := range []string{"created", "token_created", "rules_changed", "hold_placed", "hold_lifted", "erasure_requested", "erased", "erasure_completed"} {
		permanent = append(permanent, w.ids("action=trilha."+action))
	}
	for _, id := range permanent {
		w.wantRefusal(refusal.Conflict, errorOf(w.ProposeRemoval(ctx, []string{"a", id}, "an order")))
	}
	w.wantRefusal(refusal.NotFound, errorOf(w.ProposeRemoval(ctx, []string{"a", "absent"}, "an order")))
	w.wantRefusal(refusal.Invalid, errorOf(w.ProposeRemoval(ctx, []string{"a"}, "")))
	w.wantRefusal(refusal.Invalid, errorOf(w.ProposeRemoval(ctx, nil, "an order")))
	w.wantRefusal(refusal.Invalid, errorOf(w.ProposeRemoval(ctx, slices.Repeat([]string{"a"}, retention.MaxRemovalEvents+1), "an order")))
	w.wantRefusal(refusal.NotFound, errorOf(w.ApproveRemoval(ctx, "removal_absent")))
	w.want("proposals", len(w.must(w.Removals(ctx))), 0)

	id, second := w.propose("a"), w.as("second", access.Compliance)
	hold := w.hold(access.HoldOrder{Person: []string{anaCPF}})
	w.wantRefusal(refusal.Conflict, errorOf(second.ApproveRemoval(ctx, id)))
	w.lift(hold)
	release, err := w.gate.Trail.KeepSteady(t.Context())
	trailtest.Must(t, err)
	w.wantRefusal(refusal.Busy, errorOf(second.ApproveRemoval(ctx, id)))
	release()
	w.wantIntact(proof.Removals{})
	w.must(second.ApproveRemoval(ctx, id))
	w.wantIntact(proof.Removals{Ordered: 1})
}

func TestAnErasureKeepsNoCopyOfAnIDThatARemovalTakesOut(t *testing.T) {
	t.Parallel()
	const phone = "11987654321" // With no context, it is not masked.
	w := newWorld(t)
	w.record(st.Event("slip", "chat", phone))
	w.want("the log has it", strings.Contains(w.everything(), phone), true)
	w.want("not erased", causes(w.erase(phone).NotErased), "unmasked id")
	w.remove("slip")
	w.want("the log has it after the removal", strings.Contains(w.everything(), phone), false)
}
