package proof

import (
	"archive/zip"
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/flate"
	"golang.org/x/mod/sumdb/tlog"
)

//go:embed bundle_readme.md
var bundleReadme []byte

// Contents is what goes into a bundle.
type Contents struct {
	Selection  bool
	Checkpoint []byte
	// Entries is in ascending order, and is ranged over more than once.
	Entries iter.Seq2[Entry, error]
	// Prove proves an entry of a selection against Checkpoint.
	Prove   func(index int64) (tlog.RecordProof, error)
	Anchors []Anchor
	// Handovers are all of the log's, each in the place of an anchor's checkpoint.
	Handovers []Anchor
	// Timestamps is in ascending order of size, or nil.
	Timestamps iter.Seq2[Timestamp, error]
	// Originals is in ascending order of index, or nil if not asked for.
	Originals iter.Seq2[Original, error]
}

// WriteBundle streams a bundle to w as a zip. It does not verify what it is
// given. After an error the zip is left unfinished, so that no reader opens it.
func WriteBundle(w io.Writer, c Contents) error {
	files, err := c.files()
	if err != nil {
		return fmt.Errorf("write bundle: %w", err)
	}
	// The zip writer keeps a large enough buffer, rather than add its own of 4 KiB.
	archive := zip.NewWriter(bufio.NewWriterSize(w, 64<<10))
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	now := time.Now()
	for _, file := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: file.name, Method: zip.Deflate, Modified: now})
		if err == nil {
			err = file.write(w)
		}
		if err != nil {
			return fmt.Errorf("write bundle: %s: %w", file.name, err)
		}
	}
	return archive.Close()
}

type bundleFile struct {
	name  string
	write func(io.Writer) error
}

func (c Contents) files() ([]bundleFile, error) {
	if c.Entries == nil || (c.Selection && c.Prove == nil) {
		return nil, errors.New("a bundle needs Entries, and a selection also Prove")
	}
	kind := kindFull
	if c.Selection {
		kind = kindSelection
	}
	files := []bundleFile{
		wholeFile(manifestName, fmt.Appendf(nil, "{\"kind\":%q,\"v\":%d}\n", kind, FormatVersion)),
		wholeFile(readmeName, bundleReadme),
		wholeFile(checkpointName, tidy(c.Checkpoint)),
		fileOfLines(sealsName, c.Entries, maxShortLine, appendSealLine),
		fileOfLines(recordsName, c.Entries, maxLongLine, appendRecordLine),
	}
	if c.Selection {
		files = append(files, fileOfLines(proofsName, c.Entries, maxShortLine, c.appendProofLine))
	}
	if c.Originals != nil {
		files = append(files, fileOfLines(originalsName, c.Originals, maxLongLine, appendOriginalLine))
	}
	if c.Timestamps != nil {
		files = append(files, fileOfLines(timestampsName, c.Timestamps, maxSmallFile, appendTimestampLine))
	}
	anchors, anchorsErr := anchorFiles(anchorsName, c.Anchors)
	handovers, handoversErr := anchorFiles(keysName, c.Handovers)
	return slices.Concat(files, anchors, handovers), errors.Join(anchorsErr, handoversErr)
}

// anchorFiles puts all the signatures on one checkpoint in one file.
func anchorFiles(folder string, anchors []Anchor) (files []bundleFile, err error) {
	bySize := make(map[int64]Anchor)
	for _, anchor := range anchors {
		c, err := ParseCheckpoint(anchor.Checkpoint)
		if err != nil {
			return nil, fmt.Errorf("anchor: %w", err)
		}
		anchor.Checkpoint = tidy(anchor.Checkpoint)
		if first, seen := bySize[c.Size]; seen {
			if other, _ := ParseCheckpoint(first.Checkpoint); other != c {
				return nil, fmt.Errorf("two anchors of size %d disagree", c.Size)
			}
			for line := range bytes.Lines(anchor.Checkpoint) {
				if bytes.HasPrefix(line, []byte("— ")) && !bytes.Contains(first.Checkpoint, line) {
					first.Checkpoint = append(first.Checkpoint, line...)
				}
			}
			anchor = first
		}
		bySize[c.Size] = anchor
	}
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		var consistency []byte
		for _, hash := range bySize[size].Proof {
			consistency = fmt.Appendln(consistency, hash)
		}
		name := fmt.Sprintf("%s/%d", folder, size)
		files = append(files, wholeFile(name+anchorSuffix, bySize[size].Checkpoint), wholeFile(name+consistencySuffix, consistency))
	}
	return files, nil
}

func wholeFile(name string, content []byte) bundleFile {
	return bundleFile{name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

func fileOfLines[T any](name string, items iter.Seq2[T, error], limit int, appendLine func([]byte, T) ([]byte, error)) bundleFile {
	return bundleFile{name, func(w io.Writer) error {
		var line []byte
		number := 0
		for item, err := range items {
			if err != nil {
				return err
			}
			number++
			if line, err = appendLine(line[:0], item); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
			if len(line) > limit || bytes.IndexByte(line, '\n') >= 0 {
				return fmt.Errorf("line %d is too long or holds a newline, so the stored data is damaged; verify the trail", number)
			}
			line = append(line, '\n')
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	}}
}

func appendSealLine(dst []byte, e Entry) ([]byte, error) { return append(dst, e.Seal...), nil }

func appendRecordLine(dst []byte, e Entry) ([]byte, error) {
	if e.Record == nil {
		return append(dst, removedLine...), nil
	}
	return append(dst, e.Record...), nil
}

func (c Contents) appendProofLine(dst []byte, e Entry) ([]byte, error) {
	seal, err := ParseSeal(e.Seal)
	if err != nil {
		return nil, err
	}
	proof, err := c.Prove(seal.Index)
	if err != nil {
		return nil, err
	}
	hashes, err := json.Marshal(proof)
	return fmt.Appendf(dst, `{"hashes":%s,"index":%d}`, hashes, seal.Index), err
}

// appendOriginalLine copies the value as it is, since those bytes are hashed.
func appendOriginalLine(dst []byte, o Original) ([]byte, error) {
	pointer, err := jsontext.AppendQuote(nil, o.Pointer)
	return fmt.Appendf(dst, `{"index":%d,"pointer":%s,"salt":"%x","value":%s}`, o.Index, pointer, o.Salt, o.Value), err
}
