package access

import (
	"context"

	"github.com/trilha-audit/trilha/internal/anchor"
)

// The permissions for anchors, which name no action, event or person.
var (
	ReadAnchors    = Permission{"read the state of the anchors", []string{Engineer, Auditor, Compliance, Admin}, false}
	PublishAnchors = Permission{"send a checkpoint to the anchors", []string{Auditor, Compliance, Admin}, false}
)

// Anchors reads no event, and so is not recorded.
func (s *Session) Anchors(ctx context.Context) (anchor.Reach, error) {
	if err := s.Require(ctx, ReadAnchors); err != nil {
		return anchor.Reach{}, err
	}
	return s.gate.Anchors.Reach(ctx)
}

// PublishAnchors hands the latest checkpoint to every anchor, without waiting for its turn.
func (s *Session) PublishAnchors(ctx context.Context) (anchor.Reach, error) {
	return recorded(ctx, s, PublishAnchors, "trilha.anchoring_requested", func(ctx context.Context) (anchor.Reach, error) {
		return s.gate.Anchors.PublishNow(ctx)
	})
}
