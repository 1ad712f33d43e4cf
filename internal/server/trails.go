package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/store/postgres"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// trails is an open data folder. It is an api.Backend.
type trails struct {
	cfg    config.Config
	log    *slog.Logger
	folder folder
	// store is one of the two that follow, and the other is nil.
	store    engine
	files    *embedded.Store
	database *postgres.Store
	// bucket is nil unless there is an archive.
	bucket *archive.Bucket
	// databaseWarnings are those that were last recorded.
	databaseWarnings []string

	anchors anchor.Checker

	// gates is replaced, never changed, so requests read it without a lock.
	gates atomic.Pointer[map[string]*access.Gate]
	// changing is held to create a trail or to note heads.
	changing sync.Mutex
	noted    map[string]int64
	// keep starts a trail's background work, once the server is serving.
	keep func(*access.Gate)
}

func (ts *trails) all() []*access.Gate {
	gates := *ts.gates.Load()
	return slices.SortedFunc(maps.Values(gates), func(a, b *access.Gate) int { return cmp.Compare(a.Trail.Name(), b.Trail.Name()) })
}

func (ts *trails) gate(name string) *access.Gate { return (*ts.gates.Load())[name] }

func (ts *trails) add(ctx context.Context, t *trail.Trail) error {
	gate, err := access.NewGate(ctx, t, access.Settings{
		Confidential: ts.cfg.ConfidentialActions(t.Name()), Zone: ts.cfg.TimeZone, Logger: ts.log,
		Checks: ts.cfg.ChecksOf(t.Name()), Actions: ts.cfg.ActionsOf(t.Name()), Anchors: ts.anchorsOf(t.Name()),
	})
	if err != nil {
		return t.Abandon(ctx, err)
	}
	gates := maps.Clone(*ts.gates.Load())
	gates[t.Name()] = gate
	ts.gates.Store(&gates)
	return nil
}

func (ts *trails) options(name string, keys trail.Keys) trail.Options {
	return trail.Options{
		Name: name, Storage: ts.store.Trail(name), Keys: keys, Logger: ts.log, Now: ts.cfg.Now, KeyStore: keyStore{ts.folder, name},
		SaveVaultKeys: func(keys []byte) error { return ts.folder.writeVaultKeys(name, keys) },
		LoadVaultKeys: func() ([]byte, error) {
			keys, err := ts.folder.readKeys(name, false)
			return keys.Vault, err
		},
	}
}

// create writes the keys, then the first records, then the note of their head.
// Until that note exists, a crash leaves nothing that a second try would harm.
func (ts *trails) create(ctx context.Context, name string) (ownerToken string, err error) {
	keys, err := ts.folder.makeKeys(name)
	if err != nil {
		return "", err
	}
	ownerToken, owner := access.MintOwner(name)
	if name == access.MainTrail {
		if err := ts.folder.write(ownerToken+"\n", 0o600, OwnerTokenFile); err != nil {
			return "", err
		}
	}
	t, err := trail.Create(ctx, ts.options(name, keys), owner)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(ts.add(ctx, t), ts.noteHead(t)); err != nil {
		return "", err
	}
	return ownerToken, os.Remove(ts.folder.path(keysDir, name, creatingFile))
}

// noteHead keeps a copy of the head beside the keys, which a later start will
// not go behind.
func (ts *trails) noteHead(t *trail.Trail) error {
	head := t.Head()
	if t.IsShared() {
		// Another server's note may be later, and is then a promise that the log must keep.
		signed, err := ts.folder.readHead(t.Name())
		if err != nil || bytes.Equal(signed, head.Signed) {
			return err
		}
		if noted, err := proof.ParseCheckpoint(signed); err == nil && noted.Origin == head.Origin && noted.Size >= head.Size {
			return t.Expect(context.Background(), signed)
		}
	} else if t.ReadOnly() || ts.noted[t.Name()] == head.Size {
		return nil
	}
	if err := ts.folder.write(string(head.Signed), 0o600, keysDir, t.Name(), headFile); err != nil {
		return err
	}
	ts.noted[t.Name()] = head.Size
	return nil
}

// each does work for every trail, and then notes its head.
func (ts *trails) each(work func(*trail.Trail) error) error {
	ts.changing.Lock()
	defer ts.changing.Unlock()
	var errs []error
	for _, gate := range ts.all() {
		if err := errors.Join(work(gate.Trail), ts.noteHead(gate.Trail)); err != nil {
			errs = append(errs, fmt.Errorf("trail %s: %w", gate.Trail.Name(), err))
		}
	}
	return errors.Join(errs...)
}

func (ts *trails) Close() error {
	return errors.Join(ts.each(func(t *trail.Trail) error { return t.Close(context.Background()) }), ts.store.Close())
}

func (ts *trails) Authenticate(ctx context.Context, secret, route string) (*access.Session, error) {
	if secret == "" {
		return nil, refusal.New(refusal.Unauthenticated, "the request has no token; send it in the header Authorization: Bearer TOKEN")
	}
	gate, err := ts.findGate(ctx, access.TrailOf(secret))
	if gate == nil {
		return nil, cmp.Or[error](err, access.ErrUnknownToken)
	}
	return gate.Authenticate(ctx, secret, route)
}

const actionTrailCreated = "trilha.trail_created"

var trailName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

func (ts *trails) CreateTrail(ctx context.Context, by *access.Session, name string) (api.NewTrail, error) {
	if err := by.Require(ctx, access.ManageTrails); err != nil {
		return api.NewTrail{}, err
	}
	if !trailName.MatchString(name) || access.IsPersonal(name) {
		return api.NewTrail{}, refusal.New(refusal.Invalid, "name must be 1 to 63 lower-case letters, digits and hyphens, and no personal identifier").At("/name")
	}
	ts.changing.Lock()
	defer ts.changing.Unlock()
	var ownerToken string
	err := ts.creatingAlone(context.WithoutCancel(ctx), func(ctx context.Context) error {
		// The store is asked, since a trail may have failed to open, or be another server's news.
		if names, err := ts.store.Trails(ctx); err != nil || slices.Contains(names, name) {
			return cmp.Or[error](err, refusal.New(refusal.Conflict, "there is already a trail named %s; choose another name", name).At("/name"))
		}
		// First, so that no trail exists without a record of who asked for it.
		_, err := by.Record(ctx, trail.Act{Action: actionTrailCreated, Subject: trilha.Ref{Type: "trail", ID: name}})
		if err == nil {
			ownerToken, err = ts.create(ctx, name)
		}
		return err
	})
	if err != nil {
		return api.NewTrail{}, err
	}
	ts.keep(ts.gate(name))
	return api.NewTrail{TrailInfo: describeTrail(ts.gate(name).Trail), OwnerToken: ownerToken}, nil
}

func (ts *trails) ListTrails(ctx context.Context, by *access.Session) (list api.TrailList, err error) {
	if err := by.Require(ctx, access.ManageTrails); err != nil {
		return list, err
	}
	if err := ts.openNew(ctx); err != nil {
		return list, err
	}
	for _, gate := range ts.all() {
		list.Trails = append(list.Trails, describeTrail(gate.Trail))
	}
	_, err = by.Record(ctx, trail.Act{Action: "trilha.trails_listed"})
	return list, err
}

func describeTrail(t *trail.Trail) api.TrailInfo {
	return api.TrailInfo{Name: t.Name(), Origin: t.Head().Origin, PublicKey: t.PublicKey()}
}
