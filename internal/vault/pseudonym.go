package vault

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/trilha-audit/trilha/internal/mask"
)

const pseudonymSize = 16

func pseudonymKey(pseudonym string) []byte { return append([]byte{pseudonymSpace}, pseudonym...) }

func pseudonymKeys(pseudonyms []string) [][]byte {
	keys := make([][]byte, len(pseudonyms))
	for i, pseudonym := range pseudonyms {
		keys[i] = pseudonymKey(pseudonym)
	}
	return keys
}

func newPseudonym() string { return strings.ToLower(rand.Text()[:pseudonymSize]) }

func (k *keyring) pseudonymPairs(t tag, pseudonym string) []Pair {
	return []Pair{{t.key(), k.seal(t.key(), []byte(pseudonym))}, {pseudonymKey(pseudonym), t[:]}}
}

// Pseudonym returns an identifier's pseudonym, or "". It never creates one.
func (v *Vault) Pseudonym(ctx context.Context, id mask.Identifier) (string, error) {
	return v.lookUp(ctx, v.keys.Load().tags(id)...)
}

func (v *Vault) lookUp(ctx context.Context, tags ...tag) (string, error) {
	for _, t := range tags {
		sealed, err := v.store.Get(ctx, t.key())
		if err != nil {
			return "", err
		}
		if sealed != nil {
			pseudonym, err := v.keys.Load().open(t.key(), sealed)
			return string(pseudonym), err
		}
	}
	return "", nil
}

// Knows reports whether some identifier still leads to pseudonym.
func (v *Vault) Knows(ctx context.Context, pseudonym string) (bool, error) {
	known, err := v.KnowsEach(ctx, []string{pseudonym})
	return err == nil && known[0], err
}

// KnowsEach is Knows in two trips to the store. With ErrDamaged it still answers,
// and those whose entries do not open are unknown.
func (v *Vault) KnowsEach(ctx context.Context, pseudonyms []string) (known []bool, damage error) {
	tags, err := v.store.GetAll(ctx, pseudonymKeys(pseudonyms))
	if err != nil {
		return nil, err
	}
	ring := v.keys.Load()
	var keys [][]byte
	var owners []int
	for i, stored := range tags {
		if len(stored) == tagSize {
			// A rotation may move it between the two reads.
			keys, owners = append(keys, tag(stored).key(), newTag(ring.current.tagKey, stored).key()), append(owners, i, i)
		}
	}
	values, err := v.store.GetAll(ctx, keys)
	if err != nil {
		return nil, err
	}
	known = make([]bool, len(pseudonyms))
	for i, sealed := range values {
		if sealed != nil && !known[owners[i]] {
			found, err := v.keys.Load().open(keys[i], sealed)
			known[owners[i]], damage = string(found) == pseudonyms[owners[i]], cmp.Or(damage, err)
		}
	}
	return known, damage
}
