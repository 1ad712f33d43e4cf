package storetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// Servers are two views of one empty trail.
type Servers struct {
	A, B trail.Storage
	// Freeze makes A fall silent, until Thaw.
	Freeze, Thaw func()
}

// RunShared tests an engine that several servers can write to. start is called once for each test.
func RunShared(t *testing.T, start func(*testing.T) Servers) {
	for name, test := range map[string]func(*testing.T, Servers){
		"TurnsExcludeEachOther": turnsExcludeEachOther, "Marks": marksShowWrites, "Orphans": orphansAreFlagged,
		"Locks": locksExcludeEachOther, "FrozenServer": frozenServerIsFencedOff,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func look(t *testing.T, s trail.Storage) trail.Marks {
	t.Helper()
	marks, err := s.Shared.Look(t.Context())
	must(t, err)
	return marks
}

func turnsExcludeEachOther(t *testing.T, s Servers) {
	var writers sync.WaitGroup
	for _, server := range []trail.Storage{s.A, s.B, s.A, s.B} {
		writers.Go(func() {
			for range 10 {
				err := server.Shared.Turn(t.Context(), func(turn context.Context, marks trail.Marks) error {
					count, err := server.Vault.Get(turn, []byte("count"))
					if err != nil || len(count) != int(marks.Size) {
						return fmt.Errorf("the vault has seen %d turns and the log %d: %w", len(count), marks.Size, err)
					}
					return errors.Join(server.Vault.Apply(turn, []vault.Pair{pair("count", string(count)+"1")}),
						server.Log.Commit(turn, entries(marks.Size, marks.Size+1), fmt.Append(nil, marks.Size+1)))
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantHead(t, s.B.Log, 40, "40")
}

func marksShowWrites(t *testing.T, s Servers) {
	before := look(t, s.B)
	must(t, s.A.Shared.Turn(t.Context(), func(turn context.Context, _ trail.Marks) error {
		must(t, s.A.Vault.Destroy(turn, []vault.Pair{pair("k", "v")}))
		if got, err := s.A.Vault.Get(turn, []byte("k")); err != nil || string(got) != "v" {
			t.Errorf("the turn reads %q, %v", got, err)
		}
		// None of these may wait for the turn.
		ingest(t, s.B, "k0000")
		must(t, s.B.Shared.ReportLost(t.Context(), []byte("lost")))
		if got := scan(t, s.B.Vault, "a", "z"); got != "" || look(t, s.B).VaultVersion != before.VaultVersion {
			t.Errorf("another server already sees %q", got)
		}
		return nil
	}))
	must(t, s.A.Shared.ReportLost(t.Context(), []byte("lost")))
	must(t, s.A.Log.Commit(t.Context(), entries(0, 2), []byte("two")))
	for _, after := range []trail.Marks{look(t, s.A), look(t, s.B)} {
		if after.VaultVersion == before.VaultVersion || after.IndexVersion == before.IndexVersion || after.MayHaveOrphans ||
			fmt.Sprintf("%d %s %s", after.Size, after.Checkpoint, after.Lost) != "2 two [lost]" {
			t.Errorf("the marks went from %+v to %+v", before, after)
		}
	}
}

func orphansAreFlagged(t *testing.T, s Servers) {
	unsealed := []trail.Entry{{Record: []byte("no store takes an entry without a seal")}}
	err := s.A.Shared.Turn(t.Context(), func(turn context.Context, _ trail.Marks) error {
		must(t, s.A.Vault.Apply(turn, []vault.Pair{pair("orphan", "1")}))
		_ = s.A.Log.Commit(turn, unsealed, []byte("one")) // The turn must fail all the same.
		return nil
	})
	if err == nil {
		t.Fatal("a turn whose commit failed has succeeded")
	}
	must(t, s.B.Vault.Apply(t.Context(), []vault.Pair{pair("a", "unrelated")}))
	must(t, s.B.Shared.Turn(t.Context(), func(turn context.Context, marks trail.Marks) error {
		if got := scan(t, s.B.Vault, "o", "p"); (got != "") != marks.MayHaveOrphans {
			t.Errorf("the vault has %q, and MayHaveOrphans is %v", got, marks.MayHaveOrphans)
		}
		return s.B.Vault.Destroy(turn, []vault.Pair{{Key: []byte("orphan")}})
	}))
	if look(t, s.A).MayHaveOrphans {
		t.Error("the sweep was not noted")
	}
}

func wantLocked(t *testing.T, s trail.Storage, prefix string, want bool) {
	t.Helper()
	if got, err := s.Shared.AnyLocked(t.Context(), prefix); err != nil || got != want {
		t.Errorf("AnyLocked(%q) is %v, %v", prefix, got, err)
	}
}

func locksExcludeEachOther(t *testing.T, s Servers) {
	held, release, err := s.A.Shared.Lock(t.Context(), "job/1", false)
	must(t, err)
	both, releaseOther, err := s.A.Shared.Lock(held, "other", false)
	must(t, err)
	defer releaseOther()
	for _, rival := range []trail.Storage{s.A, s.B} {
		if _, _, err := rival.Shared.Lock(t.Context(), "job/1", false); !errors.Is(err, trail.ErrLocked) {
			t.Errorf("a second Lock gives %v", err)
		}
	}
	wantLocked(t, s.B, "job/", true)
	wantLocked(t, s.B, "j%", false)
	must(t, s.A.Vault.Apply(both, []vault.Pair{pair("k", "v")}))
	release()
	wantLocked(t, s.B, "job/", false)
	must(t, s.A.Shared.Turn(t.Context(), func(turn context.Context, _ trail.Marks) error {
		if err := s.A.Shared.Check(turn, both); !errors.Is(err, trail.ErrLockLost) {
			t.Errorf("the check of a released lock gives %v", err)
		}
		return s.A.Log.Commit(turn, entries(0, 1), []byte("the turn's other records are not harmed"))
	}))
	_, release, err = s.B.Shared.Lock(t.Context(), "job/1", false)
	must(t, err)
	release()
}

// frozenServerIsFencedOff also shows that a server which is only slow keeps what it holds.
func frozenServerIsFencedOff(t *testing.T, s Servers) {
	defer s.Thaw()
	held, release, err := s.A.Shared.Lock(t.Context(), "job", true)
	must(t, err)
	defer release()
	slow, releaseSlow, err := s.B.Shared.Lock(t.Context(), "slow", true)
	must(t, err)
	defer releaseSlow()
	write := func(server trail.Storage, turn context.Context, who string) error {
		return errors.Join(server.Vault.Apply(turn, []vault.Pair{pair("k", who)}), server.Log.Commit(turn, entries(0, 1), []byte(who)))
	}
	err = s.A.Shared.Turn(t.Context(), func(turn context.Context, _ trail.Marks) error {
		s.Freeze()
		_, release, err := s.B.Shared.Lock(t.Context(), "job", true)
		must(t, err)
		defer release()
		must(t, s.B.Shared.Turn(slow, func(turn context.Context, _ trail.Marks) error { return write(s.B, turn, "B") }))
		s.Thaw()
		return write(s.A, turn, "A")
	})
	if !errors.Is(err, trail.ErrUnreachable) {
		t.Errorf("the frozen turn ends with %v", err)
	}
	for what, write := range map[string]func() error{
		"Apply":  func() error { return s.A.Vault.Apply(held, []vault.Pair{pair("k", "A")}) },
		"Commit": func() error { return s.A.Log.Commit(held, entries(1, 2), []byte("A")) },
		"Ingest": func() error {
			return s.A.Index.Ingest(held, func(yield func(key, value []byte) bool) { yield([]byte("k0000"), []byte("A")) })
		},
	} {
		if err := write(); !errors.Is(err, trail.ErrLockLost) {
			t.Errorf("%s under a lost lock gives %v", what, err)
		}
	}
	wantHead(t, s.A.Log, 1, "B")
	if got := scan(t, s.A.Vault, "a", "z"); got != "k=B " || look(t, s.A).IndexVersion != 0 {
		t.Errorf("the frozen server has written: the vault has %q", got)
	}
}
