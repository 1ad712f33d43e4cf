package proof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// MaxRecordBytes is the longest record that a bundle can hold. A log must not
// accept a longer one.
const MaxRecordBytes = 128 << 20

// Limits on what is read from a bundle, so that a hostile one cannot exhaust memory.
const (
	maxLongLine  = MaxRecordBytes // a record or an original
	maxShortLine = 64 << 10       // a seal or an inclusion proof
	maxSmallFile = 1 << 20        // the manifest, a checkpoint or a consistency proof
)

const readBufferBytes = 64 << 10

// openFile refuses all but regular files, since opening a named pipe would hang.
func openFile(bundle fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(bundle, name)
	if err != nil {
		return nil, readError(name, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := bundle.Open(name)
	return file, readError(name, err)
}

// listFolder takes an absent folder for an empty one.
func listFolder(bundle fs.FS, name string) ([]fs.DirEntry, error) {
	info, err := fs.Stat(bundle, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, readError(name, err)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder", name)
	}
	files, err := fs.ReadDir(bundle, name)
	return files, readError(name, err)
}

func readError(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func readSmallFile(bundle fs.FS, name string) ([]byte, error) {
	file, err := openFile(bundle, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSmallFile+1))
	if len(data) > maxSmallFile {
		return nil, fmt.Errorf("%s is longer than %d bytes", name, maxSmallFile)
	}
	return data, readError(name, err)
}

// A lineFile reads the lines of one of a bundle's files. Unlike bufio.Scanner
// it keeps a CR, and reads a very long line in linear time. The zero value is
// an empty file.
type lineFile struct {
	name   string
	limit  int
	file   fs.File
	reader *bufio.Reader
	number int64
	err    error
}

func openLines(bundle fs.FS, name string, limit int) (*lineFile, error) {
	file, err := openFile(bundle, name)
	if err != nil {
		return nil, err
	}
	return &lineFile{name: name, limit: limit, file: file, reader: bufio.NewReaderSize(file, readBufferBytes)}, nil
}

// openOptionalLines takes an absent file for an empty one.
func openOptionalLines(bundle fs.FS, name string, limit int) (*lineFile, error) {
	lines, err := openLines(bundle, name, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return new(lineFile), nil
	}
	return lines, err
}

// next returns a line without its newline, valid until the next call. It
// returns nil at the end of the file, and after a failure, which sets err.
func (f *lineFile) next() []byte {
	if f.file == nil || f.err != nil {
		return nil
	}
	f.number++
	line, err := f.reader.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = f.restOfLine(line)
	}
	content := bytes.TrimSuffix(line, []byte("\n"))
	switch {
	case len(content) > f.limit:
		f.err = fmt.Errorf("line %d of %s is longer than %d bytes", f.number, f.name, f.limit)
	case err != nil && !errors.Is(err, io.EOF):
		f.err = readError(f.name, err)
	case len(line) > 0:
		return content
	}
	return nil
}

// restOfLine reads on past the buffer, to the line's end or just over the limit.
func (f *lineFile) restOfLine(start []byte) (line []byte, err error) {
	var parts [][]byte
	part, length, err := start, len(start), bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) && length <= f.limit {
		parts = append(parts, bytes.Clone(part))
		part, err = f.reader.ReadSlice('\n')
		length += len(part)
	}
	return bytes.Join(append(parts, part), nil), err
}

func (f *lineFile) close() {
	if f.file != nil {
		_ = f.file.Close() // It was only read.
	}
}
