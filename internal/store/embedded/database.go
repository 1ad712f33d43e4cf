package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/trilha-audit/trilha/internal/trail"
)

type database struct {
	*pebble.DB
	store *Store
	dir   string
	opts  *pebble.Options
	wal   *walFS
	stale stale
}

func (db *database) get(key []byte) ([]byte, error) {
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, classify(err)
	}
	return append([]byte{}, value...), closer.Close()
}

func (db *database) commit(batch *pebble.Batch) error {
	if db.store.opts.ReadOnly {
		return pebble.ErrReadOnly
	}
	return db.store.write(func() error { return errors.Join(db.Apply(batch, pebble.Sync), batch.Close()) })
}

// close leaves only tables behind. Pebble keeps old log files to reuse them,
// and deletes them only when it opens.
func (db *database) close() error {
	if db.opts.ReadOnly {
		return db.Close()
	}
	if err := errors.Join(db.Flush(), db.Close()); err != nil {
		return err
	}
	opts := db.opts.Clone()
	opts.Cache, opts.DisableAutomaticCompactions = nil, true
	reopened, err := pebble.Open(db.dir, opts)
	if err != nil {
		return err
	}
	return reopened.Close()
}

func classify(err error) error {
	if pebble.IsCorruptionError(err) {
		cause, _, _ := strings.Cut(err.Error(), "\n") // The rest is for Pebble's developers.
		return fmt.Errorf("%w: %s", trail.ErrCorrupt, cause)
	}
	return err
}

// FormatVersion changes when an earlier release could misread a folder.
const FormatVersion = 1

func (s *Store) checkFormat() error {
	key, current := []byte{formatSpace}, []byte(strconv.Itoa(FormatVersion))
	switch version, err := s.records.get(key); {
	case err != nil:
		return err
	case version == nil && !s.opts.ReadOnly:
		batch := s.records.NewBatch()
		return errors.Join(batch.Set(key, current, nil), s.records.commit(batch))
	case version != nil && !bytes.Equal(version, current):
		return fmt.Errorf("it is in format %q, which a later release wrote; upgrade Trilha", version)
	}
	return nil
}
