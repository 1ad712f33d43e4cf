package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

func openStore(cfg config.Config, log *slog.Logger, readOnly bool) (*trails, error) {
	store, err := embedded.Open(cfg.Data, embedded.Options{Logger: log, ReadOnly: readOnly})
	if err != nil {
		return nil, explain(folder(cfg.Data), "", err)
	}
	ts := &trails{cfg: cfg, log: log, folder: folder(cfg.Data), store: store, noted: map[string]int64{}}
	ts.gates.Store(&map[string]*access.Gate{})
	return ts, nil
}

// openAll opens every trail of a folder, or creates the first in one that
// shows no sign of ever having had any.
func openAll(ctx context.Context, cfg config.Config, log *slog.Logger) (_ *trails, created bool, err error) {
	f := folder(cfg.Data)
	expected, err := f.expectedTrails()
	if err != nil {
		return nil, false, err
	}
	if len(expected) > 0 {
		if err := checkParts(f); err != nil {
			return nil, false, err
		}
	}
	for _, dir := range []string{".", keysDir, "log", embedded.VaultDir} {
		if err := f.makeDir(dir); err != nil {
			return nil, false, fmt.Errorf("%w; choose a data folder that this user can write to", err)
		}
	}
	ts, err := openStore(cfg, log, false)
	if err != nil {
		return nil, false, err
	}
	if created, err = ts.openOrCreate(ctx, expected); err != nil {
		return nil, false, errors.Join(err, ts.Close())
	}
	return ts, created, nil
}

// checkParts comes before the store is opened, which would create them empty.
func checkParts(f folder) error {
	if !f.has(embedded.RecordsDir) {
		return explain(f, "", trail.ErrEmpty)
	}
	if !f.has(embedded.VaultDir) {
		return explain(f, "", vault.ErrMissing)
	}
	return nil
}

func (ts *trails) openOrCreate(ctx context.Context, expected []string) (created bool, err error) {
	stored, err := ts.store.Trails(ctx)
	if err != nil {
		return false, explain(ts.folder, "", err)
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(stored, expected))))
	if created = len(names) == 0; created {
		if _, err := ts.create(ctx, access.MainTrail); err != nil {
			return false, explain(ts.folder, access.MainTrail, err)
		}
	} else if !slices.Contains(names, access.MainTrail) {
		return false, explain(ts.folder, access.MainTrail, trail.ErrEmpty)
	}
	for _, name := range names {
		if err := ts.open(ctx, name, false); err != nil {
			return false, err
		}
	}
	return created, ts.folder.write(ts.gate(access.MainTrail).Trail.PublicKey()+"\n", 0o644, PublicKeyFile)
}

func (ts *trails) open(ctx context.Context, name string, readOnly bool) error {
	keys, err := ts.folder.readKeys(name, readOnly)
	opts := ts.options(name, keys)
	if opts.ReadOnly = readOnly; err == nil {
		opts.Floor, err = ts.folder.readHead(name)
	}
	if err == nil && opts.Floor == nil && !readOnly && !ts.folder.has(keysDir, name, creatingFile) {
		err = errNoHead
	}
	var t *trail.Trail
	if err == nil {
		t, err = trail.Open(ctx, opts)
	}
	if err == nil {
		err = ts.add(ctx, t)
	}
	return explain(ts.folder, name, err)
}

// explain says what to do about a folder that does not open.
func explain(f folder, name string, err error) error {
	if err == nil {
		return nil
	}
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	advice := ""
	switch {
	case is(embedded.ErrInUse):
		advice = "stop that one first, or call it over its API"
	case is(errNoKeys, trail.ErrWrongKey, vault.ErrWrongKey):
		advice = "put the keys that this log was written with back in " + f.path(keysDir, name) + ". Trilha never starts afresh beside an existing log"
	case is(errNoHead):
		advice = "put " + f.path(keysDir, name, headFile) + " back, or save there the latest checkpoint that you have of this trail (a bundle has one: trilha export --data)"
	case is(syscall.ENOSPC):
		advice = "free some space on its disk, then start again"
	case is(trail.ErrEmpty, vault.ErrAhead):
		advice = "put " + f.path("log") + " back as it last was, or use another folder for a new trail"
	case is(vault.ErrMissing, vault.ErrBehind):
		advice = "put " + f.path(embedded.VaultDir) + " back as it last was"
	case is(trail.ErrOtherHistory):
		advice = "the log is behind, or differs from, the head that the server last noted; put the latest " + f.path("log") + " back"
	case is(index.ErrDamaged):
		advice = "delete " + f.path(embedded.IndexDir) + ", and the next start rebuilds it"
	case is(trail.ErrAltered, trail.ErrCorrupt, vault.ErrDamaged):
		advice = "keep the folder as evidence, and see trilha verify --data"
	}
	where := string(f)
	if name != "" {
		where += ", trail " + name
	}
	if advice == "" {
		return fmt.Errorf("cannot use %s: %w", where, err)
	}
	return fmt.Errorf("cannot use %s: %w; %s", where, err, advice)
}

// openStopped opens one trail of a folder that no server is using.
func openStopped(cfg config.Config, name string, readOnly bool) (*trails, error) {
	ctx, f := context.Background(), folder(cfg.Data)
	if !f.has("log") && !f.has(keysDir) {
		return nil, fmt.Errorf("%s is not a data folder: it has no log and no keys", cfg.Data)
	}
	if err := checkParts(f); err != nil {
		return nil, err
	}
	ts, err := openStore(cfg, slog.New(slog.DiscardHandler), readOnly)
	if err != nil {
		return nil, err
	}
	if names, listErr := ts.store.Trails(ctx); listErr == nil && len(names) > 0 && !slices.Contains(names, name) {
		err = fmt.Errorf("%s has no trail of that name; it has %s", cfg.Data, strings.Join(names, ", "))
	} else {
		err = ts.open(ctx, name, readOnly)
	}
	if err != nil {
		return nil, errors.Join(err, ts.Close())
	}
	return ts, nil
}

// OpenFolder serves the API from one trail of a stopped server's folder, to a
// caller with every role. It changes nothing, so the reads are not recorded.
func OpenFolder(cfg config.Config, name string) (http.Handler, io.Closer, error) {
	ts, err := openStopped(cfg, name, true)
	if err != nil {
		return nil, nil, err
	}
	return api.NewHandler(operator{ts, ts.gate(name)}, ts.log), ts, nil
}

type operator struct {
	*trails
	gate *access.Gate
}

func (o operator) Authenticate(context.Context, string, string) (*access.Session, error) {
	return o.gate.Operator(), nil
}

// RecoverToken creates a token in a stopped server's folder, for when every
// admin's is lost. Its record has the server as its actor.
func RecoverToken(cfg config.Config, name string, req api.TokenRequest) (api.NewToken, error) {
	ts, err := openStopped(cfg, name, false)
	if err != nil {
		return api.NewToken{}, err
	}
	token, err := api.CreateToken(context.Background(), ts.gate(name).Operator(), req)
	return token, errors.Join(err, ts.Close())
}
