// Package vault keeps what masking takes out of a trail's records: originals
// with their salts, and which identifier has which pseudonym. All of it is
// encrypted under a key that the log never sees.
package vault

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
)

// A Store keeps one trail's vault as sorted keys. It is safe for concurrent use.
type Store interface {
	// Get returns nil if key is absent.
	Get(ctx context.Context, key []byte) ([]byte, error)
	// GetAll is Get for each of keys, in one trip to a distant store.
	GetAll(ctx context.Context, keys [][]byte) ([][]byte, error)
	// Scan yields the pairs with from <= key < to, in order. Each is valid
	// only until the next.
	Scan(ctx context.Context, from, to []byte) iter.Seq2[Pair, error]
	// Apply writes all of the pairs or none, and deletes those with a nil
	// Value. On nil they are fsynced; after an error they may or may not be there.
	Apply(ctx context.Context, pairs []Pair) error
	// Destroy is Apply, and marks the values that it replaces to be purged.
	Destroy(ctx context.Context, pairs []Pair) error
}

// A Pair is a stored key and its value.
type Pair struct{ Key, Value []byte }

// A stored key starts with its space:
//
//	'a'           → how much of the log's erasures and removals is carried out
//	'c'           → the sealed tag keys of earlier keys, which also proves the key
//	'e' index     → the sealed entry of that record
//	'i' tag       → the sealed pseudonym of the identifier with that keyed hash
//	'j'           → what the last commit added
//	'p' pseudonym → its tag, or the index of the record that erased it
//	'r'           → the sealed note of a restore that is yet to be recorded
const (
	purgedSpace      = 'a'
	checkSpace       = 'c'
	entrySpace       = 'e'
	identifierSpace  = 'i'
	journalSpace     = 'j'
	pseudonymSpace   = 'p'
	restoreNoteSpace = 'r'
)

// The reasons why a vault cannot be used.
var (
	ErrMissing  = errors.New("the vault is missing or empty")
	ErrWrongKey = errors.New("the vault key is not this vault's")
	ErrDamaged  = errors.New("a vault entry was changed or lost")
	ErrBehind   = errors.New("the vault is older than the log")
	ErrAhead    = errors.New("the vault has entries for records that the log has lost")
)

// A Vault is safe for concurrent use, with one Commit or Sweep at a time.
type Vault struct {
	store Store
	keys  atomic.Pointer[keyring]
	inUse atomic.Pointer[pseudonymsInUse]
	// othersWrites counts the times that other servers were found to have written.
	othersWrites atomic.Int64
}

var checkKey = []byte{checkSpace}

func (k *keyring) check() Pair { return Pair{checkKey, k.seal(checkKey, k.oldTagKeys)} }

// Create makes an empty store the vault of the trail named origin.
func Create(ctx context.Context, store Store, origin string, secret []byte) error {
	if journal, err := store.Get(ctx, []byte{journalSpace}); err != nil || journal != nil {
		return cmp.Or(err, ErrAhead)
	}
	first, err := expand(secret)
	if err != nil {
		return err
	}
	return store.Apply(ctx, []Pair{(&keyring{origin: origin, current: first}).check()})
}

// Open returns the vault of the trail named origin. secrets is its key, or
// during a rotation the old key followed by the new one.
func Open(ctx context.Context, store Store, origin string, secrets []byte) (*Vault, error) {
	v := &Vault{store: store}
	v.keys.Store(&keyring{origin: origin})
	return v, v.Reload(ctx, func() ([]byte, error) { return secrets, nil })
}

// Reload drops all that is remembered of the store, which another server may have
// changed. If the key is another by now, it takes the secrets as Open does.
func (v *Vault) Reload(ctx context.Context, loadSecrets func() ([]byte, error)) error {
	defer v.ExpireLeases()
	sealed, err := v.store.Get(ctx, checkKey)
	if err != nil || sealed == nil {
		return cmp.Or(err, ErrMissing)
	}
	old := v.keys.Load()
	if _, err := (&keyring{origin: old.origin, current: old.current}).open(checkKey, sealed); err == nil {
		return nil
	}
	secrets, err := loadSecrets()
	if err != nil {
		return err
	}
	var previous *key
	for secret := range slices.Chunk(secrets, KeySize) {
		keys := &keyring{origin: old.origin, previous: previous}
		if keys.current, err = expand(secret); err != nil {
			return err
		}
		if keys.oldTagKeys, err = keys.open(checkKey, sealed); err == nil {
			v.keys.Store(keys)
			return nil
		}
		previous = keys.current
	}
	return ErrWrongKey
}

func entryKey(index int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{entrySpace}, uint64(index))
}
