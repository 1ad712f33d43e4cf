package trail

import (
	"context"
	"encoding/hex"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// RotateVaultKey seals the whole vault under a new key, while events go on being
// recorded. Both keys are saved first, so after a crash the vault opens, and
// FinishRotation does the rest.
func (t *Trail) RotateVaultKey(ctx context.Context, by trilha.Actor) error {
	return t.Exclusively(ctx, destroyingLock, func(held context.Context) error {
		keys, err := t.currentVaultKeys()
		if err == nil && len(keys) == vault.KeySize {
			err = t.startRotation(held, by, keys)
		}
		if err != nil {
			return err
		}
		return t.finishRotation(held)
	})
}

func (t *Trail) startRotation(ctx context.Context, by trilha.Actor, old []byte) error {
	next, err := t.vault.NextKey()
	if err != nil {
		return err
	}
	if _, err := t.Record(ctx, Act{Action: "trilha.vault_key_rotation_started", Actor: by}); err != nil {
		return err
	}
	return t.saveVaultKeys(slices.Concat(old, next))
}

// FinishRotation goes on with one that was interrupted, if there is one.
func (t *Trail) FinishRotation(ctx context.Context) error {
	if !t.IsRotating() {
		return nil
	}
	return t.UnlessBusy(ctx, destroyingLock, t.finishRotation)
}

// keyNotice is how long the other servers, which look every second, have to take
// in a new key before anything that they could be reading is sealed with it.
const keyNotice = 3 * time.Second

func (t *Trail) finishRotation(ctx context.Context) error {
	keys, err := t.currentVaultKeys()
	if err != nil || len(keys) == vault.KeySize {
		return err
	}
	next := keys[vault.KeySize:]
	if err := t.switchKey(ctx, next); err != nil {
		return err
	}
	if err := t.vault.Reseal(ctx, func(at int64) (proof.Hash, error) { return t.recordHash(ctx, at) }); err != nil {
		return err
	}
	if err := t.opts.Storage.Purge(ctx, true); err != nil {
		return err
	}
	// The id comes from the key, so that finishing twice is recorded once.
	id := proof.RecordHash(append([]byte("rotated"), next...))
	if _, err := t.Record(ctx, Act{ID: "trilha.vault_key_rotated:" + hex.EncodeToString(id[:8]), Action: "trilha.vault_key_rotated"}); err != nil {
		return err
	}
	return t.saveVaultKeys(next)
}

func (t *Trail) switchKey(ctx context.Context, next []byte) error {
	err := t.inTurn(ctx, func(turn context.Context) error {
		if err := t.vault.Switch(turn, next, t.Head().Size); err != nil || t.shared != nil {
			return err
		}
		return t.vault.Reload(turn, t.currentVaultKeys)
	})
	if err != nil || t.shared == nil {
		return err
	}
	// This server learns of the switch as the others do, once it is stored.
	time.Sleep(keyNotice)
	return t.Refresh(ctx)
}

// IsRotating reports whether a rotation was left unfinished.
func (t *Trail) IsRotating() bool {
	keys, _ := t.currentVaultKeys() // Without them, nothing could be done about it.
	return len(keys) > vault.KeySize
}

func (t *Trail) currentVaultKeys() ([]byte, error) {
	if t.shared != nil {
		return t.opts.LoadVaultKeys()
	}
	return *t.vaultKeys.Load(), nil
}

func (t *Trail) saveVaultKeys(keys []byte) error {
	err := t.opts.SaveVaultKeys(keys)
	if err == nil {
		t.vaultKeys.Store(&keys)
	}
	return err
}

func (t *Trail) recordHash(ctx context.Context, at int64) (hash proof.Hash, err error) {
	for e, err := range t.log.Read(ctx, span(at, at+1)) {
		if err != nil {
			return hash, err
		}
		seal, _ := proof.ParseSeal(e.Seal) // With a wrong hash, the entry does not open.
		hash = seal.RecordHash
	}
	return hash, nil
}
