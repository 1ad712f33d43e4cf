package server

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/renameio/v2/maybe"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// The files at the top of a data folder. The first two are the main trail's.
const (
	OwnerTokenFile = "owner.token"
	PublicKeyFile  = "trail.pub"
	urlLockFile    = "server.lock"
	urlFile        = "server.url"
)

// The files in keys/TRAIL.
const (
	keysDir        = "keys"
	signingKeyFile = "signing.key"
	verifyKeyFile  = "signing.pub"
	vaultKeyFile   = "vault.key"
	headFile       = "head"
	// creatingFile marks keys that may have no record yet.
	creatingFile = "creating"
)

// A folder is the path of a data folder.
type folder string

func (f folder) path(parts ...string) string {
	return filepath.Join(append([]string{string(f)}, parts...)...)
}

func (f folder) has(parts ...string) bool {
	_, err := os.Stat(f.path(parts...))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f folder) read(parts ...string) (string, error) {
	data, err := os.ReadFile(f.path(parts...))
	return strings.TrimSpace(string(data)), err
}

// write replaces a file, whole and durably.
func (f folder) write(data string, mode fs.FileMode, parts ...string) error {
	path := f.path(parts...)
	if err := maybe.WriteFile(path, []byte(data), mode); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// makeDir makes a folder that only its owner can enter.
func (f folder) makeDir(parts ...string) error {
	if f.has(parts...) {
		return nil
	}
	if err := os.MkdirAll(f.path(parts...), 0o700); err != nil {
		return err
	}
	return syncDir(filepath.Dir(f.path(parts...)))
}

func syncDir(path string) error {
	dir, err := vfs.Default.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// makeKeys never replaces whole keys, which a server that has overtaken this one
// may be using: it fills a new folder, and a rename onto a full one fails.
func (f folder) makeKeys(name string) (trail.Keys, error) {
	if f.has(keysDir, name, creatingFile) {
		if keys, err := f.readKeys(name, false); !errors.Is(err, errNoKeys) {
			return keys, err
		}
		if err := os.RemoveAll(f.path(keysDir, name)); err != nil {
			return trail.Keys{}, err
		}
	}
	keys, err := trail.NewKeys(name)
	if err != nil {
		return trail.Keys{}, err
	}
	staged := ".new-" + rand.Text()
	defer func() { _ = os.RemoveAll(f.path(keysDir, staged)) }() // Nothing reads what is left.
	if err := f.writeKeys(staged, keys); err != nil {
		return trail.Keys{}, err
	}
	_ = os.Remove(f.path(keysDir, name)) // It goes only if it is empty.
	if err := os.Rename(f.path(keysDir, staged), f.path(keysDir, name)); err != nil {
		return trail.Keys{}, err
	}
	return keys, syncDir(f.path(keysDir))
}

func (f folder) writeKeys(name string, keys trail.Keys) error {
	if err := f.makeDir(keysDir, name); err != nil {
		return err
	}
	if err := f.write("", 0o600, keysDir, name, creatingFile); err != nil {
		return err
	}
	return errors.Join(
		f.write(keys.Private+"\n", 0o600, keysDir, name, signingKeyFile),
		f.write(keys.Public+"\n", 0o600, keysDir, name, verifyKeyFile),
		f.writeVaultKeys(name, keys.Vault),
	)
}

func (f folder) writeVaultKeys(name string, keys []byte) error {
	return f.write(hex.EncodeToString(keys)+"\n", 0o600, keysDir, name, vaultKeyFile)
}

// readKeys leaves out the secret ones that are missing, if onlyToRead.
func (f folder) readKeys(name string, onlyToRead bool) (keys trail.Keys, err error) {
	var vaultKey string
	// A successor's key may still be staged, and the trail then says whether it has one.
	mayLack := func(file string) bool {
		return onlyToRead || file == signingKeyFile && f.has(keysDir, name, namingKeyFile)
	}
	for file, text := range map[string]*string{signingKeyFile: &keys.Private, verifyKeyFile: &keys.Public, vaultKeyFile: &vaultKey} {
		if *text, err = f.read(keysDir, name, file); err != nil && (!mayLack(file) || !errors.Is(err, fs.ErrNotExist)) {
			return trail.Keys{}, fmt.Errorf("%w: %w", errNoKeys, err)
		}
	}
	if keys.Naming, err = f.readNamingKey(name); err != nil {
		return trail.Keys{}, err
	}
	if keys.Public == "" && name == access.MainTrail {
		keys.Public, _ = f.read(PublicKeyFile) // With neither, the trail does not open.
	}
	if vaultKey == "" && onlyToRead {
		return keys, nil
	}
	if keys.Vault, err = hex.DecodeString(vaultKey); err != nil || len(keys.Vault) != vault.KeySize && len(keys.Vault) != 2*vault.KeySize {
		return trail.Keys{}, vault.ErrWrongKey
	}
	return keys, nil
}

var (
	errNoKeys = errors.New("a key is missing")
	errNoHead = errors.New("the note of the log's last head is missing, so a rollback could not be told")
)

// readHead returns the checkpoint that the server last noted, or nil.
func (f folder) readHead(name string) ([]byte, error) {
	head, err := os.ReadFile(f.path(keysDir, name, headFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return head, err
}

// expectedTrails returns the trails of which there is a sign outside the log.
// If there are any, the main one is among them.
func (f folder) expectedTrails() (names []string, err error) {
	entries, err := os.ReadDir(f.path(keysDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		has := func(file string) bool { return f.has(keysDir, entry.Name(), file) }
		if entry.IsDir() && (has(headFile) || !has(creatingFile) && (has(signingKeyFile) || has(vaultKeyFile))) {
			names = append(names, entry.Name())
		}
	}
	if len(names) > 0 || f.has(PublicKeyFile) || f.has(OwnerTokenFile) && !f.has(keysDir, access.MainTrail, creatingFile) {
		names = append(names, access.MainTrail)
	}
	return names, nil
}
