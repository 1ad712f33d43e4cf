package retention_test

import (
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func TestAClockSetAheadRemovesNothingUntilResumed(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(*world){
		"while running":     func(*world) {},
		"while stopped":     (*world).restart,
		"and then restarts": func(w *world) { w.tick(); w.pad(1); w.restart(); w.wait(2 * day); w.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, retention.Rule{Action: "pay", Keep: "5 years", KeepPersonal: "1 year", LegalDuty: true})
			w.record(said("a", "pay"))
			w.erase(ana...)
			w.setClock(newYearsEve.Add(10 * year))
			then(w)
			w.tick()
			suspensions := w.count("trilha.expiry_suspended")
			w.wait(3 * day)
			w.want("a run is suspended", w.expire(false).Suspended, true)
			w.want("originals", w.kept("a"), "/input")
			w.want("it is recorded, and not at each tick", suspensions > 0 && w.count("trilha.expiry_suspended") == suspensions, true)

			trailtest.Must(t, w.ResumeExpiry(t.Context()))
			w.tick()
			w.want("events once resumed", w.ids("action=pay"), "")
			w.wantIntact(proof.Removals{Expired: 1})
			honest := w.trust()
			honest.Now = newYearsEve.Add(week)
			w.want("the verdict by a clock that is right", proof.VerifyBundle(w.bundle(), honest).Verdict, proof.Incomplete)
		})
	}
}

func TestExpiryGoesOnAfterAShortStopOrAClockPutRight(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "a", Keep: "2 days"}, retention.Rule{Action: "b", Keep: "7 days"})
	w.record(said("a", "a"), said("b", "b"))
	w.setClock(w.now().Add(3 * day))
	w.restart()
	w.tick()
	w.want("after a weekend", w.ids(), "b")

	right := w.now()
	w.setClock(right.Add(year))
	w.tick()
	w.setClock(right)
	w.wait(week)
	w.want("after a jump that was undone", w.ids(), "")
}

func TestARecordSealedByAClockBehindLivesItsWholeLife(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "30 days"})
	w.setClock(newYearsEve.Add(-10 * year))
	w.record(said("a", "chat"))
	w.wait(2 * day)
	w.setClock(newYearsEve.Add(2 * day))
	w.wait(28 * day)
	w.want("at the last instant", w.ids(), "a")
	w.wait(time.Hour)
	w.want("afterwards", w.ids(), "")
}

func TestRecordsExpireOnTimeOnceAWrongClockIsPutRightAndResumed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "30 days"})
	w.setClock(newYearsEve.Add(10 * year))
	trailtest.Must(t, w.ResumeExpiry(t.Context()))
	w.pad(retention.BlockSize)
	w.setClock(newYearsEve)
	trailtest.Must(t, w.ResumeExpiry(t.Context()))
	w.record(said("a", "chat"))
	w.wait(31 * day)
	w.want("events", w.ids("action=chat"), "")
}

func TestAJumpThatHoldsUpAnErasureIsRecordedEvenWithNoRule(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(st.Event("a", "pay", "cli_ana", `"reviewer":{"id":"`+agentEmail+`"}`))
	w.erase(agentEmail)
	w.setClock(newYearsEve.Add(10 * year))
	w.tick()
	w.want("originals", w.kept("a"), "/reviewer/id")
	w.want("suspensions", w.count("trilha.expiry_suspended"), 1)
}
