package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/proof"
)

type keyCmd struct {
	Show   keyShowCmd   `cmd:"" help:"Print the trail's first and current public keys."`
	Rotate keyRotateCmd `cmd:"" help:"Hand the log over to a new signing key, and destroy the old one."`
}

func (keyCmd) Help() string {
	return `Whoever holds the first key, in trail.pub, can follow it to the current one.

Examples:

  trilha key show
  trilha key rotate`
}

type keyShowCmd struct{}

func (keyShowCmd) Help() string {
	return `Examples:

  trilha key show
  trilha key show --json | jq -r .signing_key > current.pub`
}

func (keyShowCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/keys"}, func(keys trilha.TrailKeys) error {
		a.printf("First key:    %s\nCurrent key:  %s\n", keys.PublicKey, keys.SigningKey)
		return nil
	})
}

type keyRotateCmd struct{}

func (keyRotateCmd) Help() string {
	return `It needs the admin role, and is recorded. Events go on being recorded meanwhile.

Examples:

  trilha key rotate
  trilha key rotate --json | jq -r .signing_key > current.pub`
}

func (keyRotateCmd) Run(ctx context.Context, a *app) error {
	done, err := fetch(ctx, a, awaitChange[access.KeyRotation], request{method: http.MethodPost, path: "/v1/keys/rotate"})
	if err != nil {
		return err
	}
	return printAnswer(a, done, func(done access.KeyRotation) error {
		a.printf("From record %d on, the trail is signed by:\n  %s\n", done.Index, done.SigningKey)
		a.printf("Back up the keys folder again, and give this key to each witness. Verifiers can keep trail.pub, unless the old key has leaked: then give it to them too.\n")
		return nil
	})
}

func describeKeyChange(change proof.KeyChange) (label, text string) {
	if change.Continues == "" {
		return "Key rotated", fmt.Sprintf("at record %d, to %s", change.Index, change.PublicKey)
	}
	text = fmt.Sprintf("from record %d, which says why; it continues %s", change.Index, change.Continues)
	// Zero is also what a log states that went another way than the one that was published.
	if change.Lost > 0 {
		text += fmt.Sprintf(", and states that at least %s lost", countLost(change.Lost))
	}
	return "Successor", text
}

func countLost(lost int64) string {
	if lost == 1 {
		return "1 record was"
	}
	return fmt.Sprintf("%d records were", lost)
}
