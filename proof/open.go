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
	bundle, closer, err := openFolderOrZip(path)
	if err != nil {
		return nil, nil, fmt.Errorf("open bundle: %w", err)
	}
	return bundle, closer, nil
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
		return descend(root.FS()), root, nil
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is neither a folder nor a saved file", name)
	}

	archive, err := zip.OpenReader(name)
	if errors.Is(err, zip.ErrFormat) {
		return nil, nil, fmt.Errorf("%s is neither a folder nor a whole zip", name)
	}
	if err != nil {
		return nil, nil, err
	}
	if err := checkNames(archive.File); err != nil {
		return nil, nil, errors.Join(err, archive.Close())
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return descend(archive), archive, nil
}

// maxNameBytes bounds the time that archive/zip spends on a deep path.
const maxNameBytes = 1024

// checkNames refuses a zip that, unpacked on some system, would show other
// files than those that were checked. It never repeats a name, which the
// zip's maker chose.
func checkNames(files []*zip.File) error {
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		name := strings.ToLower(path.Clean(strings.ReplaceAll(file.Name, `\`, "/")))
		switch {
		case len(file.Name) > maxNameBytes:
			return fmt.Errorf("the zip has a name longer than %d bytes", maxNameBytes)
		case !fs.ValidPath(name):
			return errors.New("the zip has a name that is not UTF-8, or that leads out of its folder")
		case seen[name]:
			return errors.New("the zip has two files of one name")
		}
		seen[name] = true
	}
	return nil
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
