package retention_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// whileMentioned calls each of work at once, while others keep recording Ana's
// CPF. Those events have no other way of being found.
func (w *world) whileMentioned(work ...func() error) {
	var writers, workers sync.WaitGroup
	started, done := make(chan struct{}, 3), make(chan struct{})
	for range cap(started) {
		writers.Go(func() {
			for i := range 200 {
				if _, err := trailtest.Send(w.gate.Trail, `{"action":"lookup","actor":{"id":"bot"},"input":"`+anaCPF+`"}`); err != nil {
					w.t.Error(err)
				}
				if i == 0 {
					started <- struct{}{}
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	<-started
	for _, do := range work {
		workers.Go(func() {
			if err := do(); err != nil {
				w.t.Error(err)
			}
		})
	}
	workers.Wait()
	close(done)
	writers.Wait()
}

// wantWithinReach checks that every event which still has an original is found by Ana's CPF.
func (w *world) wantWithinReach() {
	w.t.Helper()
	found, of := w.ids("person="+anaCPF), w.gate.Trail
	for r, err := range of.Records(w.t.Context(), of.Head().All()) {
		trailtest.Must(w.t, err)
		originals, _, err := of.Originals(w.t.Context(), r)
		if trailtest.Must(w.t, err); len(originals) > 0 && !strings.Contains(found, r.ID()) {
			w.t.Fatalf("record %d keeps her CPF, and a search by it does not find that", r.Entry.Index)
		}
	}
}

func TestErasureRacesWithAppendsAndAHold(t *testing.T) {
	t.Parallel()
	for round := range 8 {
		w, ctx := newWorld(t), t.Context()
		w.record(said("first", "chat"))
		var answer retention.Erasure
		var hold retention.Hold
		work := []func() error{func() (err error) {
			answer, err = w.ErasePerson(ctx, orderToErase(anaCPF))
			return err
		}, func() error {
			report, err := w.Verify(ctx, w.trust())
			if err == nil && report.Verdict != proof.Intact {
				err = fmt.Errorf("meanwhile, the trail is %s: %s", report.Verdict, report.Detail)
			}
			return err
		}}
		if round > 1 {
			work = append(work, func() (err error) {
				for i := 2; i < round && err == nil; i++ { // So that it lands at another step each time.
					_, err = w.Holds(ctx)
				}
				hold, err = w.PlaceHold(ctx, access.HoldOrder{Person: []string{anaCPF}, Reason: "case 12"})
				return err
			})
		}
		w.whileMentioned(work...)
		w.wantWithinReach()
		w.wantIntact(proof.Removals{})

		story, isHeld := map[string]int{}, false
		for r, err := range w.gate.Trail.Records(ctx, w.gate.Trail.Head().All()) {
			trailtest.Must(t, err)
			story[r.Action()]++
			if isHeld = isHeld || r.Action() == "trilha.hold_placed"; isHeld && r.Action() == trail.ActionErased {
				t.Errorf("record %d erases under a hold: %s", r.Entry.Index, r.Entry.Record)
			}
		}
		deferred := len(answer.Deferred)
		w.want("deferrals and completions", []int{story["trilha.erasure_deferred"], story["trilha.erasure_completed"]}, []int{deferred, 1 - deferred})

		if hold.ID != "" {
			w.lift(hold.ID)
		}
		w.tick()
		w.want("the first event's originals", w.kept("first"), "")
		w.wantWithinReach()
		w.erase(anaCPF)
		w.want("an export has her CPF after one more erasure", strings.Contains(w.everything(), anaCPF), false)
		w.wantIntact(proof.Removals{})
	}
}

func TestExpiryRacesWithAppends(t *testing.T) {
	t.Parallel()
	for range 4 {
		w := newWorld(t, retention.Rule{Action: "chat", Keep: "1 day"})
		w.record(said("old", "chat"))
		w.skipTo(w.now().Add(2 * day))
		var expiry sync.WaitGroup
		expiry.Go(func() {
			if _, err := w.Expire(t.Context(), false); err != nil {
				t.Error(err)
			}
		})
		w.whileMentioned(func() error { expiry.Wait(); return nil })
		w.wantWithinReach()
		w.wantIntact(proof.Removals{Expired: 1})
	}
}

func TestAnInterruptedExpiryLeavesOriginalsWithinReach(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "5 years", KeepPersonal: "1 day"})
	w.record(said("early", "chat"))
	w.pad(retention.BlockSize)
	w.record(st.Event("late", "chat", "bot", `"input":"`+anaCPF+`"`))
	w.skipTo(w.now().Add(2 * day))
	trailtest.Must(t, w.gate.Keeper.ExpireFirstBlock(t.Context()))
	w.want("originals", []string{w.kept("early"), w.kept("late")}, []string{"", "/input"})
	w.wantWithinReach()
	w.tick()
	w.want("once the pass has ended", w.kept("late")+w.ids("person="+anaCPF), "")
}
