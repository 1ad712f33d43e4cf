package access

import (
	"context"
	"io"

	"github.com/trilha-audit/trilha/internal/dossier"
)

// Dossier records the export of a story, and then writes it as a zip. If it is
// refused or fails, w gets nothing.
func (s *Session) Dossier(ctx context.Context, order StoryOrder, w io.Writer) error {
	archive, err := s.buildDossier(ctx, order)
	if err == nil {
		_, err = w.Write(archive)
	}
	return err
}

func (s *Session) buildDossier(ctx context.Context, order StoryOrder) ([]byte, error) {
	if err := s.allowStory(ctx, order, Export); err != nil {
		return nil, err
	}
	g := s.gate
	release, err := g.Trail.KeepSteady(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	t, err := s.tell(ctx, order, "trilha.exported", "dossier")
	if err != nil {
		return nil, err
	}
	receipts, err := t.recordTelling(ctx)
	if err != nil {
		return nil, err
	}
	return dossier.Dossier{
		Story: t.story, Trail: g.Trail, Checkpoint: []byte(receipts.Checkpoint), Anchors: g.Anchors, IsRevealed: order.Reveal, Originals: t.originals,
		MadeAt: g.Trail.Now().In(g.settings.Zone), MadeBy: s.token.Name, Reason: t.facts.Reason,
	}.Build(ctx)
}
