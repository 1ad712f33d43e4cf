package backup

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A File is an open backup. Nothing in it is to be trusted until it has been verified.
type File struct {
	Trails []Trail
	source io.ReaderAt
	zip    *zip.Reader
}

// ErrDamaged is a file that no server wrote, or not as it now is.
var ErrDamaged = errors.New("it is not a whole backup, as trilha backup writes one")

// ErrLaterFormat is a file that this release cannot read.
var ErrLaterFormat = errors.New("a later release wrote it, in backup format")

// maxPartBytes is more than any record or vault entry.
const maxPartBytes = 256 << 20

// Open reads the list of trails from a file, which the caller closes.
func Open(file *os.File) (*File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return open(file, info.Size())
}

func open(source io.ReaderAt, size int64) (*File, error) {
	files, err := zip.NewReader(source, size)
	if err != nil {
		return nil, ErrDamaged
	}
	var m manifest
	var format struct {
		Version int `json:"v"`
	}
	text, err := readSmall(files, manifestName)
	if err == nil && json.Unmarshal(text, &format) == nil && format.Version > FormatVersion {
		return nil, fmt.Errorf("%w %d, and this one reads %d; upgrade Trilha", ErrLaterFormat, format.Version, FormatVersion)
	}
	if err != nil || json.Unmarshal(text, &m) != nil || m.Version != FormatVersion {
		return nil, ErrDamaged
	}
	return &File{m.Trails, source, files}, nil
}

func readSmall(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, 16<<20))
}

func (f *File) bundle(name string) (fs.FS, error) {
	i := slices.IndexFunc(f.zip.File, func(file *zip.File) bool { return file.Name == name+logSuffix && file.Method == zip.Store })
	if i < 0 {
		return nil, ErrDamaged
	}
	offset, err := f.zip.File[i].DataOffset()
	if err != nil {
		return nil, ErrDamaged
	}
	size := int64(f.zip.File[i].CompressedSize64)
	bundle, err := zip.NewReader(io.NewSectionReader(f.source, offset, size), size)
	if err != nil {
		return nil, ErrDamaged
	}
	return bundle, nil
}

// Check reads all of a trail back: its log against its key, and the rest, which
// the server has checked against the log, against the zip's checksums.
func (f *File) Check(t Trail, progress func(done, total int64)) error {
	key, keyErr := proof.ParseKey(t.PublicKey)
	bundle, err := f.bundle(t.Name)
	if err := cmp.Or(err, keyErr); err != nil {
		return err
	}
	if report := proof.VerifyBundle(bundle, proof.Options{Key: key, Progress: progress}); report.Verdict != proof.Intact {
		return fmt.Errorf("its log is %s: %s", report.Verdict, report.Detail)
	}
	for _, suffix := range []string{vaultSuffix, tracesSuffix} {
		for _, err := range f.pairs(t.Name + suffix) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Vault yields a trail's pairs.
func (f *File) Vault(name string) iter.Seq2[vault.Pair, error] { return f.pairs(name + vaultSuffix) }

func (f *File) pairs(name string) iter.Seq2[vault.Pair, error] {
	return func(yield func(vault.Pair, error) bool) {
		file, err := f.zip.Open(name)
		if err != nil {
			yield(vault.Pair{}, ErrDamaged)
			return
		}
		defer func() { _ = file.Close() }()
		for r := bufio.NewReaderSize(file, 64<<10); ; {
			key, err := readPart(r)
			if errors.Is(err, io.EOF) {
				return
			}
			value, valueErr := readPart(r)
			if err != nil || valueErr != nil {
				yield(vault.Pair{}, ErrDamaged)
				return
			}
			if !yield(vault.Pair{Key: key, Value: value}, nil) {
				return
			}
		}
	}
}

// readPart returns io.EOF only between parts.
func readPart(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	n := binary.BigEndian.Uint32(size[:])
	if n == 0 || n > maxPartBytes {
		return nil, ErrDamaged
	}
	part := make([]byte, n)
	if _, err := io.ReadFull(r, part); err != nil {
		return nil, ErrDamaged
	}
	return part, nil
}

// Refill adds a trail's entries to an empty log, and returns their checkpoint.
func (f *File) Refill(ctx context.Context, name string, to *trail.Refill, progress func()) (checkpoint []byte, err error) {
	bundle, err := f.bundle(name)
	if err != nil {
		return nil, err
	}
	sealFile, sealErr := bundle.Open("seals.jsonl")
	recordFile, recordErr := bundle.Open("records.jsonl")
	if checkpoint, err = readSmall(bundle, "checkpoint"); cmp.Or(err, sealErr, recordErr) != nil {
		return nil, ErrDamaged
	}
	nextTrace, stop := iter.Pull2(f.pairs(name + tracesSuffix))
	defer stop()
	seals, records := bufio.NewScanner(sealFile), bufio.NewScanner(recordFile)
	records.Buffer(make([]byte, 64<<10), maxPartBytes)
	for seals.Scan() && records.Scan() {
		e := proof.Entry{Seal: seals.Bytes(), Record: records.Bytes()}
		var trace vault.Pair
		if bytes.Equal(e.Record, []byte("null")) {
			e.Record = nil
			trace, err, _ = nextTrace()
		}
		if err == nil {
			err = cmp.Or(ctx.Err(), to.Add(ctx, e, trace.Value))
		}
		if err != nil {
			return nil, err
		}
		progress()
	}
	if seals.Err() != nil || records.Err() != nil {
		return nil, ErrDamaged
	}
	return checkpoint, nil
}
