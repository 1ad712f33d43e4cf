package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/trail"
)

const actionBackedUp = "trilha.backed_up"

// Backup records in every trail that it is being copied, and then writes them all to w.
func (ts *trails) Backup(ctx context.Context, by *access.Session, w io.Writer) error {
	if err := by.Require(ctx, access.BackUp); err != nil {
		return err
	}
	if err := ts.openNew(ctx); err != nil {
		return err
	}
	all := ts.trailsOnly()
	if slices.ContainsFunc(all, (*trail.Trail).IsRotating) {
		return trail.ErrRotating
	}
	for _, t := range all {
		// A server that crashed may have left a removal half done.
		err := t.Purge(ctx)
		if err == nil && t.Name() == by.TrailName() {
			_, err = by.Record(ctx, trail.Act{Action: actionBackedUp})
		} else if err == nil {
			// As its actor, the name would pass for one of that trail's tokens.
			_, err = t.Record(ctx, trail.Act{Action: actionBackedUp, Metadata: map[string]string{"by": by.Token().Name, "of_trail": by.TrailName()}})
		}
		if err != nil {
			return err
		}
	}
	return backup.Write(ctx, w, all)
}

func (ts *trails) trailsOnly() (all []*trail.Trail) {
	for _, gate := range ts.all() {
		all = append(all, gate.Trail)
	}
	return all
}

// BackupStopped is Backup for a folder that no server is using. It changes nothing there.
func BackupStopped(ctx context.Context, cfg config.Config, w io.Writer) (err error) {
	ts, err := openStopped(cfg, access.MainTrail, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ts.Close()) }()
	names, err := ts.store.Trails(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		if ts.gate(names[i]) == nil {
			err = ts.open(ctx, names[i], true)
		}
	}
	if err != nil {
		return err
	}
	return backup.Write(ctx, w, ts.trailsOnly())
}

// CopyKeys copies a data folder's secrets into an empty folder, laid out as they
// were, and returns the names of their trails.
func CopyKeys(from, to string) ([]string, error) {
	source, target := folder(from), folder(to)
	names, err := source.expectedTrails()
	if err != nil {
		return nil, err
	}
	// A public key is enough to restore a log.
	public, _ := fs.Glob(os.DirFS(from), keysDir+"/[^.]*/"+verifyKeyFile) // The pattern is well formed.
	for _, file := range public {
		if name := strings.Split(file, "/")[1]; !source.has(keysDir, name, creatingFile) {
			names = append(names, name)
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return nil, fmt.Errorf("%s has no keys: expected a data folder, or what trilha backup --keys wrote, with %s in it", from, keysDir)
	}
	paths := [][]string{{PublicKeyFile}, {OwnerTokenFile}}
	for _, name := range names {
		files, err := os.ReadDir(source.path(keysDir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := target.makeDir(keysDir, name); err != nil {
			return nil, err
		}
		for _, file := range files {
			// Those with a dot are being written.
			if !strings.HasPrefix(file.Name(), ".") && file.Name() != creatingFile && !file.IsDir() {
				paths = append(paths, []string{keysDir, name, file.Name()})
			}
		}
	}
	for _, path := range paths {
		data, err := os.ReadFile(source.path(path...))
		if err == nil {
			err = target.write(string(data), 0o600, path...)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, nil
}
