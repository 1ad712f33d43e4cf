package trail

import (
	"crypto/hkdf"
	"crypto/sha256"
)

// DeriveKey returns a 256-bit key for one purpose. Every server that has the
// trail's signing key derives the same, and it tells nothing of that key. It
// changes with that key.
func (t *Trail) DeriveKey(purpose string) []byte { return derive(t.Head().keys.private, purpose) }

// NamingKey hashes what must be recognised for as long as the trail lasts. It
// comes from the first signing key, and is stored when that is replaced.
func (t *Trail) NamingKey() []byte {
	if t.opts.Keys.Naming != nil {
		return t.opts.Keys.Naming
	}
	return derive(t.opts.Keys.Private, "people's subjects")
}

func derive(private, purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(private), nil, purpose, 32) // Only a much longer key can fail.
	return key
}
