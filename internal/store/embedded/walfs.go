package embedded

import (
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A walFS can empty a database's log files. Pebble keeps old ones and writes
// over them, which makes an fsync cheaper, and keeps what they held for ever.
type walFS struct {
	vfs.FS
	dir string

	mu         sync.Mutex
	isEmptying bool
}

func (w *walFS) Unwrap() vfs.FS { return w.FS }

func (w *walFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isEmptying {
		return w.FS.ReuseForWrite(oldName, newName, category)
	}
	if err := w.FS.Remove(oldName); err != nil {
		return nil, err
	}
	return w.Create(newName, category)
}

func (w *walFS) Remove(name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.FS.Remove(name)
}

// empty leaves no log file with anything from before the call. flush must move
// all of that into tables.
func (w *walFS) empty(flush func() error) error {
	w.mu.Lock()
	w.isEmptying = true
	names, err := w.List(w.dir)
	w.mu.Unlock()
	if err == nil {
		err = flush()
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.isEmptying = false
	for _, name := range names {
		if err == nil && strings.HasSuffix(name, ".log") {
			err = w.truncate(w.PathJoin(w.dir, name))
		}
	}
	return err
}

// truncate leaves a file of that name, which Pebble may mean to reuse.
func (w *walFS) truncate(path string) error {
	if _, err := w.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := w.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return file.Close()
}
