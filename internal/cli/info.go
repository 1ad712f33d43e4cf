package cli

import (
	"context"
	"maps"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/server"
)

type checkpointCmd struct {
	Archive string `placeholder:"URL" help:"Print the latest one in this locked bucket, and ask no server."`
	Key     string `placeholder:"FILE" help:"With --archive, the trail's public key."`
}

func (checkpointCmd) Help() string {
	return `Keep a checkpoint where the server's operator cannot change it. Given to verify later, it exposes a history that was cut short or rewritten since.

Examples:

  trilha checkpoint > 2026-01.checkpoint
  trilha checkpoint --archive https://s3.sa-east-1.amazonaws.com/acme-audit --key trail.pub
  trilha verify --checkpoint 2026-01.checkpoint`
}

func (cmd checkpointCmd) read(ctx context.Context, a *app) ([]byte, error) {
	if cmd.Archive+cmd.Key != "" {
		return cmd.readArchived(ctx, a)
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return c.read(ctx, request{method: http.MethodGet, path: "/v1/checkpoint"})
}

func (cmd checkpointCmd) Run(ctx context.Context, a *app) error {
	note, err := cmd.read(ctx, a)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]string{"checkpoint": string(note)})
	}
	_, err = a.text.Write(note)
	return err
}

type whoamiCmd struct{}

func (whoamiCmd) Help() string {
	return `Examples:

  trilha whoami
  TRILHA_TOKEN=$(cat auditor.token) trilha whoami --json`
}

func (whoamiCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/whoami"}, func(me api.Identity) error {
		a.printf("Name:   %s\nRoles:  %s\nTrail:  %s\n", me.Name, strings.Join(me.Roles, ", "), me.Trail)
		return nil
	})
}

type versionCmd struct{}

func (versionCmd) Help() string {
	return `Examples:

  trilha version --json`
}

func (versionCmd) Run(a *app) error {
	build := struct {
		Version string         `json:"version"`
		Go      string         `json:"go"`
		Formats map[string]int `json:"formats"`
	}{"(devel)", runtime.Version(), server.Formats()}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		build.Version = info.Main.Version
	}
	if a.json {
		return a.printJSON(build)
	}
	a.printf("trilha %s, built with %s\n", build.Version, build.Go)
	for _, name := range slices.Sorted(maps.Keys(build.Formats)) {
		a.printf("%s format: %d\n", strings.ReplaceAll(name, "_", " "), build.Formats[name])
	}
	return nil
}
