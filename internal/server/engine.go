package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/store/postgres"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// An engine stores trails.
type engine interface {
	Trails(ctx context.Context) ([]string, error)
	Trail(name string) trail.Storage
	Close() error
}

func newTrails(cfg config.Config, log *slog.Logger) *trails {
	ts := &trails{cfg: cfg, log: log, folder: folder(cfg.Data), noted: map[string]int64{}}
	ts.gates.Store(&map[string]*access.Gate{})
	return ts
}

func (ts *trails) isShared() bool { return ts.cfg.Postgres != "" }

var (
	errEmbeddedLog = errors.New("the folder has a log of its own, which a server on PostgreSQL would leave behind")
	errVaultAlone  = errors.New("the vault's PostgreSQL URL is set, but not the log's")
)

// checkParts comes before the store is opened, which would create them empty.
func (ts *trails) checkParts() error {
	if err := cmp.Or(ts.folder.checkRestored(), ts.checkMigration()); err != nil {
		return err
	}
	switch {
	case ts.isShared() && ts.folder.hasLiveLog():
		return ts.explain("", errEmbeddedLog)
	case ts.isShared():
		return nil
	case !ts.folder.has(embedded.RecordsDir):
		return ts.explain("", trail.ErrEmpty)
	case !ts.folder.has(embedded.VaultDir):
		return ts.explain("", vault.ErrMissing)
	}
	return nil
}

func (f folder) hasLiveLog() bool { return f.has(embedded.RecordsDir) }

func (ts *trails) makeFolders() error {
	dirs := []string{".", keysDir}
	if !ts.isShared() {
		dirs = append(dirs, "log", embedded.VaultDir)
	}
	for _, dir := range dirs {
		if err := ts.folder.makeDir(dir); err != nil {
			return fmt.Errorf("%w; choose a data folder that this user can write to", err)
		}
	}
	return nil
}

func (ts *trails) openStore(ctx context.Context, readOnly bool) (err error) {
	if ts.bucket, err = ts.cfg.Archive.Open(); err != nil {
		return err
	}
	switch {
	case ts.isShared():
		ts.database, err = postgres.Open(ctx, postgres.Options{URL: ts.cfg.Postgres, VaultURL: ts.cfg.PostgresVault, Logger: ts.log, ReadOnly: readOnly})
		ts.store = ts.database
	case ts.cfg.PostgresVault != "":
		err = errVaultAlone
	default:
		ts.files, err = embedded.Open(ts.cfg.Data, embedded.Options{Logger: ts.log, ReadOnly: readOnly})
		ts.store = ts.files
	}
	return ts.explain("", err)
}

// Ready returns why events cannot be recorded now, or nil.
func (ts *trails) Ready(ctx context.Context) error {
	if !ts.isShared() {
		return ts.store.Trail(access.MainTrail).CheckRoom()
	}
	if err := ts.database.Ready(ctx); err != nil {
		return err
	}
	return ts.gate(access.MainTrail).Trail.Refresh(ctx)
}

// Formats returns the version of each stored format that this program writes. It refuses later ones.
func Formats() map[string]int {
	log, vault := postgres.SchemaVersions()
	return map[string]int{
		"archive": archive.FormatVersion, "backup": backup.FormatVersion, "bundle": proof.FormatVersion,
		"data_folder": embedded.FormatVersion, "postgres_log": log, "postgres_vault": vault,
	}
}
