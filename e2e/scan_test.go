//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
	"golang.org/x/crypto/chacha20"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// scan returns the places under root, a folder or a file, that hold any of
// texts, whatever their letter case and punctuation. It reads every file as it
// is, and also what is encoded in it: "000004.sst (table)", "000002.log (wal)",
// "all.zip (records.jsonl)". Deleted and overwritten values count too.
//
// What it cannot decode fails the test.
func scan(t *testing.T, root string, texts ...string) []string {
	t.Helper()
	return scanner{}.run(t, root, texts)
}

// scanWithKey is scan by somebody who has a vault key, as its file spells it. It
// decrypts whatever could be sealed at any offset of any file: "000004.sst (decrypted)".
func scanWithKey(t *testing.T, root, vaultKey string, texts ...string) []string {
	t.Helper()
	secret, err := hex.DecodeString(strings.TrimSpace(vaultKey))
	st.Check(t, err)
	material, err := hkdf.Key(sha256.New, secret, nil, "trilha vault 1", 65)
	st.Check(t, err)
	return scanner{key: material[:32], keyNumber: material[64]}.run(t, root, texts)
}

func (s scanner) run(t *testing.T, root string, texts []string) []string {
	t.Helper()
	s.places = map[string]bool{}
	for _, text := range texts {
		s.wanted = append(s.wanted, fold([]byte(text)))
	}
	// A running server may be half way through a table, or delete one.
	err := filepath.WalkDir(root, s.file)
	for tries := 0; err != nil && tries < 20; tries++ {
		time.Sleep(100 * time.Millisecond)
		err = filepath.WalkDir(root, s.file)
	}
	st.Check(t, err)
	return slices.Sorted(maps.Keys(s.places))
}

// dump writes the bytes of a database's log, index and vault to a file, for a scan.
func dump(t *testing.T, url, path string) {
	t.Helper()
	var all []byte
	st.Check(t, pgtest.Connect(t, url).QueryRow(t.Context(), `SELECT string_agg(part, '') FROM (
		SELECT seal || coalesce(record, trace) FROM trilha.records
		UNION ALL SELECT key || value FROM trilha.search
		UNION ALL SELECT key || value FROM trilha_vault.pairs) parts (part)`).Scan(&all))
	st.Check(t, os.WriteFile(path, all, 0o600))
}

// fold keeps only ASCII letters, in lower case, and digits.
func fold(data []byte) []byte {
	folded := make([]byte, 0, len(data))
	for _, b := range data {
		if lower := b | 0x20; 'a' <= lower && lower <= 'z' || '0' <= b && b <= '9' {
			folded = append(folded, lower)
		}
	}
	return folded
}

type scanner struct {
	wanted [][]byte
	places map[string]bool
	// keyNumber is the first byte of whatever key has sealed.
	key       []byte
	keyNumber byte
}

// look decrypts without authenticating, so it needs neither the end of a value nor its owner.
func (s scanner) look(place string, data []byte) {
	s.match(place, data)
	const header, longest = 1 + chacha20.NonceSizeX, 1024
	for at := 0; s.key != nil && at+header < len(data); at++ {
		if nonce := data[at+1 : at+header]; data[at] == s.keyNumber && bytes.Count(nonce, []byte{0}) < len(nonce)/2 {
			stream, _ := chacha20.NewUnauthenticatedCipher(s.key, nonce) // Both have the right size.
			stream.SetCounter(1)
			plain := slices.Clone(data[at+header : min(at+header+longest, len(data))])
			stream.XORKeyStream(plain, plain)
			s.match(place+" (decrypted)", plain)
		}
	}
}

func (s scanner) match(place string, data []byte) {
	folded := fold(data)
	if slices.ContainsFunc(s.wanted, func(text []byte) bool { return bytes.Contains(folded, text) }) {
		s.places[place] = true
	}
}

func (s scanner) file(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	if s.look(path+" (name)", []byte(entry.Name())); entry.IsDir() {
		return s.writeAheadLogs(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	switch s.look(path, data); filepath.Ext(path) {
	case ".sst":
		err = s.table(path, data)
	case ".zip":
		err = s.archive(path, data)
	case ".blob":
		err = errors.New("the scan cannot read values that are kept apart from their tables")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// tableOptions has the names of the store's key orders. A scan from the first
// key to the last compares none, so any order will do for each.
var tableOptions = func() sstable.ReaderOptions {
	opts := sstable.ReaderOptions{Comparers: sstable.Comparers{}, KeySchemas: sstable.KeySchemas{}}
	for _, name := range []string{pebble.DefaultComparer.Name, "trilha.index.1"} {
		comparer := *pebble.DefaultComparer
		comparer.Name = name
		schema := colblk.DefaultKeySchema(&comparer, 16)
		opts.Comparers[name], opts.KeySchemas[schema.Name] = &comparer, &schema
	}
	return opts
}()

func (s scanner) table(path string, data []byte) (err error) {
	table, err := sstable.NewMemReader(data, tableOptions)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Close()) }()
	pairs, err := table.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pairs.Close()) }()
	for pair := pairs.First(); pair != nil; pair = pairs.Next() {
		value, _, err := pair.Value(nil)
		if err != nil {
			return err
		}
		s.look(path+" (table)", slices.Concat(pair.K.UserKey, value))
	}

	// The bounds of a deleted range are keys too, in a block of their own.
	deletions, err := table.NewRawRangeDelIter(context.Background(), sstable.NoFragmentTransforms, sstable.NoReadEnv)
	if err != nil || deletions == nil {
		return err
	}
	defer deletions.Close()
	span, err := deletions.First()
	for ; span != nil; span, err = deletions.Next() {
		s.look(path+" (table)", slices.Concat(span.Start, span.End))
	}
	return err
}

// writeAheadLogs joins the records that a header cuts in two every 32 KiB.
func (s scanner) writeAheadLogs(dir string) error {
	logs, err := wal.Scan(wal.Dir{FS: vfs.Default, Dirname: dir})
	for _, log := range logs {
		_, path := log.SegmentLocation(0)
		records := log.OpenForRead()
		// After the last record comes a torn one, or what a reused file held
		// before. Those are left to the scan of the file as it is.
		for record, _, end := records.NextRecord(); end == nil; record, _, end = records.NextRecord() {
			data, readErr := io.ReadAll(record)
			s.look(path+" (wal)", data)
			err = errors.Join(err, readErr)
		}
		err = errors.Join(err, records.Close())
	}
	return err
}

func (s scanner) archive(path string, data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	return fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		member, err := fs.ReadFile(archive, name)
		s.look(path+" ("+name+")", member)
		return err
	})
}
