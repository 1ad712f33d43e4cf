package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/store/transfer"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

const (
	// MigratedDir is where a migration puts the embedded log and vault, out of any server's reach.
	MigratedDir = "migrated"
	// unfinishedFile is in the data folder until the copy has been verified.
	unfinishedFile = "migration.unfinished"
)

// A MigratedTrail is in PostgreSQL, and has been verified there.
type MigratedTrail struct {
	Name       string `json:"name"`
	Records    int64  `json:"records"`
	Checkpoint string `json:"checkpoint"`
}

// MigrationProgress is told how many of a trail's records a step has covered.
type MigrationProgress func(step, trail string, done, total int64)

// checkMigration keeps a server off a folder whose trails have moved, or are moving.
func (ts *trails) checkMigration() error {
	switch f := ts.folder; {
	case f.has(unfinishedFile):
		return fmt.Errorf("cannot use %s: its move to PostgreSQL is unfinished; run trilha migrate again", f)
	case f.has(MigratedDir) && !ts.isShared():
		return fmt.Errorf("cannot use %s alone: its trails have moved to PostgreSQL; give that database's URL as --postgres or TRILHA_POSTGRES_URL", f)
	case f.has(MigratedDir, embedded.VaultDir):
		ts.log.Warn("erasure does not reach the vault that the migration left behind; delete its folder", "folder", f.path(MigratedDir))
	}
	return nil
}

// Migrate moves every trail of a stopped server's folder to cfg's PostgreSQL.
// After an interruption, calling it again goes on from where it stopped.
func Migrate(ctx context.Context, cfg config.Config, progress MigrationProgress) (moved []MigratedTrail, err error) {
	target := newTrails(cfg, slog.New(slog.DiscardHandler))
	f := target.folder
	if !f.has(unfinishedFile) && !f.has(embedded.RecordsDir) {
		if f.has(MigratedDir) {
			return nil, fmt.Errorf("the trails of %s have already moved to PostgreSQL; start trilha serve with --postgres", f)
		}
		return nil, fmt.Errorf("%s has no embedded log to move; name the server's data folder with --data", f)
	}
	if err := target.openStore(ctx, false); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if !f.has(unfinishedFile) {
		if err := closeSource(ctx, cfg, target, progress); err != nil {
			return nil, err
		}
	}
	if moved, err = copyAll(ctx, target, progress); err != nil {
		return nil, fmt.Errorf("%w. Nothing is lost, but no server can use %s until trilha migrate has run to its end", err, f)
	}
	return moved, errors.Join(os.Remove(f.path(unfinishedFile)), syncDir(f.path()))
}

// closeSource makes every check that can refuse a migration, and then ends the embedded log.
func closeSource(ctx context.Context, cfg config.Config, target *trails, progress MigrationProgress) (err error) {
	cfg.Postgres, cfg.PostgresVault = "", ""
	source, _, err := openAll(ctx, cfg, target.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	for _, gate := range source.all() {
		t := gate.Trail
		if err := transfer.CheckEmpty(ctx, target.store.Trail(t.Name())); err != nil {
			return fmt.Errorf("trail %s in PostgreSQL: %w; nothing was moved. Migrate to an empty database", t.Name(), err)
		}
		if err := mustBeIntact(ctx, t, "Verifying", progress); err != nil {
			return fmt.Errorf("%w; nothing was moved", err)
		}
	}
	if err := source.each(func(t *trail.Trail) error { return recordOwnAct(t, "trilha.migrated", nil) }); err != nil {
		return err
	}
	return source.folder.write("Run trilha migrate again.\n", 0o644, unfinishedFile)
}

func mustBeIntact(ctx context.Context, t *trail.Trail, step string, progress MigrationProgress) error {
	report, err := t.Verify(ctx, proof.Options{Progress: func(done, total int64) { progress(step, t.Name(), done, total) }})
	if err == nil && report.Verdict != proof.Intact {
		err = fmt.Errorf("trail %s is %s: %s See trilha verify --data", t.Name(), report.Verdict, report.Detail)
	}
	return err
}

// setAside moves the embedded databases to where no release of Trilha looks for them.
func (f folder) setAside() error {
	if err := f.makeDir(MigratedDir); err != nil {
		return err
	}
	for _, part := range []string{"log", embedded.VaultDir} {
		if f.has(part) {
			if err := os.Rename(f.path(part), f.path(MigratedDir, part)); err != nil {
				return err
			}
		}
	}
	return errors.Join(syncDir(f.path(MigratedDir)), syncDir(f.path()))
}

func copyAll(ctx context.Context, target *trails, progress MigrationProgress) (moved []MigratedTrail, err error) {
	if err := target.folder.setAside(); err != nil {
		return nil, err
	}
	source, err := embedded.Open(target.folder.path(MigratedDir), embedded.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	names, err := source.Trails(ctx)
	if err != nil || len(names) == 0 {
		return nil, cmp.Or(err, trail.ErrEmpty)
	}
	for _, name := range names {
		checkpoint, err := transfer.Copy(ctx, target.store.Trail(name), source.Trail(name), func(done, total int64) { progress("Copying", name, done, total) })
		if err != nil {
			return nil, fmt.Errorf("copy trail %s: %w", name, err)
		}
		progress("Indexing", name, 0, 0)
		if err := target.open(ctx, name, false); err != nil {
			return nil, err
		}
		t := target.gate(name).Trail
		if err := mustBeIntact(ctx, t, "Verifying the copy of", progress); err != nil {
			return nil, err
		}
		if !bytes.Equal(t.Head().Signed, checkpoint) {
			return nil, fmt.Errorf("trail %s in PostgreSQL does not end where the embedded one does", name)
		}
		moved = append(moved, MigratedTrail{Name: name, Records: t.Head().Size, Checkpoint: string(checkpoint)})
	}
	return moved, nil
}
