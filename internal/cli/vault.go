package cli

import (
	"context"
	"net/http"

	"github.com/trilha-audit/trilha/internal/api"
)

type vaultCmd struct {
	Rotate vaultRotateCmd `cmd:"" help:"Encrypt the vault under a new key."`
}

type vaultRotateCmd struct{}

func (vaultRotateCmd) Help() string {
	return `It returns once nothing in the data folder opens with the old key. It needs the admin role, and is recorded.

Examples:

  trilha vault rotate`
}

func (vaultRotateCmd) Run(ctx context.Context, a *app) error {
	done, err := fetch(ctx, a, awaitChange[api.Done], request{method: http.MethodPost, path: "/v1/vault/rotate"})
	if err != nil {
		return err
	}
	return printAnswer(a, done, func(done api.Done) error {
		a.printf("The vault has a new key since %s. Back up the keys folder again: earlier copies no longer open it.\n", formatTime(done.At, a.zone))
		return nil
	})
}
