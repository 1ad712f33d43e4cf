package trail_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// keyStore keeps keys in memory, and can fail each of its writes.
type keyStore struct {
	trail.Keys
	staged         []string
	stage, promote failure
}

func (s *keyStore) Load() ([]string, error) { return append(slices.Clone(s.staged), s.Private), nil }

func (s *keyStore) Stage(private string, naming []byte) error {
	return s.stage.around(func() error {
		s.staged, s.Naming = append(s.staged, private), naming
		return nil
	})
}

func (s *keyStore) Promote(private, public string) error {
	return s.promote.around(func() error {
		if i := slices.Index(s.staged, private); i >= 0 {
			s.Private, s.staged = private, slices.Delete(s.staged, i, i+1)
		}
		s.Public = public
		return nil
	})
}

// A rig is a trail whose change of key fails at one step.
type rig struct {
	opts   trail.Options
	keys   *keyStore
	commit failure
}

func newRig(t *testing.T) *rig {
	r := &rig{opts: trailtest.Options(t)}
	r.keys = &keyStore{Keys: r.opts.Keys}
	r.opts.KeyStore, r.opts.Storage.Log = r.keys, failingLog{r.opts.Storage.Log, &r.commit}
	return r
}

// stored returns the options of a process that starts now.
func (r *rig) stored() trail.Options {
	opts := r.opts
	opts.Keys = r.keys.Keys
	return opts
}

// atEachStep calls test for each write of a change of key, lost or stored but
// reported as failed. arm spoils that write, and takesEffect says if the log then has the change.
func atEachStep(t *testing.T, test func(t *testing.T, r *rig, arm func(), takesEffect bool)) {
	for i, step := range []string{"stage", "commit", "promote"} {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,lands=%t", step, lands), func(t *testing.T) {
				r := newRig(t)
				f := []*failure{&r.keys.stage, &r.commit, &r.keys.promote}[i]
				test(t, r, func() { *f = failure{isArmed: true, lands: lands} }, step == "promote" || step == "commit" && lands)
			})
		}
	}
}

func wantFollowed(t *testing.T, tr *trail.Trail, public string, changes int) {
	t.Helper()
	key, err := proof.ParseKey(public)
	trailtest.Must(t, err)
	if report, err := tr.Verify(t.Context(), proof.Options{Key: key}); err != nil || report.Verdict != proof.Intact || len(report.KeyChanges) != changes {
		t.Fatalf("want %d changes of key, got %+v, %v", changes, report, err)
	}
}

func TestARotationCutShortAtEachStep(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts=", restarts), func(t *testing.T) {
			atEachStep(t, func(t *testing.T, r *rig, arm func(), takesEffect bool) {
				first := r.keys.Keys
				tr := trailtest.Create(t, r.opts)
				trailtest.Append(t, tr, mentioning("before", "ana@example.com"))
				naming, floor := tr.NamingKey(), tr.Head().Signed
				arm()
				if _, _, err := tr.RotateSigningKey(t.Context(), trilha.Actor{}); err == nil {
					t.Fatal("the failure was not reported")
				}
				if restarts {
					trailtest.Must(t, tr.Close(t.Context()))
					r.opts.Floor = floor
					if tr = trailtest.Open(t, r.stored()); (r.keys.Private != first.Private) != takesEffect {
						t.Errorf("after a start, the old key is gone: %t", !takesEffect)
					}
				}
				trailtest.Append(t, tr, mentioning("after", "ana@example.com"))
				changes := 0
				if takesEffect {
					changes++
				}
				wantFollowed(t, tr, first.Public, changes)

				_, _, err := tr.RotateSigningKey(t.Context(), trilha.Actor{})
				trailtest.Must(t, errors.Join(err, tr.Close(t.Context())))
				r.keys.staged = nil
				tr = trailtest.Open(t, r.stored())
				trailtest.Append(t, tr, event("last", ""))
				if wantFollowed(t, tr, first.Public, changes+1); !bytes.Equal(tr.NamingKey(), naming) || tr.PublicKey() != first.Public {
					t.Error("the naming key or the first key has changed")
				}
			})
		})
	}
}

func TestASuccessorCutShortAtEachStep(t *testing.T) {
	atEachStep(t, func(t *testing.T, r *rig, arm func(), takesEffect bool) {
		tr := trailtest.Create(t, r.opts)
		trailtest.Append(t, tr, mentioning("before", "ana@example.com"))
		last := tr.Head()
		trailtest.Must(t, tr.Close(t.Context()))
		r.keys.Private, r.opts.Floor = "", last.Signed
		succeed := func() error {
			tr, err := trail.OpenToSucceed(t.Context(), r.stored())
			trailtest.Must(t, err)
			return errors.Join(tr.Succeed(t.Context(), trail.Gap{Causes: []string{trail.CauseLostKey}}, "lost", nil), tr.Close(t.Context()))
		}
		if arm(); succeed() == nil {
			t.Fatal("the failure was not reported")
		}
		if !takesEffect {
			if _, err := trail.Open(t.Context(), r.stored()); !errors.Is(err, trail.ErrWrongKey) {
				t.Fatalf("a start gives %v", err)
			}
			trailtest.Must(t, succeed())
		}
		tr = trailtest.Open(t, r.stored())
		trailtest.Append(t, tr, mentioning("after", "ana@example.com"))
		if wantFollowed(t, tr, r.keys.Public, 1); tr.Head().Origin == last.Origin || pseudonymOf(t, tr, "ana@example.com") == "" {
			t.Errorf("the origin is %s", tr.Head().Origin)
		}
	})
}

func TestAPredecessorSignsNothingMore(t *testing.T) {
	r := newRig(t)
	trailtest.Must(t, trailtest.Create(t, r.opts).Close(t.Context()))
	tr, err := trail.OpenToSucceed(t.Context(), r.stored())
	trailtest.Must(t, err)
	if _, err := trailtest.Send(tr, event("sneaked", "")); err == nil {
		t.Error("the predecessor took an event")
	}
	trailtest.Must(t, errors.Join(tr.Succeed(t.Context(), trail.Gap{}, "lost", nil), tr.Close(t.Context())))
	r.opts.KeyStore = nil
	if _, err := trail.Open(t.Context(), r.opts); !errors.Is(err, trail.ErrWrongKey) {
		t.Errorf("a start with the predecessor's keys gives %v", err)
	}
}

func TestTheCheckpointOfARotationIsSignedByBothKeys(t *testing.T) {
	r := newRig(t)
	tr := trailtest.Create(t, r.opts)
	next, answer, err := tr.RotateSigningKey(t.Context(), trilha.Actor{})
	trailtest.Must(t, err)
	trailtest.Append(t, tr, event("after", ""))
	for public, signsOn := range map[string]bool{r.opts.Keys.Public: false, next: true} {
		key, _ := proof.ParseKey(public)
		if c, err := proof.OpenCheckpoint([]byte(answer.Checkpoint), key); err != nil || c.Size != answer.Receipts[0].Index+1 {
			t.Errorf("%s: got %+v, %v", public, c, err)
		}
		if _, err := proof.OpenCheckpoint(tr.Head().Signed, key); (err == nil) != signsOn {
			t.Errorf("%s: the next checkpoint gives %v", public, err)
		}
	}
}

// Whoever can write to the store, but has no key, appends a change to a key of their own.
func TestAForgedChangeOfKeyIsNeverExtended(t *testing.T) {
	for _, action := range []string{proof.ActionKeyRotated, proof.ActionContinued} {
		r := newRig(t)
		tr := trailtest.Create(t, r.opts)
		head := tr.Head()
		trailtest.Must(t, tr.Close(t.Context()))

		origin := head.Origin
		if action == proof.ActionContinued {
			origin += "0"
		}
		private, public, _ := note.GenerateKey(strings.NewReader(strings.Repeat("forger", 6)), origin)
		forger, _ := note.NewSigner(private)
		handover, _ := keychain.Handover{Size: 1, Root: head.Root, Previous: r.keys.Public, Next: public, Published: 1}.Sign(forger)
		record := fmt.Appendf(nil, `{"action":%q,"metadata":{"handover":%q}}`, action, handover)
		seal := proof.Seal{Index: 1, PrevHash: head.Root, RecordHash: proof.RecordHash(record), RecordedAt: tr.Now(), RetainUntil: proof.Forever}.Append(nil)
		var tree proof.Tree
		tree.Append(head.Root)
		tree.Append(proof.EntryHash(seal))
		signed, _ := proof.Checkpoint{Origin: origin, Size: 2, Root: tree.Root()}.Sign(forger)
		trailtest.Must(t, r.opts.Storage.Log.Commit(t.Context(), []trail.Entry{{Index: 1, Seal: seal, Record: record}}, signed))

		want := map[string]error{proof.ActionKeyRotated: trail.ErrAltered, proof.ActionContinued: trail.ErrWrongKey}[action]
		for name, open := range map[string]func() (*trail.Trail, error){
			"a start":     func() (*trail.Trail, error) { return trail.Open(t.Context(), r.opts) },
			"a successor": func() (*trail.Trail, error) { return trail.OpenToSucceed(t.Context(), r.opts) },
		} {
			if _, err := open(); !errors.Is(err, want) {
				t.Errorf("%s after a forged %s gives %v", name, action, err)
			}
		}
	}
}
