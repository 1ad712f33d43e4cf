package postgres

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/trail"
)

func TestConnectionsFollowThePrimaryAfterAPause(t *testing.T) {
	t.Parallel()
	primary := pgtest.NewCluster(t)
	db := primary.NewDatabase(t)
	must(t, open(t, Options{URL: db.URL}).Trail("a").Log.Commit(t.Context(), entry(0), []byte("one")))
	standby := primary.Standby(t)
	s := open(t, Options{URL: strings.Replace(db.URL, primary.Addr, standby.Addr+","+primary.Addr, 1)})
	storage := s.Trail("a")
	must(t, s.Ready(t.Context()))

	primary.Stop(t)
	_, lookErr := storage.Shared.Look(t.Context())
	for _, err := range []error{lookErr, s.Ready(t.Context()), storage.Log.Commit(t.Context(), entry(1), []byte("two"))} {
		if !errors.Is(err, trail.ErrUnreachable) {
			t.Errorf("with only a standby, a call gives %v", err)
		}
	}
	standby.Promote(t)
	promoted := time.Now()
	must(t, storage.Log.Commit(t.Context(), entry(1), []byte("two")))
	if paused := time.Since(promoted); paused < failoverPause {
		t.Errorf("the first turn came after %v", paused)
	}
	must(t, s.Ready(t.Context()))
}

func TestNothingIsAcknowledgedWithoutTheStandby(t *testing.T) {
	t.Parallel()
	db := pgtest.NewCluster(t, "synchronous_commit=off", "statement_timeout='10s'", "client_min_messages=error").NewDatabase(t)
	s := open(t, Options{URL: db.URL})
	storage := s.Trail("a")
	requireStandby := func(names string) {
		pgtest.Exec(t, db.SuperuserURL, "ALTER SYSTEM SET synchronous_standby_names = '"+names+"'", "SELECT pg_reload_conf()")
	}
	const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	isWaiting := func() bool { return value[int](t, db.SuperuserURL, "SELECT count(*)"+waiting) > 0 }
	requireStandby("absent")

	// The setting takes a moment to arrive, and until then commits succeed.
	ctx, giveUp := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		var err error
		for i := int64(0); err == nil; i++ {
			err = storage.Log.Commit(ctx, entry(i), entry(i)[0].Seal)
		}
		ended <- err
	}()
	eventually(t, "a commit waits", isWaiting)
	giveUp()
	eventually(t, "Ready says so", func() bool { return errors.Is(s.Ready(t.Context()), trail.ErrUnreachable) && isWaiting() })

	pgtest.Exec(t, db.SuperuserURL, "SELECT pg_cancel_backend(pid)"+waiting)
	if err := <-ended; !errors.Is(err, errUnconfirmed) || !errors.Is(err, trail.ErrUnreachable) {
		t.Errorf("a commit that an administrator cancelled gives %v", err)
	}
	// That commit is now visible. A turn that only reads it must not vouch for it either.
	go func() {
		ended <- storage.Shared.Turn(t.Context(), func(context.Context, trail.Marks) error { return nil })
	}()
	eventually(t, "the turn waits", isWaiting)
	requireStandby("")
	must(t, <-ended)
}

func TestACommitIsNeverWeakerThanTheDefault(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	for setting, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply"} {
		s, got := open(t, Options{URL: db.URL + "&synchronous_commit=" + setting}), ""
		must(t, s.log.write(t.Context(), s.log.calls, query("SHOW synchronous_commit").into(&got)))
		if got != want {
			t.Errorf("%s becomes %s, want %s", setting, got, want)
		}
	}
}
