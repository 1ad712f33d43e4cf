package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A staging is a hidden folder beside a path, where what will go there is
// written first. The path thus holds all of it or nothing.
type staging struct {
	path, dir string
	isFolder  bool
}

// stage fails if path is taken, before any work is done. An empty folder may
// become the folder that is written.
func stage(path string, isFolder bool) (s *staging, err error) {
	s = &staging{path: filepath.Clean(path), isFolder: isFolder}
	if info, err := os.Lstat(s.path); err == nil {
		entries, err := os.ReadDir(s.path)
		if !isFolder || !info.IsDir() || err != nil || len(entries) > 0 || s.path == "." {
			return nil, s.explain(fs.ErrExist)
		}
	}
	if s.dir, err = os.MkdirTemp(filepath.Dir(s.path), ".trilha-partial-"); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// create returns the name of a staged file that fill has written.
func (s *staging) create(fill func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return "", s.explain(err)
	}
	output := &checkedWriter{w: file}
	err = fill(output)
	if diskErr := errors.Join(output.err, file.Close()); diskErr != nil {
		err = s.explain(diskErr)
	}
	return file.Name(), err
}

// publish moves a staged file or folder to the path, for its owner alone to read.
func (s *staging) publish(staged string) error {
	if err := filepath.WalkDir(staged, syncFile); err != nil {
		return s.explain(err)
	}
	if s.isFolder {
		return s.explain(s.publishFolder(staged))
	}
	// A rename would replace a file that appeared meanwhile, so the name is claimed first.
	claim, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return s.explain(err)
	}
	if err := errors.Join(claim.Close(), os.Rename(staged, s.path)); err != nil {
		return errors.Join(s.explain(err), os.Remove(s.path))
	}
	return nil
}

func (s *staging) publishFolder(staged string) error {
	_ = os.Chmod(staged, 0o700) // Some file systems have no modes.
	if info, err := os.Lstat(s.path); err == nil && info.IsDir() {
		if err := os.Remove(s.path); err != nil {
			return err
		}
	}
	return os.Rename(staged, s.path)
}

func syncFile(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (s *staging) discard() error { return os.RemoveAll(s.dir) }

// explain speaks of the path, since the staged names mean nothing to the user.
func (s *staging) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s already exists, and is never replaced; move it, or choose another name", s.path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot write %s: the folder %s does not exist; create it first", s.path, filepath.Dir(s.path))
	}
	return fmt.Errorf("cannot write %s: %w; choose another place", s.path, withoutPath(err))
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
