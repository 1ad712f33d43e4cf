package embedded_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// A destruction is one that a crash may interrupt. Each is about the events of
// p1@example.com, whose vault entries it must take off the disk.
type destruction struct {
	// begun is the action of the record after which it must finish by itself.
	begun, finished string
	do              func(context.Context, *trail.Trail, *retention.Keeper, string) error
	check           func(*testing.T, *trail.Trail)
}

const events = 24

var theirEvents = []string{"e1", "e9", "e17"}

func countOriginals(t *testing.T, tr *trail.Trail, id string) int {
	r, err := tr.Find(t.Context(), id)
	trailtest.Must(t, err)
	if r == nil {
		return -1
	}
	originals, _, err := tr.Originals(t.Context(), r)
	trailtest.Must(t, err)
	return len(originals)
}

// wantLeft takes -1 originals for a removed record.
func wantLeft(originals int, hasPseudonym bool) func(*testing.T, *trail.Trail) {
	return func(t *testing.T, tr *trail.Trail) {
		for i := range events {
			id, want := fmt.Sprint("e", i), 2
			if slices.Contains(theirEvents, id) {
				want = originals
			}
			if got := countOriginals(t, tr, id); got != want {
				t.Errorf("%s has %d originals, want %d", id, got, want)
			}
		}
		if got := tr.Pseudonyms(t.Context()).Find(mask.Identifier{Kind: mask.Email, Value: "p1@example.com"}); (got != "") != hasPseudonym {
			t.Errorf("the pseudonym is %q", got)
		}
	}
}

var destructions = map[string]destruction{
	"erasure": {"trilha.erasure_requested", "trilha.erasure_completed", func(ctx context.Context, _ *trail.Trail, k *retention.Keeper, _ string) error {
		_, err := k.Erase(ctx, trilha.Actor{ID: "officer"}, retention.ErasureOrder{Identifiers: []string{"p1@example.com"}, Confirmed: true})
		return err
	}, wantLeft(0, false)},
	"removal": {trail.ActionRemoved, trail.ActionRemoved, func(ctx context.Context, _ *trail.Trail, k *retention.Keeper, proposal string) error {
		_, err := k.ApproveRemoval(ctx, trilha.Actor{ID: "second"}, proposal)
		return err
	}, wantLeft(-1, false)},
	"rotation": {"", "trilha.vault_key_rotated", func(ctx context.Context, tr *trail.Trail, _ *retention.Keeper, _ string) error {
		return tr.RotateVaultKey(ctx, trilha.Actor{ID: "admin"})
	}, wantLeft(2, true)},
}

// A site is a stopped folder, with the keys that are kept beside it.
type site struct {
	opts     trail.Options
	proposal string
	// sealed are the vault entries of theirEvents, as they are on the disk.
	sealed [][]byte
}

func newSite(t *testing.T) (*vfs.MemFS, site) {
	fs, opts := newFolder(t)
	s := site{opts: opts}
	store, tr, k, err := s.open(fs, false)
	trailtest.Must(t, err)
	for i := range events {
		trailtest.Append(t, tr, fmt.Sprintf(`{"event_id":"e%d","action":"pay","actor":{"id":"p%d@example.com"},"input":"text"}`, i, i%8))
		if slices.Contains(theirEvents, fmt.Sprint("e", i)) {
			sealed, err := store.Trail("main").Vault.Get(t.Context(), binary.BigEndian.AppendUint64([]byte("e"), uint64(i+1)))
			trailtest.Must(t, err)
			s.sealed = append(s.sealed, sealed)
		}
	}
	proposal, err := k.ProposeRemoval(t.Context(), trilha.Actor{ID: "first"}, theirEvents, retention.Reason{Text: "order 3"})
	trailtest.Must(t, errors.Join(err, tr.Close(t.Context()), store.Close()))
	if s.proposal = proposal.ID; !s.hasSealed(t, fs, "data") {
		t.Fatal("the scan does not find what is there")
	}
	return fs, s
}

func (s *site) open(fs vfs.FS, readOnly bool) (store *embedded.Store, tr *trail.Trail, k *retention.Keeper, err error) {
	if store, err = embedded.Open("data", embedded.Options{FS: fs, ReadOnly: readOnly}); err != nil {
		return nil, nil, nil, err
	}
	opts := s.opts
	opts.Storage, opts.ReadOnly, opts.SaveVaultKeys = store.Trail("main"), readOnly, func(keys []byte) error {
		s.opts.Keys.Vault = keys
		return nil
	}
	if tr, err = trail.Open(context.Background(), opts); err == nil && !readOnly {
		k, err = retention.New(context.Background(), tr, retention.Options{})
	}
	return store, tr, k, err
}

func (s *site) hasSealed(t *testing.T, fs *vfs.MemFS, path string) bool {
	if names, err := fs.List(path); err == nil {
		return slices.ContainsFunc(names, func(name string) bool { return s.hasSealed(t, fs, fs.PathJoin(path, name)) })
	}
	file, err := fs.Open(path)
	if err != nil {
		return false // A compaction has just deleted it.
	}
	data, err := io.ReadAll(file)
	trailtest.Must(t, errors.Join(err, file.Close()))
	return slices.ContainsFunc(s.sealed, func(sealed []byte) bool { return bytes.Contains(data, sealed) })
}

func hasRecord(t *testing.T, tr *trail.Trail, action string) bool {
	found, err := tr.Having(t.Context(), []index.Term{record.Action.Term(action)})
	trailtest.Must(t, err)
	return len(found) > 0
}

func wantVerified(t *testing.T, tr *trail.Trail) {
	t.Helper()
	if report, err := tr.Verify(t.Context(), proof.Options{}); err != nil || report.Verdict != proof.Intact {
		t.Fatalf("%+v, %v", report, err)
	}
}

func (s *site) checkRecovery(t *testing.T, fs *vfs.MemFS, d destruction, wasAcknowledged bool) {
	if wasAcknowledged && s.hasSealed(t, fs, "data") {
		t.Error("it was acknowledged, and the old data is on the disk")
	}
	store, tr, _, err := s.open(fs, true)
	trailtest.Must(t, err)
	wantVerified(t, tr)
	trailtest.Must(t, store.Close())

	store, tr, k, err := s.open(fs, false)
	trailtest.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	defer func() {
		stop()
		<-stopped
		trailtest.Must(t, errors.Join(tr.Close(t.Context()), store.Close()))
	}()
	hasBegun := tr.IsRotating() || hasRecord(t, tr, d.begun) || hasRecord(t, tr, d.finished)
	go func() {
		defer close(stopped)
		k.Run(ctx)
	}()
	if !hasBegun {
		wantLeft(2, true)(t, tr)
		return
	}
	for start := time.Now(); !hasRecord(t, tr, d.finished) || tr.IsRotating() || s.hasSealed(t, fs, "data"); time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("it does not finish, or leaves the old data on the disk")
		}
	}
	d.check(t, tr)
	wantVerified(t, tr)
}

func TestACrashAtEveryWriteOfADestruction(t *testing.T) {
	folder, start := newSite(t)
	for name, d := range destructions {
		t.Run(name, func(t *testing.T) {
			strikeEveryWrite(t, folder, func(fs vfs.FS) (func(*testing.T, *vfs.MemFS), error) {
				s := start
				_, tr, k, err := s.open(fs, false)
				if err == nil {
					err = d.do(context.Background(), tr, k, s.proposal)
				}
				return func(t *testing.T, after *vfs.MemFS) { s.checkRecovery(t, after, d, err == nil) }, err
			})
		})
	}
}
