package proof

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
)

// OpenBundle opens a bundle's folder or zip. If the files sit in one folder
// inside it, as they do when people zip them again, it opens that folder.
// Links that lead out of a folder are not followed.
func OpenBundle(path string) (fs.FS, io.Closer, error) {
	files, closer, err := openFolderOrZip(path)
	if err != nil {
		return nil, nil, fmt.Errorf("open bundle: %w", err)
	}
	return descend(files), closer, nil
}

func openFolderOrZip(name string) (fs.FS, io.Closer, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		root, err := os.OpenRoot(name)
		if err != nil {
			return nil, nil, err
		}
		return root.FS(), root, nil
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is not a folder or a regular file; save the zip first", name)
	}

	archive, err := zip.OpenReader(name)
	if errors.Is(err, zip.ErrFormat) {
		return nil, nil, fmt.Errorf("%s is not a zip, or was cut short; give the bundle's folder or its whole zip", name)
	}
	if err != nil {
		return nil, nil, err
	}
	if hasDuplicates(archive.File) {
		return nil, nil, errors.Join(fmt.Errorf("%s has two files of one name, so another program might show you a different one; get another copy", name), archive.Close())
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return archive, archive, nil
}

// hasDuplicates compares names as they might be unpacked on any system.
func hasDuplicates(files []*zip.File) bool {
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		name := strings.ToLower(path.Clean("/" + strings.ReplaceAll(file.Name, `\`, "/")))
		if seen[name] {
			return true
		}
		seen[name] = true
	}
	return false
}

// descend returns the only folder in files, unless files is itself a bundle.
func descend(files fs.FS) fs.FS {
	entries, _ := fs.ReadDir(files, ".") // Verification reports what cannot be read.
	var visible []fs.DirEntry
	for _, entry := range entries {
		if entry.Name() != "__MACOSX" && !strings.HasPrefix(entry.Name(), ".") {
			visible = append(visible, entry)
		}
	}
	if len(visible) == 1 && visible[0].IsDir() {
		if folder, err := fs.Sub(files, visible[0].Name()); err == nil {
			return folder
		}
	}
	return files
}
