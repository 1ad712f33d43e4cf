package vault

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/trilha-audit/trilha/internal/mask"
)

// KeySize is the size of a vault's key.
const KeySize = 32

// A key is what one of a vault's keys is expanded to.
type key struct {
	// number starts every value that the key seals.
	number byte
	aead   cipher.AEAD
	tagKey []byte
}

func expand(secret []byte) (*key, error) {
	material, err := hkdf.Key(sha256.New, secret, nil, "trilha vault 1", 2*KeySize+1)
	if err != nil {
		return nil, err
	}
	// Its nonces are long enough to be drawn at random for ever.
	aead, err := chacha20poly1305.NewX(material[:KeySize])
	return &key{number: material[2*KeySize], aead: aead, tagKey: material[KeySize : 2*KeySize]}, err
}

// A keyring never changes.
type keyring struct {
	origin  string
	current *key
	// previous is set from the start of a rotation until the next start of the server.
	previous *key
	// oldTagKeys are those of every earlier key, oldest first. Identifiers are
	// not stored, so a rotation can only hash their tags once more.
	oldTagKeys []byte
}

// seal binds plain to its owner, so that it opens nowhere else.
func (k *keyring) seal(owner, plain []byte) []byte {
	aead := k.current.aead
	header := make([]byte, 1+aead.NonceSize(), 1+aead.NonceSize()+len(plain)+aead.Overhead())
	header[0] = k.current.number
	rand.Read(header[1:])
	return aead.Seal(header, header[1:], plain, append([]byte(k.origin), owner...))
}

func (k *keyring) open(owner, sealed []byte) ([]byte, error) {
	const end = 1 + chacha20poly1305.NonceSizeX
	for _, candidate := range []*key{k.current, k.previous} {
		if candidate != nil && len(sealed) >= end && sealed[0] == candidate.number {
			if plain, err := candidate.aead.Open(nil, sealed[1:end], sealed[end:], append([]byte(k.origin), owner...)); err == nil {
				return plain, nil
			}
		}
	}
	return nil, ErrDamaged
}

func (k *keyring) isCurrent(sealed []byte) bool {
	return len(sealed) > 0 && sealed[0] == k.current.number
}

const tagSize = 16

// A tag stands for an identifier in the store's keys.
type tag [tagSize]byte

func (t tag) key() []byte { return append([]byte{identifierSpace}, t[:]...) }

func newTag(tagKey, of []byte) tag {
	mac := hmac.New(sha256.New, tagKey)
	mac.Write(of)
	return tag(mac.Sum(nil))
}

// tags returns where an identifier may be, the current place last. In that
// order, one that a rotation is moving is not missed.
func (k *keyring) tags(id mask.Identifier) []tag {
	of := []byte(string(id.Kind) + ":" + id.Value)
	for tagKey := range slices.Chunk(k.oldTagKeys, KeySize) {
		old := newTag(tagKey, of)
		of = old[:]
	}
	if k.previous != nil {
		return []tag{tag(of), newTag(k.current.tagKey, of)}
	}
	return []tag{newTag(k.current.tagKey, of)}
}
