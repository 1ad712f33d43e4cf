package access

import (
	"context"
	"io"

	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// Reconcile is the permission to compare the trail with a statement.
var Reconcile = Permission{"reconcile", []string{Compliance}, false}

// Reconcile compares the trail with the statement in source, records the run,
// and opens and settles findings.
func (s *Session) Reconcile(ctx context.Context, req reconcile.Request, source io.Reader) (*reconcile.Result, error) {
	if err := s.Require(ctx, Reconcile); err != nil {
		return nil, err
	}
	return nil, refusal.New(refusal.Unavailable, "this build cannot reconcile yet")
}
