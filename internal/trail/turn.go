package trail

import (
	"context"
	"errors"

	"github.com/trilha-audit/trilha/internal/vault"
)

// maxCatchUp is how many of the others' records a server may read while they wait for it.
const maxCatchUp = 20_000

// inTurn calls use while nothing else is appended, by this server or another.
// The trail is then up to date, and the vault is in line with the log.
func (t *Trail) inTurn(ctx context.Context, use func(turn context.Context) error) error {
	t.turning.Lock()
	defer t.turning.Unlock()
	for isDone := false; !isDone; {
		var forgotten int64
		err := t.takeTurn(ctx, func(turn context.Context, mayHaveOrphans bool) (err error) {
			if err := t.checkMovedVault(turn); err != nil {
				return err
			}
			forgotten = t.forgotten
			// What changes the vault has a turn to itself, so that it is known to be stored.
			var changed bool
			if mayHaveOrphans {
				changed, err = t.vault.Sweep(turn, t.Head().Size)
			}
			if err == nil && !changed {
				forgotten, changed, err = t.forget(turn)
			}
			if err != nil || changed {
				return err
			}
			if err := t.updatePolicy(turn); err != nil {
				return err
			}
			isDone = true
			return use(turn)
		})
		if t.shared != nil && (errors.Is(err, vault.ErrAhead) || errors.Is(err, vault.ErrBehind)) {
			return t.halt(err)
		}
		if err != nil {
			return err
		}
		t.forgotten = forgotten
	}
	return nil
}

func (t *Trail) takeTurn(ctx context.Context, use func(turn context.Context, mayHaveOrphans bool) error) error {
	if t.shared == nil {
		if t.inDoubt {
			if err := t.recover(ctx, t.Head().Signed); err != nil {
				return err
			}
		}
		return use(ctx, false)
	}
	for {
		known, isFarBehind := t.Head(), false
		err := t.shared.Turn(ctx, func(turn context.Context, marks Marks) error {
			if isFarBehind = marks.Size-t.Head().Size > maxCatchUp; isFarBehind {
				return nil
			}
			if err := t.follow(turn, known, marks); err != nil {
				return err
			}
			return use(turn, marks.MayHaveOrphans)
		})
		if err != nil || !isFarBehind {
			return err
		}
		if err := t.Refresh(ctx); err != nil {
			return err
		}
	}
}

// forget cuts off the pseudonyms that have been announced to go. It comes before
// any other commit, so no later event uses one, even if the announcer has died.
func (t *Trail) forget(turn context.Context) (forgotten int64, changed bool, err error) {
	forgotten, err = t.eachAnnounced(turn, t.forgotten, func(r *Stored, d *Destruction) error {
		wrote, err := t.vault.Forget(turn, r.Entry.Index, d.Pseudonyms)
		changed = changed || wrote
		return err
	})
	return forgotten, changed, err
}
