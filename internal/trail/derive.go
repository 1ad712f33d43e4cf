package trail

import (
	"crypto/hkdf"
	"crypto/sha256"
)

// DeriveKey returns a 256-bit key for one purpose. Every server that has the
// trail's signing key derives the same, and it tells nothing of that key.
func (t *Trail) DeriveKey(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(t.opts.Keys.Private), nil, purpose, 32) // Only a much longer key can fail.
	return key
}
