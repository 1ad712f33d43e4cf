package vault

import (
	"context"
	"iter"

	"github.com/trilha-audit/trilha/internal/refusal"
)

var errLocked = refusal.New(refusal.Invalid, "that needs the vault, and its key is missing; put vault.key back, or leave out the filters")

// Locked returns a vault whose key is not at hand. Whatever it is asked, it refuses.
func Locked() *Vault {
	v := &Vault{store: lockedStore{}}
	v.keys.Store(&keyring{current: &key{}})
	return v
}

// IsLocked reports whether v came from Locked.
func (v *Vault) IsLocked() bool {
	_, isLocked := v.store.(lockedStore)
	return isLocked
}

type lockedStore struct{}

func (lockedStore) Get(context.Context, []byte) ([]byte, error)        { return nil, errLocked }
func (lockedStore) GetAll(context.Context, [][]byte) ([][]byte, error) { return nil, errLocked }
func (lockedStore) Apply(context.Context, []Pair) error                { return errLocked }
func (lockedStore) Destroy(context.Context, []Pair) error              { return errLocked }

func (lockedStore) Scan(context.Context, []byte, []byte) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) { yield(Pair{}, errLocked) }
}
