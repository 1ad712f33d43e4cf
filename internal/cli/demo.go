package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/demo"
	"github.com/trilha-audit/trilha/internal/server"
)

type demoCmd struct {
	Listen string `placeholder:"HOST:PORT" default:"127.0.0.1:0" help:"The address to serve on (default: a free port on this machine)."`
}

func (demoCmd) Help() string {
	return `It records four months of an invented fintech in a temporary folder, serves it, and prints a link to the console. Ctrl-C stops it and deletes the folder. It reads no configuration.

Examples:

  trilha demo
  trilha demo --listen 127.0.0.1:8000`
}

func (cmd demoCmd) Run(ctx context.Context, a *app) (err error) {
	if err := config.CheckListen(cmd.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	dir, err := os.MkdirTemp("", "trilha-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	log := slog.New(slog.NewTextHandler(a.notes, &slog.HandlerOptions{Level: slog.LevelError}))
	cfg, err := demo.Create(ctx, dir, log)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	cfg.Listen = cmd.Listen
	prefix, err := commandPrefix(a.program, cfg)
	if err != nil {
		return err
	}
	return server.Run(ctx, cfg, log, func(started server.Started) {
		if !a.json {
			a.printDemo(started, dir, prefix)
		} else if err := a.printJSON(startedJSON(started)); err != nil {
			log.Error("cannot print the server's address", "error", err)
		}
	})
}

func (a *app) printDemo(started server.Started, dir, trilha string) {
	a.printf(`Trilha is serving four months of an invented fintech. Open this link, which works once:

  %s

Three things to try:

  1. A customer disputes a Pix. Search for %s, open the payment of 23,000.00,
     and read its story. Reveal her request, then download the dossier.
  2. On the overview, ask who could approve more than 10,000 last month.
  3. Under Findings, see the payment that the bank made and no event records.
     The statement is %s

To sign in again, use the token in %s
The commands work too, in another terminal:

  %s story %s

Ctrl-C stops the demo and deletes its data.
`, started.SignInURL, demo.Customer, filepath.Join(dir, demo.StatementFile), started.TokenFile, trilha, demo.DisputedFlow)
}
