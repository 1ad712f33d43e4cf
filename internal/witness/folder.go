package witness

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/torchwood"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/renameio/v2/maybe"

	"github.com/trilha-audit/trilha/proof"
)

// What is in a witness's folder.
const (
	PublicKeyFile = "witness.pub"
	PolicyFile    = "policy"
	keyFile       = "witness.key"
	lockFile      = "witness.lock"
	logsDir       = "logs"
	conflictsDir  = "conflicts"
)

// The kinds of conflict. A fork is two roots at one size, which only the log's
// key can make. An unproved one may also be a true checkpoint with a false proof.
const (
	forkKind     = "fork"
	unprovedKind = "unproved"
	// maxConflicts of each kind are kept for a log, so that nobody can fill the disk.
	maxConflicts = 100
)

type folder struct {
	dir  string
	lock io.Closer
}

func openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose a folder that this user can write to", err)
	}
	lock, err := vfs.Default.Lock(filepath.Join(dir, lockFile))
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w; is another witness using it?", dir, err)
	}
	return &folder{dir, lock}, nil
}

func (f *folder) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

// write replaces a file, whole and durably.
func (f *folder) write(data string, mode fs.FileMode, parts ...string) error {
	path := f.path(parts...)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = maybe.WriteFile(path, []byte(data), mode)
	}
	for i := len(parts) - 1; i >= 0 && err == nil; i-- {
		var dir vfs.File
		if dir, err = vfs.Default.OpenDir(f.path(parts[:i]...)); err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
	}
	return err
}

// signer reads the key, or makes one in a new folder, and writes the files for verifiers.
func (f *folder) signer(name string) (*torchwood.CosignatureSigner, error) {
	text, err := os.ReadFile(f.path(keyFile))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = f.makeKey(name)
	}
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(f.path(logsDir)); err != nil {
		return nil, fmt.Errorf("%w; a witness that has forgotten would cosign any history, so put it back, or start afresh in another folder", err)
	}
	signer, err := parseKey(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is damaged; put it back, or start afresh in another folder", f.path(keyFile))
	case cmp.Or(name, signer.Name()) != signer.Name():
		return nil, fmt.Errorf("the witness in %s is named %s; leave out --name, or use another folder", f.dir, signer.Name())
	}
	public := signer.Verifier().String()
	return signer, errors.Join(f.write(public+"\n", 0o644, PublicKeyFile), f.write("witness mine "+public+"\nquorum mine\n", 0o644, PolicyFile))
}

const keyPrefix = "PRIVATE+KEY+"

func (f *folder) makeKey(name string) ([]byte, error) {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	text := keyPrefix + name + " " + base64.StdEncoding.EncodeToString(seed) + "\n"
	if _, err := parseKey([]byte(text)); err != nil {
		return nil, errors.New("a new witness needs --name, such as audit.example.com, with no spaces or plus signs")
	}
	if err := os.MkdirAll(f.path(logsDir), 0o700); err != nil {
		return nil, err
	}
	return []byte(text), f.write(text, 0o600, keyFile)
}

func parseKey(text []byte) (*torchwood.CosignatureSigner, error) {
	name, encoded, _ := strings.CutLast(strings.TrimPrefix(string(text), keyPrefix), " ")
	seed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, errors.New("malformed")
	}
	return torchwood.NewCosignatureSigner(name, ed25519.NewKeyFromSeed(seed))
}

// latest returns the empty tree, and nil, for a log of which nothing is cosigned.
func (f *folder) latest(id string) (c proof.Checkpoint, cosigned []byte, err error) {
	path := f.path(logsDir, id+".checkpoint")
	if cosigned, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return proof.Checkpoint{Root: new(proof.Tree).Root()}, nil, nil
	}
	if err == nil {
		c, err = proof.ParseCheckpoint(cosigned)
	}
	if err != nil {
		return c, nil, fmt.Errorf("cannot use %s: %w; put back the latest checkpoint that this witness cosigned", path, err)
	}
	return c, cosigned, nil
}

func (f *folder) setLatest(id string, cosigned []byte) error {
	return f.write(string(cosigned), 0o644, logsDir, id+".checkpoint")
}

// keepConflict returns the folder that it made, or nothing if it has kept this one or too many.
func (f *folder) keepConflict(id, kind string, s submission, cosigned []byte) (string, error) {
	name := fmt.Sprintf("%s-%d-%x", kind, s.Size, s.Root[:8])
	kept, err := fs.Glob(os.DirFS(f.path(conflictsDir, id)), kind+"-*/offered.checkpoint")
	if err != nil || len(kept) >= maxConflicts || slices.Contains(kept, name+"/offered.checkpoint") {
		return "", err
	}
	var path string
	for _, hash := range s.path {
		path += hash.String() + "\n"
	}
	// The last marks it as whole.
	for _, file := range [][2]string{{"cosigned.checkpoint", string(cosigned)}, {"offered.consistency", path}, {"offered.checkpoint", string(s.signed)}} {
		if err := f.write(file[1], 0o644, conflictsDir, id, name, file[0]); err != nil {
			return "", err
		}
	}
	return f.path(conflictsDir, id, name), nil
}
