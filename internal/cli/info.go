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

type checkpointCmd struct{}

func (checkpointCmd) Help() string {
	return `Keep a checkpoint where the server's operator cannot change it. Given to verify later, it exposes a history that was cut short or rewritten since.

Examples:

  trilha checkpoint > 2026-01.checkpoint
  trilha verify --checkpoint 2026-01.checkpoint`
}

func (checkpointCmd) Run(ctx context.Context, a *app) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	note, err := c.read(ctx, request{method: http.MethodGet, path: "/v1/checkpoint"})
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
