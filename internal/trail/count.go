package trail

import (
	"context"

	"github.com/trilha-audit/trilha/internal/index"
)

// Count returns how many records may fit q from each of edges up to the next.
func (t *Trail) Count(ctx context.Context, q index.Query, edges []int64) ([]int64, error) {
	return t.index.Count(ctx, q, edges)
}
