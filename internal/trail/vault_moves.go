package trail

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// vaultMoves counts the restarts and failovers of a vault that commits apart from
// the log. Each may have lost its last writes, so the vault is checked as at a start.
type vaultMoves struct {
	seen atomic.Int64
	// checked are those after which the vault had the last record's entry. It needs turning.
	checked int64
	// redone are those after which the announced destructions were carried out again.
	redone atomic.Int64
}

var errVaultMoved = refusal.New(refusal.Unavailable, "the vault's database has restarted or failed over, and is being checked; try again shortly")

// checkVaultInLine refuses while the vault may hold something that was erased.
func (t *Trail) checkVaultInLine() error {
	if t.vaultMoves.redone.Load() != t.vaultMoves.seen.Load() {
		return errVaultMoved
	}
	return nil
}

// checkMovedVault starts every turn, since one more entry would hide a gap before it.
func (t *Trail) checkMovedVault(turn context.Context) error {
	moves := t.vaultMoves.seen.Load()
	if moves == t.vaultMoves.checked {
		return nil
	}
	if err := t.checkVaultIsCurrent(turn); err != nil {
		return err
	}
	purged, err := t.vault.Purged(turn)
	if err == nil {
		t.forgotten, t.vaultMoves.checked = min(t.forgotten, purged), moves
	}
	return err
}

// rewindToMovedVault needs destroyingLock. It makes the destructions that the
// vault does not know of due again, and returns the moves which that covers.
func (t *Trail) rewindToMovedVault(ctx context.Context) (moves int64, err error) {
	if moves = t.vaultMoves.seen.Load(); moves == t.vaultMoves.redone.Load() {
		return moves, nil
	}
	return moves, t.inTurn(ctx, func(turn context.Context) error {
		purged, err := t.vault.Purged(turn)
		if err == nil {
			t.destroyed.Store(purged)
		}
		return err
	})
}

func (t *Trail) keepVaultInLine(stop <-chan struct{}) {
	for ticks := time.Tick(lookInterval); ; {
		select {
		case <-stop:
			return
		case <-ticks:
		}
		if t.checkVaultInLine() == nil || t.Err() != nil {
			continue
		}
		if err := t.Purge(context.Background()); err != nil {
			t.opts.Logger.Error("the vault could not be checked after its database restarted or failed over", "trail", t.Name(), "error", err)
		}
	}
}
