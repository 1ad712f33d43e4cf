// Package vault keeps what masking takes out of a trail's records: originals
// with their salts, and which identifier has which pseudonym. All of it is
// encrypted under a key that the log never sees.
package vault

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"sync/atomic"

	"golang.org/x/crypto/chacha20poly1305"
)

// A Store keeps one trail's vault as sorted keys. It is safe for concurrent use.
type Store interface {
	// Get returns nil if key is absent.
	Get(ctx context.Context, key []byte) ([]byte, error)
	// Scan yields the pairs with from <= key < to, in order. Each is valid
	// only until the next.
	Scan(ctx context.Context, from, to []byte) iter.Seq2[Pair, error]
	// Apply writes all of the pairs or none, and deletes those with a nil
	// Value. On nil they are fsynced; after an error they may or may not be there.
	Apply(ctx context.Context, pairs []Pair) error
}

// A Pair is a stored key and its value.
type Pair struct{ Key, Value []byte }

// A stored key starts with its space:
//
//	'c'           → a sealed empty value, which proves the key
//	'e' index     → the sealed entry of that record
//	'i' tag       → the sealed pseudonym of the identifier with that keyed hash
//	'j'           → what the last commit added
//	'p' pseudonym → its tag
const (
	checkSpace      = 'c'
	entrySpace      = 'e'
	identifierSpace = 'i'
	journalSpace    = 'j'
	pseudonymSpace  = 'p'
)

// KeySize is the size of a vault's key.
const KeySize = 32

// The reasons why a vault cannot be used.
var (
	ErrMissing  = errors.New("the vault is missing or empty")
	ErrWrongKey = errors.New("the vault key is not this vault's")
	ErrDamaged  = errors.New("a vault entry was changed")
	ErrAhead    = errors.New("the vault has entries for records that the log has lost")
)

// A Vault is safe for concurrent use, with one Commit or Sweep at a time.
type Vault struct {
	store  Store
	origin string
	aead   cipher.AEAD
	tagKey []byte
	inUse  atomic.Pointer[pseudonymsInUse]
}

// Create makes an empty store the vault of the trail named origin.
func Create(ctx context.Context, store Store, origin string, key []byte) error {
	v, err := newVault(store, origin, key)
	if err != nil {
		return err
	}
	if journal, err := store.Get(ctx, []byte{journalSpace}); err != nil || journal != nil {
		return cmp.Or(err, ErrAhead)
	}
	check := []byte{checkSpace}
	return store.Apply(ctx, []Pair{{check, v.seal(check, nil)}})
}

// Open returns the vault that Create made with the same origin and key.
func Open(ctx context.Context, store Store, origin string, key []byte) (*Vault, error) {
	v, err := newVault(store, origin, key)
	if err != nil {
		return nil, err
	}
	check := []byte{checkSpace}
	sealed, err := store.Get(ctx, check)
	if err != nil {
		return nil, err
	}
	if sealed == nil {
		return nil, ErrMissing
	}
	if _, err := v.open(check, sealed); err != nil {
		return nil, ErrWrongKey
	}
	return v, nil
}

func newVault(store Store, origin string, key []byte) (*Vault, error) {
	keys, err := hkdf.Key(sha256.New, key, nil, "trilha vault 1", 2*KeySize)
	if err != nil {
		return nil, err
	}
	// Its nonces are long enough to be drawn at random for ever.
	aead, err := chacha20poly1305.NewX(keys[:KeySize])
	if err != nil {
		return nil, err
	}
	v := &Vault{store: store, origin: origin, aead: aead, tagKey: keys[KeySize:]}
	v.expireLeases()
	return v, nil
}

// keyNumber starts every sealed value, and names the key that sealed it.
const keyNumber = 1

// seal binds plain to its owner, so that it opens nowhere else.
func (v *Vault) seal(owner, plain []byte) []byte {
	header := make([]byte, 1+v.aead.NonceSize(), 1+v.aead.NonceSize()+len(plain)+v.aead.Overhead())
	header[0] = keyNumber
	rand.Read(header[1:])
	return v.aead.Seal(header, header[1:], plain, append([]byte(v.origin), owner...))
}

func (v *Vault) open(owner, sealed []byte) ([]byte, error) {
	end := 1 + v.aead.NonceSize()
	if len(sealed) < end || sealed[0] != keyNumber {
		return nil, ErrDamaged
	}
	plain, err := v.aead.Open(nil, sealed[1:end], sealed[end:], append([]byte(v.origin), owner...))
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

func entryKey(index int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{entrySpace}, uint64(index))
}
