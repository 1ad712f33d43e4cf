package vault

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/trilha-audit/trilha/internal/mask"
)

const (
	pseudonymSize = 16
	tagSize       = 16
)

// A tag stands for an identifier in the store's keys.
type tag [tagSize]byte

func (v *Vault) tagOf(id mask.Identifier) tag {
	mac := hmac.New(sha256.New, v.tagKey)
	mac.Write([]byte(string(id.Kind) + ":" + id.Value))
	return tag(mac.Sum(nil))
}

func (t tag) key() []byte { return append([]byte{identifierSpace}, t[:]...) }

func pseudonymKey(pseudonym string) []byte { return append([]byte{pseudonymSpace}, pseudonym...) }

func newPseudonym() string { return strings.ToLower(rand.Text()[:pseudonymSize]) }

// Pseudonym returns an identifier's pseudonym, or "". It never creates one.
func (v *Vault) Pseudonym(ctx context.Context, id mask.Identifier) (string, error) {
	return v.lookUp(ctx, v.tagOf(id))
}

func (v *Vault) lookUp(ctx context.Context, t tag) (string, error) {
	sealed, err := v.store.Get(ctx, t.key())
	if err != nil || sealed == nil {
		return "", err
	}
	pseudonym, err := v.open(t.key(), sealed)
	return string(pseudonym), err
}

// Knows reports whether some identifier still leads to pseudonym.
func (v *Vault) Knows(ctx context.Context, pseudonym string) (bool, error) {
	stored, err := v.store.Get(ctx, pseudonymKey(pseudonym))
	if err != nil || len(stored) != tagSize {
		return false, err
	}
	found, err := v.lookUp(ctx, tag(stored))
	return found == pseudonym, err
}
