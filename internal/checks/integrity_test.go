package checks_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// A changedLog gives one entry otherwise than it was committed.
type changedLog struct {
	trail.Log
	at     atomic.Int64
	change func(*trail.Entry) error
}

func (l *changedLog) wrap(s *trail.Storage) { l.Log, s.Log = s.Log, l }

func (l *changedLog) Read(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[trail.Entry, error] {
	return func(yield func(trail.Entry, error) bool) {
		for e, err := range l.Log.Read(ctx, indexes) {
			if at := l.at.Load(); at > 0 && e.Index == at {
				err = l.change(&e)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

func editRecord(e *trail.Entry) error {
	e.Record = bytes.Replace(e.Record, []byte("u1"), []byte("u2"), 1)
	return nil
}

func integrityOnly() checks.Options {
	off := checks.Rule{IsOff: true}
	return checks.Options{Settings: checks.Settings{Incomplete: off, NeverEnded: off, RecordedLate: off, FutureDated: off, SilentSource: checks.Silence{IsOff: true}}}
}

func TestANewRecordThatWasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*trail.Entry) error
		want   string
	}{
		"edited":  {editRecord, "integrity record 1110"},
		"deleted": {func(e *trail.Entry) error { e.Seal, e.Record = nil, nil; return nil }, "integrity record 1110"},
		"removed without a word": {func(e *trail.Entry) error {
			e.Record, e.Trace = nil, record.NewTrace("x", index.Doc{})
			return nil
		}, "integrity record 1110"},
		"edited with its seal": {func(e *trail.Entry) error {
			seal, err := proof.ParseSeal(e.Seal)
			err = errors.Join(err, editRecord(e))
			seal.RecordHash = proof.RecordHash(e.Record)
			e.Seal = seal.Append(nil)
			return err
		}, "integrity"},
	} {
		t.Run(name, func(t *testing.T) {
			log := &changedLog{change: c.change}
			w := newWorld(t, integrityOnly(), log.wrap)
			w.record(many(1100, "a", "login")...)
			w.after(time.Minute)
			w.want()
			w.record(many(100, "b", "login")...)
			log.at.Store(1110)
			w.after(time.Minute)
			w.want(c.want)

			log.at.Store(0)
			w.after(24 * time.Hour)
			w.want(c.want) // That it was put back explains nothing.
		})
	}
}

func TestARemovalThatWasAnnouncedIsNoFinding(t *testing.T) {
	w := newWorld(t, integrityOnly())
	w.record(many(5, "a", "login")...)
	_, err := w.Trail.Remove(t.Context(), func() ([]trail.Act, error) {
		return []trail.Act{{Action: trail.ActionRemoved, IsState: true, Metadata: trail.Destruction{Cause: "ordered", Ranges: record.Ranges{{2, 3}}}}}, nil
	})
	tt.Must(t, err)
	if gone, err := w.Trail.Find(t.Context(), "a1"); gone != nil || err != nil {
		t.Fatalf("the record was not removed: %v", err)
	}
	w.after(time.Minute)
	w.want()
}

func TestAnOldRecordThatWasChangedIsFoundAtNight(t *testing.T) {
	log := &changedLog{change: editRecord}
	w := newWorld(t, integrityOnly(), log.wrap)
	w.record(many(1100, "a", "login")...)
	w.after(time.Minute)
	log.at.Store(40)
	w.after(15*time.Hour - 2*time.Minute)
	w.want()
	w.after(time.Minute)
	w.want("integrity record 40")
	w.after(24 * time.Hour)
	w.want("integrity record 40")
	if s := w.status("integrity_all"); !s.LastRun.Equal(monday.Add(39*time.Hour)) || !s.Due.Equal(monday.Add(63*time.Hour)) {
		t.Errorf("its status is %+v", s)
	}
}

func TestACheckThatFailsOrIsMissed(t *testing.T) {
	log := &changedLog{change: func(*trail.Entry) error { return errors.New("the disk is on fire") }}
	w := newWorld(t, integrityOnly(), log.wrap)
	w.record(many(1100, "a", "login")...)
	w.after(15 * time.Hour)
	log.at.Store(40)
	w.after(24 * time.Hour)
	if w.want("check_not_run integrity_all"); !w.status("integrity_all").IsFailing {
		t.Error("it is not shown as failing")
	}
	log.at.Store(0)
	w.after(time.Minute)
	w.want()

	w.restart()
	w.after(48 * time.Hour)
	w.want()
	if all := w.list(findings.AnyStatus); len(all) != 2 || slices.ContainsFunc(all, func(f findings.Finding) bool { return f.Kind != findings.CheckNotRun }) {
		t.Errorf("a missed night should be raised, and settled by the next run: %+v", all)
	}
}

func TestAChangedRecordCannotHideTheFindings(t *testing.T) {
	log := &changedLog{change: editRecord}
	w := newWorld(t, checks.Options{}, log.wrap)
	w.record(many(3, "a", "pay", approved, shown)...)
	w.after(time.Minute)
	log.at.Store(2)
	w.after(time.Minute)
	w.want("incomplete pay reviewer x3", "integrity record 2", "check_not_run late_events")
	if thin := w.list(findings.Open)[2]; len(thin.Events) != 2 {
		t.Errorf("the events that can still be read are not shown: %+v", thin)
	}
}
