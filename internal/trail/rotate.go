package trail

import (
	"context"
	"encoding/hex"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// RotateVaultKey seals the whole vault under a new key, while events go on being
// recorded. Both keys are saved first, so after a crash the vault opens, and
// IsRotating says that this must be called again.
func (t *Trail) RotateVaultKey(ctx context.Context, by trilha.Actor) error {
	t.destroying.Lock()
	defer t.destroying.Unlock()
	if !t.isRotating() {
		next, err := t.vault.NextKey()
		if err != nil {
			return err
		}
		if _, err := t.Record(ctx, Act{Action: "trilha.vault_key_rotation_started", Actor: by}); err != nil {
			return err
		}
		if err := t.saveVaultKeys(slices.Concat(t.vaultKeys, next)); err != nil {
			return err
		}
	}
	next := t.vaultKeys[vault.KeySize:]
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

// IsRotating reports whether a rotation was left unfinished.
func (t *Trail) IsRotating() bool {
	t.destroying.Lock()
	defer t.destroying.Unlock()
	return t.isRotating()
}

func (t *Trail) isRotating() bool { return len(t.vaultKeys) > vault.KeySize }

func (t *Trail) saveVaultKeys(keys []byte) error {
	err := t.opts.SaveVaultKeys(keys)
	if err == nil {
		t.vaultKeys = keys
	}
	return err
}

func (t *Trail) switchKey(ctx context.Context, next []byte) error {
	t.appending.Lock()
	defer t.appending.Unlock()
	// A commit, even of nothing, first settles any that is in doubt.
	if _, err := t.Record(ctx); err != nil {
		return err
	}
	return t.vault.Switch(ctx, next, t.Head().Size)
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
