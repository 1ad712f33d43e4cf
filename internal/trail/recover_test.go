package trail_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/internal/vault"
)

// A failure spoils the next write, which lands or not.
type failure struct{ isArmed, lands bool }

func (f *failure) around(write func() error) error {
	if !f.isArmed {
		return write()
	}
	if f.isArmed = false; f.lands {
		if err := write(); err != nil {
			return err
		}
	}
	return errors.New("injected")
}

type failingLog struct {
	trail.Log
	*failure
}

func (l failingLog) Commit(ctx context.Context, entries []trail.Entry, checkpoint []byte) error {
	return l.around(func() error { return l.Log.Commit(ctx, entries, checkpoint) })
}

type failingVault struct {
	vault.Store
	*failure
}

func (v failingVault) Apply(ctx context.Context, pairs []vault.Pair) error {
	return v.around(func() error { return v.Store.Apply(ctx, pairs) })
}

func TestACommitOfUnknownOutcome(t *testing.T) {
	for variant := range 8 {
		inLog, lands, restarts := variant&1 != 0, variant&2 != 0, variant&4 != 0
		t.Run(fmt.Sprintf("inLog=%t,lands=%t,restarts=%t", inLog, lands, restarts), func(t *testing.T) {
			opts, f := trailtest.Options(t), &failure{lands: lands}
			if inLog {
				opts.Storage.Log = failingLog{opts.Storage.Log, f}
			} else {
				opts.Storage.Vault = failingVault{opts.Storage.Vault, f}
			}
			tr := trailtest.Create(t, opts)
			trailtest.Append(t, tr, mentioning("before", "old@example.com"))

			request := []string{mentioning("a", "new@example.com"), mentioning("b", "old@example.com")}
			f.isArmed = true
			if _, err := trailtest.Send(tr, request...); refusal.KindOf(err) != refusal.Unavailable || tr.Head().Size != 2 {
				t.Fatalf("got %v, and a head of %d", err, tr.Head().Size)
			}
			if restarts {
				trailtest.Must(t, tr.Close(t.Context()))
				tr = trailtest.Open(t, opts)
			}
			// It takes the index of any orphan, and has no vault entry to overwrite it with.
			trailtest.Append(t, tr, event("plain", ""))
			trailtest.WantIntact(t, tr)
			wasKept := inLog && lands
			if hasPseudonym := pseudonymOf(t, tr, "new@example.com") != ""; hasPseudonym != wasKept {
				t.Errorf("the new pseudonym is kept: %t", hasPseudonym)
			}
			for _, receipt := range trailtest.Append(t, tr, request...) {
				if receipt.Duplicate != wasKept {
					t.Errorf("the resend gives %+v", receipt)
				}
			}
			trailtest.WantIntact(t, tr)
		})
	}
}

func TestARequestMaskedBeforeASweepIsMaskedAgain(t *testing.T) {
	opts, f := trailtest.Options(t), &failure{}
	opts.Storage.Log = failingLog{opts.Storage.Log, f}
	tr := trailtest.Create(t, opts)
	f.isArmed = true
	if _, err := trailtest.Send(tr, mentioning("lost", "ana@example.com")); err == nil {
		t.Fatal("the commit did not fail")
	}
	// This finds the orphaned pseudonym, which the recovery before its commit deletes.
	trailtest.Append(t, tr, mentioning("next", "ana@example.com"))
	if got, want := find(t, tr, "next").Tree.TextAt("rationale"), "write to [email:"+pseudonymOf(t, tr, "ana@example.com")+"]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOpenRefusesKeysAndStoresOfAnotherTrail(t *testing.T) {
	opts, other, empty := trailtest.Options(t), trailtest.Options(t), trailtest.Options(t)
	trailtest.Must(t, trailtest.Create(t, opts).Close(t.Context()))
	otherHead := trailtest.Create(t, other).Head()
	for name, c := range map[string]struct {
		change func(*trail.Options)
		want   error
	}{
		"keys":        {func(o *trail.Options) { o.Keys = other.Keys }, trail.ErrWrongKey},
		"signing key": {func(o *trail.Options) { o.Keys.Private = other.Keys.Private }, trail.ErrWrongKey},
		"vault key":   {func(o *trail.Options) { o.Keys.Vault = other.Keys.Vault }, vault.ErrWrongKey},
		"no vault":    {func(o *trail.Options) { o.Storage.Vault = empty.Storage.Vault }, vault.ErrMissing},
		"no log":      {func(o *trail.Options) { o.Storage.Log = empty.Storage.Log }, trail.ErrEmpty},
		"noted head":  {func(o *trail.Options) { o.Floor = otherHead.Signed }, trail.ErrOtherHistory},
	} {
		changed := opts
		c.change(&changed)
		if _, err := trail.Open(t.Context(), changed); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestALostVaultEntryIsNotTakenForAnErasure(t *testing.T) {
	opts := trailtest.Options(t)
	tr := trailtest.Create(t, opts)
	trailtest.Append(t, tr, mentioning("lost", "ana@example.com"))
	trailtest.Append(t, tr, slices.Repeat([]string{event("", "")}, 3*trailtest.SegmentSize)...)
	trailtest.Must(t, opts.Storage.Vault.Apply(t.Context(), []vault.Pair{{Key: entryKey(1)}}))

	if _, _, err := tr.Originals(t.Context(), find(t, tr, "lost")); !errors.Is(err, vault.ErrDamaged) {
		t.Errorf("its originals give %v", err)
	}
	if receipts, err := trailtest.Send(tr, event("lost", "")); refusal.KindOf(err) != refusal.Unavailable {
		t.Errorf("another event with its id gives %v, %v", receipts, err)
	}
	trailtest.Must(t, tr.Close(t.Context()))
	if _, err := trail.Open(t.Context(), opts); !errors.Is(err, vault.ErrBehind) {
		t.Errorf("a start gives %v", err)
	}
}
