package checks_test

import (
	"testing"
	"time"
	"uuid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/checks"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

func TestAStoppedRelayIsAFindingUntilItIsBack(t *testing.T) {
	w := newWorld(t, checks.Options{Settings: checks.Settings{StoppedRelay: checks.Rule{Except: []string{"dev_*"}}}})
	outbox := func(database string) trilha.Outbox {
		return trilha.Outbox{ID: uuid.NewV4().String(), Database: database}
	}
	pay, twin := outbox("payments"), outbox("payments")
	runFor := func(minutes int, outboxes ...trilha.Outbox) {
		for range minutes {
			for _, o := range outboxes {
				tt.Must(t, w.runner.HearRelay(t.Context(), o))
			}
			w.after(time.Minute)
		}
	}
	size := w.Trail.Head().Size
	runFor(60, pay, twin, outbox("dev_1"))
	if w.want(); w.Trail.Head().Size != size+6 {
		t.Errorf("an hour of two relays took %d records", w.Trail.Head().Size-size)
	}
	runFor(45, twin)
	w.want("stopped_relay payments")
	runFor(1, pay)
	w.want()

	// It was the server that had stopped.
	w.elapsed.Add(int64(3 * time.Hour))
	w.restart()
	runFor(1)
	w.want()
	runFor(5, pay)
	w.want("stopped_relay payments")

	// An outbox that was retired.
	w.resolveAll()
	runFor(90, pay)
	w.want()
}
