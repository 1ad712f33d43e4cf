package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/server"
)

type backupCmd struct {
	File string `arg:"" optional:"" help:"The new file for the logs and vaults."`
	Keys string `placeholder:"DIR" help:"Copy the keys, and nothing else, into this new folder. It runs on the server's machine."`
	Data string `placeholder:"DIR" help:"The data folder of a stopped server, or with --keys of any."`
}

func (backupCmd) Help() string {
	return `The server goes on recording meanwhile. The file appears only once it has been read back and verified, and never replaces another. It needs an admin of the trail main, and is recorded in every trail.

The file has the masked records and the encrypted vault, and no key. A restore needs both, so keep them apart: whoever has both can read every original.

Examples:

  trilha backup 2026-01-12.backup
  trilha backup --keys /mnt/safe/trilha-keys
  trilha backup last.backup --data ./trilha-data`
}

func (cmd backupCmd) Validate() error {
	switch {
	case (cmd.File == "") == (cmd.Keys == ""):
		return errors.New("give either a file for the backup, or --keys DIR; the two are made, and kept, apart")
	case cmd.File == "-":
		return errors.New("a backup is read back to be verified, so it does not go to standard output; name a file")
	}
	return nil
}

func (cmd backupCmd) Run(ctx context.Context, a *app) (err error) {
	target, err := stage(cmd.File+cmd.Keys, cmd.Keys != "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.discard()) }()
	if cmd.Keys != "" {
		return cmd.copyKeys(a, target)
	}
	staged, err := target.create(func(w io.Writer) error { return cmd.write(ctx, a, w) })
	if err != nil {
		return err
	}
	trails, err := checkBackup(a, staged)
	if err != nil {
		return fmt.Errorf("the backup was not kept, since it does not verify: %w; see trilha verify", err)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	if err := target.publish(staged); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"path": target.path, "trails": trails})
	}
	a.printf("Wrote and verified %s.\n", target.path)
	for _, t := range trails {
		if t.HasVault {
			a.printf("  %s: %s\n", t.Name, count(t.Records, "record"))
		} else {
			a.printf("  %s: %s, WITHOUT its vault, whose key is missing\n", t.Name, count(t.Records, "record"))
		}
	}
	a.printf("It has no keys. A restore needs the copy that \"trilha backup --keys DIR\" makes.\n")
	return nil
}

func (cmd backupCmd) write(ctx context.Context, a *app, w io.Writer) error {
	bar := a.progress("Backing up", "", false)
	defer bar.Stop()
	if cmd.Data != "" {
		cfg, err := a.config(cmd.Data)
		if err != nil {
			return err
		}
		return server.BackupStopped(ctx, cfg, w)
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	_, size, err := c.download(ctx, request{method: http.MethodPost, path: "/v1/backup"}, w, bar)
	if err != nil && size > 0 && ctx.Err() == nil {
		return fmt.Errorf("%w\nThe backup was not kept. If the server broke it off, its log says why", err)
	}
	return err
}

func checkBackup(a *app, path string) ([]backup.Trail, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	saved, err := backup.Open(file)
	if err != nil {
		return nil, err
	}
	steps, stop := a.steps()
	defer stop()
	for _, t := range saved.Trails {
		if err := saved.Check(t, func(done, total int64) { steps("Verifying", t.Name, done, total) }); err != nil {
			return nil, fmt.Errorf("trail %s: %w", t.Name, err)
		}
	}
	return saved.Trails, nil
}

func (cmd backupCmd) copyKeys(a *app, target *staging) error {
	cfg, err := a.config(cmd.Data)
	if err != nil {
		return err
	}
	staged := filepath.Join(target.dir, "copy")
	names, err := server.CopyKeys(cfg.Data, staged)
	if err == nil {
		err = target.publish(staged)
	}
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"path": target.path, "trails": names})
	}
	a.printf("Copied the keys of %s to %s.\n", strings.Join(names, ", "), target.path)
	a.printf("Keep them secret, and apart from the backups. Copy them again after creating a trail or rotating a key.\n")
	return nil
}
