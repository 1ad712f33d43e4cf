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

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/trail"
)

// openAll opens every trail, or creates the first where nothing shows a sign of
// ever having had any.
func openAll(ctx context.Context, cfg config.Config, log *slog.Logger) (_ *trails, created bool, err error) {
	ts := newTrails(cfg, log)
	expected, err := ts.folder.expectedTrails()
	if err != nil {
		return nil, false, err
	}
	if len(expected) > 0 || ts.isShared() {
		if err := ts.checkParts(); err != nil {
			return nil, false, err
		}
	}
	if err := ts.makeFolders(); err != nil {
		return nil, false, err
	}
	if err := ts.openStore(ctx, false); err != nil {
		return nil, false, err
	}
	if created, err = ts.openOrCreate(ctx); err != nil {
		return nil, false, errors.Join(err, ts.Close())
	}
	return ts, created, nil
}

func (ts *trails) openOrCreate(ctx context.Context) (created bool, err error) {
	var names []string
	err = ts.creatingAlone(ctx, func(ctx context.Context) error {
		expected, err := ts.folder.expectedTrails()
		if err != nil {
			return err
		}
		stored, err := ts.store.Trails(ctx)
		if err != nil {
			return ts.explain("", err)
		}
		names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(stored, expected))))
		if created = len(names) == 0; created {
			_, err = ts.create(ctx, access.MainTrail)
		} else if !slices.Contains(names, access.MainTrail) {
			err = trail.ErrEmpty
		}
		return ts.explain(access.MainTrail, err)
	})
	for i := 0; i < len(names) && err == nil; i++ {
		err = ts.open(ctx, names[i], false)
	}
	if err != nil {
		return false, err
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
	if err == nil && !readOnly {
		if err = ts.checkAnchors(ctx, t); err != nil {
			err = t.Abandon(ctx, err)
		}
	}
	if err == nil {
		err = ts.add(ctx, t)
	}
	return ts.explain(name, err)
}

// openStopped opens one trail of a folder that no server is using.
func openStopped(cfg config.Config, name string, readOnly bool) (*trails, error) {
	ctx, ts := context.Background(), newTrails(cfg, slog.New(slog.DiscardHandler))
	if err := ts.openStoppedStore(ctx, name, readOnly); err != nil {
		return nil, err
	}
	if err := ts.open(ctx, name, readOnly); err != nil {
		return nil, errors.Join(err, ts.Close())
	}
	return ts, nil
}

// openStoppedStore opens a store that has a trail of that name, and creates nothing.
func (ts *trails) openStoppedStore(ctx context.Context, name string, readOnly bool) error {
	if !ts.folder.has("log") && !ts.folder.has(keysDir) {
		return fmt.Errorf("%s is not a data folder: it has no log and no keys", ts.folder)
	}
	if err := ts.checkParts(); err != nil {
		return err
	}
	if err := ts.openStore(ctx, readOnly); err != nil {
		return err
	}
	if names, err := ts.store.Trails(ctx); err == nil && len(names) > 0 && !slices.Contains(names, name) {
		return errors.Join(fmt.Errorf("%s has no trail of that name; it has %s", ts.folder, strings.Join(names, ", ")), ts.Close())
	}
	return nil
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
