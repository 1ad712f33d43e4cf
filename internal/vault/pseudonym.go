package vault

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/trilha-audit/trilha/internal/mask"
)

const pseudonymSize = 16

func pseudonymKey(pseudonym string) []byte { return append([]byte{pseudonymSpace}, pseudonym...) }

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
	stored, err := v.store.Get(ctx, pseudonymKey(pseudonym))
	if err != nil || len(stored) != tagSize {
		return false, err
	}
	// A rotation may move it between the two reads.
	found, err := v.lookUp(ctx, tag(stored), newTag(v.keys.Load().current.tagKey, stored))
	return found == pseudonym, err
}
