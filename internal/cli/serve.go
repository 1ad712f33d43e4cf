package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
)

type serveCmd struct {
	Data     string `placeholder:"DIR" help:"The data folder (default: ./trilha-data)."`
	Listen   string `placeholder:"HOST:PORT" help:"The address to serve on (default: 127.0.0.1:7420)."`
	Config   string `placeholder:"FILE" help:"A YAML configuration file (default: TRILHA_CONFIG, or none)."`
	Postgres string `placeholder:"URL" help:"Keep the trails in this PostgreSQL database, and only their keys in the folder (default: TRILHA_POSTGRES_URL)."`
}

func (serveCmd) Help() string {
	return `A first start creates the folder, the trail's keys and an owner token. Flags beat the environment, which beats the file. Ctrl-C or SIGTERM finishes the requests in progress and stops.

Examples:

  trilha serve
  trilha serve --data /var/lib/trilha --listen 127.0.0.1:8000
  trilha serve --config /etc/trilha/trilha.yaml
  trilha serve --postgres 'postgres://trilha@db.example.com/trilha?sslmode=verify-full'`
}

func (cmd serveCmd) Run(ctx context.Context, a *app) error {
	cfg, err := config.Load(cmd.Config, a.environ)
	if err != nil {
		return err
	}
	cfg.Data, cfg.Listen = cmp.Or(cmd.Data, cfg.Data), cmp.Or(cmd.Listen, cfg.Listen)
	cfg.Postgres = cmp.Or(cmd.Postgres, cfg.Postgres)
	if err := config.CheckListen(cfg.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	prefix, err := commandPrefix(a.program, cfg)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(a.notes, nil))
	if a.json {
		log = slog.New(slog.NewJSONHandler(a.notes, nil))
	}
	return server.Run(ctx, cfg, log, func(started server.Started) {
		if !a.json {
			a.printStarted(started, cfg, prefix)
		} else if err := a.printJSON(startedJSON(started)); err != nil {
			log.Error("cannot print the server's address", "error", err)
		}
	})
}

type startedJSON struct {
	URL       string `json:"url"`
	Created   bool   `json:"created"`
	TokenFile string `json:"token_file"`
	KeyFile   string `json:"key_file"`
	SignInURL string `json:"sign_in_url,omitzero"`
}

func (a *app) printStarted(started server.Started, cfg config.Config, trilha string) {
	a.printf("Trilha is serving %s at %s\n\n", cfg.Data, started.URL)
	if started.Created {
		a.printf("This is its first start, so it created:\n")
		a.printf("  %s\n      The owner token, with every role. Keep it secret.\n", started.TokenFile)
		a.printf("  %s\n      The public key. Give it to whoever will verify this trail.\n\n", started.KeyFile)
	}
	if started.SignInURL != "" {
		a.printf("Open the console with this link, which works once:\n  %s\n\n", started.SignInURL)
	}
	a.printf("Next, in another terminal in this folder:\n")
	if started.Created {
		a.printf("  echo '{\"action\":\"hello\",\"actor\":{\"id\":\"me\"}}' | %s record -\n", trilha)
	}
	a.printf("  %s search\n", trilha)
}

// commandPrefix starts a command that finds this server from a fresh shell.
func commandPrefix(program string, cfg config.Config) (prefix string, err error) {
	if cfg.Data == config.Default().Data {
		cfg.Data = ""
	}
	for _, setting := range [][2]string{{"TRILHA_DATA", cfg.Data}, {"TRILHA_TLS_CERT", cfg.TLSCert}, {"TRILHA_TLS_KEY", cfg.TLSKey}} {
		if setting[1] == "" {
			continue
		}
		path, err := filepath.Abs(setting[1])
		if err != nil {
			return "", err
		}
		prefix += setting[0] + "=" + shellWords(path) + " "
	}
	return prefix + shellWords(program), nil
}
