package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// The files in keys/TRAIL that a change of signing key adds.
const (
	namingKeyFile = "naming.key"
	stagedPrefix  = "staged-"
)

// A keyStore is a trail.KeyStore. Each staged key has a file of its own, which is
// moved once, so a server that has stalled cannot overwrite a later key.
type keyStore struct {
	folder
	name string
}

func stagedFile(private string) string {
	sum := sha256.Sum256([]byte(private))
	return fmt.Sprintf("%s%x.key", stagedPrefix, sum[:8])
}

func (s keyStore) Load() (private []string, err error) {
	entries, err := os.ReadDir(s.path(keysDir, s.name))
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagedPrefix) {
			files = append(files, entry.Name())
		}
	}
	// The signing key is last, so that one promoted meanwhile is not missed.
	for _, file := range append(files, signingKeyFile) {
		key, err := s.read(keysDir, s.name, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		private = append(private, key)
	}
	return private, nil
}

func (s keyStore) Stage(private string, naming []byte) error {
	if err := s.write(hex.EncodeToString(naming)+"\n", 0o600, keysDir, s.name, namingKeyFile); err != nil {
		return err
	}
	return s.write(private+"\n", 0o600, keysDir, s.name, stagedFile(private))
}

func (s keyStore) Promote(private, public string) error {
	err := os.Rename(s.path(keysDir, s.name, stagedFile(private)), s.path(keysDir, s.name, signingKeyFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if stored, _ := s.read(keysDir, s.name, verifyKeyFile); stored != public {
		return s.write(public+"\n", 0o600, keysDir, s.name, verifyKeyFile)
	}
	return syncDir(s.path(keysDir, s.name))
}

// readNamingKey returns nil if there is none.
func (f folder) readNamingKey(name string) ([]byte, error) {
	text, err := f.read(keysDir, name, namingKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	key, hexErr := hex.DecodeString(text)
	if err = cmp.Or(err, hexErr); err != nil || len(key) == 0 {
		return nil, fmt.Errorf("%w: %s cannot be read", errNoKeys, namingKeyFile)
	}
	return key, nil
}
