package trail

import (
	"context"

	"github.com/trilha-audit/trilha/internal/index"
)

// maxBacklog is how many index segments may wait in memory to be stored.
const maxBacklog = 4

func (t *Trail) flushSoon() {
	select {
	case t.flushes <- struct{}{}:
	default:
	}
}

func (t *Trail) keepFlushing(stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-t.flushes:
		}
		if err := t.flush(context.Background()); err != nil {
			t.opts.Logger.Error("the index stays in memory for now", "trail", t.Name(), "error", err)
		}
	}
}

// flush stores the index's full segments, unless another server has stored those records.
func (t *Trail) flush(ctx context.Context) error {
	if t.shared == nil {
		return t.index.Flush(ctx)
	}
	if isBehind, err := t.index.Adopt(ctx); err != nil || isBehind || t.index.Backlog() == 0 {
		return err
	}
	return t.amongServers(ctx, indexLock, true, func(held context.Context) error {
		if isBehind, err := t.index.Adopt(held); err != nil || isBehind {
			return err
		}
		return t.index.Flush(held)
	})
}

func (t *Trail) rewriteIndex(ctx context.Context, changes []index.Change) error {
	return t.Exclusively(ctx, indexLock, func(held context.Context) error {
		if _, err := t.index.Adopt(held); err != nil {
			return err
		}
		return t.index.Rewrite(held, changes)
	})
}

// Settle stores the part of the index that is in memory, if that is worth it.
func (t *Trail) Settle(ctx context.Context) error {
	t.index.Settle()
	return t.flush(ctx)
}
