package cli

import (
	"context"
	"net/http"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
)

type showCmd struct {
	ID string `arg:"" help:"The event_id."`
}

func (showCmd) Help() string {
	return `Examples:

  trilha show pix-88123
  trilha show pix-88123 --json`
}

func (cmd showCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/events/" + segment(cmd.ID)}, func(entry trilha.Entry) error {
		record, seal, err := parseEntry(entry)
		if err != nil {
			return err
		}
		a.printEvent(record, a.zone)
		a.printf("\nIn the trail\n")
		a.printf("  Index:         %d\n", entry.Index)
		a.printf("  Recorded at:   %s\n", formatTimeText(seal.TextAt("recorded_at"), a.zone))
		a.printf("  Retain until:  %s\n", formatTimeText(seal.TextAt("retain_until"), a.zone))
		a.printf("  Hash:          %s\n", entry.Hash)
		if masked := len(record.ItemsAt("vault")); masked > 0 {
			a.printf("\nMasked: %s. To see the originals:\n  trilha reveal --reason REASON %s\n", count(masked, "value"), positional(cmd.ID))
		}
		return nil
	})
}

// positional spells an argument that ends a command, even if it looks like a flag.
func positional(arg string) string {
	if len(arg) > 1 && arg[0] == '-' {
		return shellWords("--", arg)
	}
	return shellWords(arg)
}

type revealCmd struct {
	ID     string `arg:"" help:"The event_id."`
	Reason string `required:"" placeholder:"TEXT" help:"Why the personal data is needed. It is recorded with your name."`
}

func (revealCmd) Help() string {
	return `It needs the compliance role.

Examples:

  trilha reveal pix-88123 --reason 'Complaint 2026/0417'`
}

func (cmd revealCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodPost, path: "/v1/events/" + segment(cmd.ID) + "/reveal", body: api.RevealRequest{Reason: cmd.Reason}}
	return ask(ctx, a, r, func(revealed trilha.Revealed) error {
		event, err := parseAnswer(revealed.Event)
		if err != nil {
			return err
		}
		a.printEvent(event, a.zone)
		a.printf("\nRevealed: %s. Your name and reason are now in the trail.\n", count(len(revealed.Originals), "value"))
		if len(revealed.Erased) > 0 {
			a.printf("\nErased: %s. The originals are gone for good, so these stay masked above:\n", count(len(revealed.Erased), "value"))
		}
		if len(revealed.Lost) > 0 {
			a.printf("\nLost: %s. No backup held the originals when the trail was restored, so these stay masked above:\n", count(len(revealed.Lost), "value"))
		}
		for _, pointer := range append(revealed.Erased, revealed.Lost...) {
			a.printf("  %s\n", pointer)
		}
		return nil
	})
}
