package cli

import (
	"context"
	"net/http"

	"github.com/trilha-audit/trilha/internal/api"
)

type trailCmd struct {
	Create trailCreateCmd `cmd:"" help:"Create a trail, with its own keys and owner token."`
	List   trailListCmd   `cmd:"" help:"List the server's trails and their public keys."`
}

func (trailCmd) Help() string {
	return `A trail is one independent history. A token belongs to one trail, and so chooses it.

Examples:

  trilha trail create cards
  trilha trail list`
}

type trailCreateCmd struct {
	Name string `arg:"" help:"Lower-case letters, digits and hyphens."`
}

func (trailCreateCmd) Help() string {
	return `Examples:

  trilha trail create cards
  trilha trail create cards --json | jq -r .owner_token > cards.token`
}

func (cmd trailCreateCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodPost, path: "/v1/trails", body: api.TrailRequest{Name: cmd.Name}}
	return ask(ctx, a, r, func(trail api.NewTrail) error {
		a.printf("Created the trail %s.\n  Public key:   %s\n  Owner token:  %s\n", trail.Name, trail.PublicKey, trail.OwnerToken)
		a.printf("Keep the token: it is shown only this once. To use the trail, put it in TRILHA_TOKEN.\n")
		return nil
	})
}

type trailListCmd struct{}

func (trailListCmd) Help() string {
	return `Examples:

  trilha trail list`
}

func (trailListCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/trails"}, func(list api.TrailList) error {
		var rows [][]string
		for _, trail := range list.Trails {
			rows = append(rows, []string{trail.Name, trail.PublicKey})
		}
		return a.printTable([]string{"NAME", "PUBLIC KEY"}, rows)
	})
}
