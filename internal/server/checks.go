package server

import (
	"context"

	"github.com/trilha-audit/trilha/internal/access"
)

// runChecks runs a trail's scheduled checks and sends its alerts, until ctx ends.
func (ts *trails) runChecks(ctx context.Context, gate *access.Gate) { gate.RunScheduled(ctx) }
