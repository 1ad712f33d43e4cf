package server

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// An address tells the commands that use a folder where its server is. Of several
// servers on one folder, the one that holds the lock does.
type address struct {
	folder folder
	url    string
	lock   io.Closer
}

// announce lasts until withdraw is called or the process ends. While another
// server has the lock it does nothing, and is to be called again.
func (a *address) announce() error {
	if a.lock != nil {
		return nil
	}
	lock, err := vfs.Default.Lock(a.folder.path(urlLockFile))
	for tries := 0; err != nil && tries < 3; tries++ {
		time.Sleep(10 * time.Millisecond) // ReadURL takes it for a moment.
		lock, err = vfs.Default.Lock(a.folder.path(urlLockFile))
	}
	if err != nil {
		return nil
	}
	if err := a.folder.write(a.url+"\n", 0o644, urlFile); err != nil {
		return errors.Join(err, lock.Close())
	}
	a.lock = lock
	return nil
}

func (a *address) withdraw() error {
	if a.lock == nil {
		return nil
	}
	return errors.Join(os.Remove(a.folder.path(urlFile)), a.lock.Close())
}

// ReadURL returns the address of the server that runs on a data folder. After a
// crash there is none: another program may have that port, and would get the token.
func ReadURL(dataDir string) (string, error) {
	f := folder(dataDir)
	url, err := f.read(urlFile)
	if err != nil {
		return "", err
	}
	if lock, err := vfs.Default.Lock(f.path(urlLockFile)); err == nil {
		return "", errors.Join(errors.New("the last one did not stop cleanly"), lock.Close())
	}
	return url, nil
}
