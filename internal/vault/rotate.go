package vault

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/trilha-audit/trilha/proof"
)

const rotationBatch = 2000

// NextKey returns a key to rotate to.
func (v *Vault) NextKey() ([]byte, error) {
	for secret := make([]byte, KeySize); ; {
		rand.Read(secret)
		if next, err := expand(secret); err != nil || next.number != v.keys.Load().current.number {
			return secret, err
		}
	}
}

// Switch makes secret the vault's key, from the next Reload on, in a log of size
// records. Reseal must have ended any earlier rotation.
func (v *Vault) Switch(ctx context.Context, secret []byte, size int64) error {
	old := v.keys.Load()
	next, err := expand(secret)
	if err != nil || bytes.Equal(next.tagKey, old.current.tagKey) {
		return err
	}
	keys := &keyring{origin: old.origin, current: next, previous: old.current, oldTagKeys: slices.Concat(old.oldTagKeys, old.current.tagKey)}
	return v.store.Destroy(ctx, []Pair{keys.check(), emptyJournal(size)})
}

// Reseal moves all that the previous key sealed to the current one. It can be
// repeated after a crash, and must not run beside Erase, Delete or Forget.
// hashOf gives the hash of the record at an index.
func (v *Vault) Reseal(ctx context.Context, hashOf func(index int64) (proof.Hash, error)) error {
	keys := v.keys.Load()
	var pairs []Pair
	add := func(more ...Pair) (err error) {
		if pairs = append(pairs, more...); len(pairs) >= rotationBatch || more == nil && pairs != nil {
			err, pairs = v.store.Destroy(ctx, pairs), nil
		}
		return err
	}
	for entry, err := range v.Entries(ctx, 0) {
		if err != nil {
			return err
		}
		if keys.isCurrent(entry.Sealed) {
			continue
		}
		record, err := hashOf(entry.Index)
		if err != nil {
			return err
		}
		plain, err := keys.open(record[:], entry.Sealed)
		if err != nil {
			return err
		}
		if err := add(Pair{entryKey(entry.Index), keys.seal(record[:], plain)}); err != nil {
			return err
		}
	}
	for pair, err := range v.store.Scan(ctx, []byte{identifierSpace}, []byte{identifierSpace + 1}) {
		if err != nil {
			return err
		}
		if keys.isCurrent(pair.Value) {
			continue
		}
		pseudonym, err := keys.open(pair.Key, pair.Value)
		if err != nil {
			return err
		}
		moved := keys.pseudonymPairs(newTag(keys.current.tagKey, pair.Key[1:]), string(pseudonym))
		if err := add(append(moved, Pair{Key: slices.Clone(pair.Key)})...); err != nil {
			return err
		}
	}
	return errors.Join(add(), ctx.Err())
}
