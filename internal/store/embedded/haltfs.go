package embedded

import (
	"errors"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A haltFS never lets Pebble see a write or a sync fail, since Pebble would
// often answer by crashing. It fails the store, and stops the caller for good.
type haltFS struct {
	vfs.FS
	store *Store
}

func (fs haltFS) Unwrap() vfs.FS { return fs.FS }

func (fs haltFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	fs.store.haltOn(err)
	// Pebble syncs the folder only after it has made the file that points to a new
	// manifest, so a power cut could keep the pointer and lose the manifest.
	if strings.HasPrefix(fs.PathBase(name), "MANIFEST-") {
		fs.store.haltOn(syncDir(fs.FS, fs.PathDir(name)))
	}
	return haltFile{file, fs.store}, nil
}

func (fs haltFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(oldName, newName, category)
	fs.store.haltOn(err)
	return haltFile{file, fs.store}, nil
}

func (fs haltFS) Rename(oldName, newName string) error {
	fs.store.haltOn(fs.FS.Rename(oldName, newName))
	return nil
}

// Remove halts too, since Pebble would leave the file, and what was erased from it, for good.
func (fs haltFS) Remove(name string) error {
	err := fs.FS.Remove(name)
	if !errors.Is(err, os.ErrNotExist) {
		fs.store.haltOn(err)
	}
	return err
}

func (fs haltFS) OpenDir(name string) (vfs.File, error) {
	dir, err := fs.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return haltFile{dir, fs.store}, nil
}

func syncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

type haltFile struct {
	vfs.File
	store *Store
}

func (f haltFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	f.store.haltOn(err)
	return n, nil
}

func (f haltFile) SyncTo(length int64) (bool, error) {
	isFull, err := f.File.SyncTo(length)
	f.store.haltOn(err)
	return isFull, nil
}

func (f haltFile) Sync() error {
	f.store.haltOn(f.File.Sync())
	return nil
}

func (f haltFile) SyncData() error {
	f.store.haltOn(f.File.SyncData())
	return nil
}

func (f haltFile) Close() error {
	f.store.haltOn(f.File.Close())
	return nil
}
