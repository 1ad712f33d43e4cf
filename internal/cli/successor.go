package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
	"github.com/trilha-audit/trilha/internal/trail"
)

type successorCmd struct {
	Data       string `placeholder:"DIR" help:"The stopped server's data folder (default: ./trilha-data)."`
	Config     string `placeholder:"FILE" help:"The server's configuration, so that its anchors are asked."`
	Trail      string `placeholder:"NAME" default:"main" help:"The trail (default: main)."`
	Reason     string `required:"" placeholder:"TEXT" help:"What happened. It is recorded for ever."`
	Checkpoint string `placeholder:"LATEST" help:"The latest checkpoint that anyone has kept, so that the gap is stated in full."`
	KeepTokens bool   `help:"Leave the tokens in force after lost records, although a revocation may be among those."`
	Yes        bool   `help:"Do it, which cannot be undone. Without it, only show what would happen."`
}

func (successorCmd) Help() string {
	return `The trail goes on under a new origin and key, with a record that states the gap. The records that are left stay searchable, erasable and exportable. Every verifier needs the new key, and is shown the gap. Look for a later copy first.

Examples:

  trilha successor --reason 'Disk failure; restored the backup of 12 January'
  trilha successor --reason 'Signing key lost, incident 88' --yes`
}

func (cmd successorCmd) Run(ctx context.Context, a *app) error {
	cfg, err := config.Load(cmd.Config, a.environ)
	if err != nil {
		return err
	}
	cfg.Data = cmp.Or(cmd.Data, cfg.Data)
	order := server.SuccessorOrder{Trail: cmd.Trail, Reason: cmd.Reason, KeepTokens: cmd.KeepTokens, Confirmed: cmd.Yes}
	if latest, err := readCheckpoint(cmd.Checkpoint); err != nil {
		return err
	} else if latest != nil {
		order.Checkpoint = []byte(*latest)
	}
	s, err := server.Succeed(ctx, cfg, order)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(s)
	}
	printGap(a, s)
	if !s.Confirmed {
		a.printf("\nNothing was changed. To end this origin, which cannot be undone, run the same command with --yes.\n")
		return nil
	}
	a.printf("\nThe successor starts at record %d. Its public key is:\n  %s\n", s.Kept, s.PublicKey)
	if s.OwnerToken != "" && cmd.Trail == access.MainTrail {
		a.printf("The new owner token is in %s.\n", filepath.Join(cfg.Data, server.OwnerTokenFile))
	} else if s.OwnerToken != "" {
		a.printf("The new owner token, shown only this once, is:\n  %s\n", s.OwnerToken)
	}
	a.printf("Back up the keys folder again, give the key to every verifier, witness and client that has the old one, and start the server.\n")
	return nil
}

func printGap(a *app, s server.Successor) {
	a.printf("%s ends with the %s that it still has.\n", s.Continues, count(int(s.Kept), "record"))
	if slices.Contains(s.Gap.Causes, trail.CauseLostKey) {
		a.printf("  - Its signing key is lost.\n")
	}
	if s.Lost > 0 {
		a.printf("  - At least %s lost, going by %s.\n", countLost(s.Lost), s.Gap.KnownBy)
	} else if s.Gap.KnownBy != "" {
		a.printf("  - Its records are not those that were published, going by %s.\n", s.Gap.KnownBy)
	}
	if s.Gap.KnownBy != "" {
		a.printf("  - Erasures, removals, holds and rules that were among the lost records must be made again.\n")
	}
	if s.RevokesTokens {
		a.printf("  - Every token is revoked, since a revocation may be lost too. --keep-tokens leaves them.\n")
	}
	if s.Unasked != "" {
		a.printf("  - An anchor that may know of more gave no answer: %s\n", s.Unasked)
	}
}
