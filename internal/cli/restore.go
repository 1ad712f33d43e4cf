package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
)

type restoreCmd struct {
	File         string   `arg:"" optional:"" help:"A backup. Without one, the logs are rebuilt from the archive."`
	Keys         string   `required:"" placeholder:"DIR" help:"What trilha backup --keys wrote, or what is left of the old data folder."`
	Data         string   `placeholder:"DIR" help:"The new or empty data folder (default: ./trilha-data)."`
	Config       string   `placeholder:"FILE" help:"The server's configuration, which names its archive and witnesses (default: TRILHA_CONFIG, or none)."`
	Archive      string   `placeholder:"URL" help:"The archive (default: the configuration's)."`
	Postgres     string   `placeholder:"URL" help:"Put the trails in this empty database (default: the configuration's, or none)."`
	Checkpoint   []string `placeholder:"FILE" sep:"none" help:"The latest checkpoint that anyone has, such as a receipt's. A log behind it is not continued. May be repeated."`
	WithoutVault []string `placeholder:"TRAIL" help:"Give up every original of this trail, whose vault key is lost. May be repeated."`
}

func (restoreCmd) Help() string {
	return `It adds what the archive has beyond the backup, carries out again every erasure and removal in the log, and verifies the result. It replaces nothing and signs nothing, so it is safe to try: only serve a restored folder once the old server is gone for good.

The exit code is 1 if a trail was restored but may not be continued, since it is behind what was published or its signing key is lost, or if something was left out: a trail or a successor that is newer than the keys, or a tail that the archive should have had.

Examples:

  trilha restore 2026-01-12.backup --keys /mnt/safe/trilha-keys --data /var/lib/trilha --config /etc/trilha/trilha.yaml
  trilha restore --archive https://s3.sa-east-1.amazonaws.com/acme-audit --keys ./trilha-data --data ./rebuilt`
}

func (cmd restoreCmd) Run(ctx context.Context, a *app) error {
	cfg, err := config.Load(cmd.Config, a.environ)
	if err != nil {
		return err
	}
	cfg.Data, cfg.Postgres, cfg.Archive.URL = cmp.Or(cmd.Data, cfg.Data), cmp.Or(cmd.Postgres, cfg.Postgres), cmp.Or(cmd.Archive, cfg.Archive.URL)
	order := server.RestoreOrder{Keys: cmd.Keys, WithoutVault: cmd.WithoutVault}
	for _, path := range cmd.Checkpoint {
		signed, err := readCheckpoint(path)
		if err != nil {
			return err
		}
		order.Checkpoints = append(order.Checkpoints, *signed)
	}
	if cmd.File != "" {
		file, err := os.Open(cmd.File)
		if err == nil {
			defer func() { _ = file.Close() }()
			order.File, err = backup.Open(file)
		}
		if errors.Is(err, backup.ErrLaterFormat) {
			return fmt.Errorf("cannot restore from %s: %w", cmd.File, err)
		}
		if err != nil {
			return fmt.Errorf("cannot restore from %s: %w; check its path, or take another backup", cmd.File, withoutPath(err))
		}
	}
	var stop func()
	order.Progress, stop = a.steps()
	restored, err := server.Restore(ctx, cfg, order)
	if stop(); err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(map[string]any{"trails": restored})
	} else {
		a.printRestored(restored, cfg)
	}
	for _, t := range restored {
		if t.Refused != "" || len(t.LeftOut) > 0 {
			return exitCode(1)
		}
	}
	return err
}

func (a *app) printRestored(restored []server.RestoredTrail, cfg config.Config) {
	isServable := true
	for _, t := range restored {
		a.printf("Restored and verified %s: %s, %d from the backup and %d from the archive.\n", t.Name, count(t.Records, "record"), t.FromBackup, t.FromArchive)
		if t.VaultLost > 0 {
			a.printf("  No backup held the personal data of %s. The first start declares it lost.\n", count(t.VaultLost, "record"))
		}
		for _, hold := range t.HoldsToRenew {
			a.printf("  %s no longer knows whom it is on, so it covers every record. Place it again, and then lift it.\n", hold)
		}
		if t.NewVaultKey {
			a.printf("  Its vault has a new key, so back up the keys again.\n")
		}
		for _, what := range t.LeftOut {
			isServable = false
			a.printf("  NOT RESTORED: %s.\n", what)
		}
		if t.Refused != "" {
			isServable = false
			a.printf("  REFUSED: %s.\n  It can be verified and exported, but not served. Look for a later backup or copy of the keys.\n  Failing that, the way on is a successor that states the gap:\n", t.Refused)
			a.printf("    %s\n", shellWords(a.program, "successor", "--data", cfg.Data, "--trail", t.Name, "--reason", "WHY"))
		}
	}
	if !isServable {
		return
	}
	a.printf("\nNothing that was asked knows of a later record.\n")
	if cfg.Archive.URL == "" {
		a.printf("No archive was asked: any event or erasure after the backup is missing here.\n")
	}
	a.printf("If a client has a later receipt, restore again with its checkpoint as --checkpoint.\n")
	a.printf("Otherwise, once the old server is gone for good, start trilha serve on %s.\n", cfg.Data)
}
