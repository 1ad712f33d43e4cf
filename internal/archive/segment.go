package archive

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

// A segment is some consecutive entries, in objects of gzipped lines:
//
//	ORIGIN/END-COUNT.seals.gz            a header, and then the seals
//	ORIGIN/END-COUNT.records-YYYY-MM.gz  the records whose retain_until is in that month
//
// So a short-lived record is not locked for as long as its neighbours, and its
// seal outlives it. The seals are written last, and alone make the segment exist.
type segment struct {
	span
	head  Head
	lines [][]byte
	seals []proof.Seal
	// isLater is one in a later format, of which only the head is read.
	isLater bool
}

// FormatVersion is that of a segment. Every later one must keep the name of the
// seals and the fields of a stamp, so that this release knows what it cannot read.
const FormatVersion = 1

// A Head is a checkpoint in the archive, whose signature has been checked.
type Head struct {
	proof.Checkpoint
	Signed    []byte
	handovers [][]byte
}

// A span is the indexes from first up to, but without, end.
type span struct{ first, end int64 }

const (
	maxEntries = 8192
	// segmentBytes ends a segment, and the largest record may take it up to maxObjectBytes.
	segmentBytes   = 4 << 20
	maxObjectBytes = 40 << 20
)

const sealsPart = "seals"

func recordsPart(retainUntil time.Time) string { return "records-" + retainUntil.Format("2006-01") }

// The end is first, so that a listing gives the segments in an order in which they join up.
func (s span) name(part string) string {
	return fmt.Sprintf("%016d-%d.%s.gz", s.end, s.end-s.first, part)
}

var nameForm = regexp.MustCompile(`^(\d{16})-([1-9]\d{0,3})\.(seals|records-\d{4}-\d\d)\.gz$`)

func parseName(name string) (s span, part string, ok bool) {
	parts := nameForm.FindStringSubmatch(name)
	if parts == nil {
		return span{}, "", false
	}
	end, _ := strconv.ParseInt(parts[1], 10, 64) // Both are digits, and few enough.
	count, _ := strconv.ParseInt(parts[2], 10, 64)
	return span{end - count, end}, parts[3], count <= min(end, maxEntries)
}

// A header proves that the segment's last seal, which links to all before it, is in a signed log.
type header struct {
	stamp
	Proof tlog.RecordProof `json:"proof"`
}

// A stamp is what a header has in every format.
type stamp struct {
	Version    int    `json:"v"`
	Checkpoint string `json:"checkpoint"`
	// Handovers lead from the trail's first key to the one that signed.
	Handovers []string `json:"handovers,omitempty"`
}

func (s stamp) handovers() (notes [][]byte) {
	for _, handover := range s.Handovers {
		notes = append(notes, []byte(handover))
	}
	return notes
}

// parseSegment returns nil unless text is the seals of s in a log that key signed.
func parseSegment(s span, text []byte, key note.Verifier) *segment {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	var h header
	if json.Unmarshal(first, &h.stamp) != nil || h.Version < FormatVersion {
		return nil
	}
	seg := &segment{span: s, head: Head{Signed: []byte(h.Checkpoint), handovers: h.handovers()}, isLater: h.Version > FormatVersion}
	keys, err := proof.FollowKeys(key, seg.head.handovers)
	if err == nil {
		seg.head.Checkpoint, err = keys.OpenCheckpoint(seg.head.Signed)
	}
	if err != nil || seg.head.Origin != key.Name() || seg.head.Size < s.end {
		return nil
	}
	if seg.isLater {
		return seg
	}
	if json.Unmarshal(first, &h) != nil {
		return nil
	}
	var last proof.Hash
	for line := range bytes.Lines(rest) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		seal, err := proof.ParseSeal(line)
		if err != nil || seal.Index != s.first+int64(len(seg.seals)) || seal.Index >= s.end || seal.Index > s.first && seal.PrevHash != last {
			return nil
		}
		seg.lines, seg.seals, last = append(seg.lines, line), append(seg.seals, seal), proof.EntryHash(line)
	}
	if int64(len(seg.seals)) != s.end-s.first || tlog.CheckRecord(h.Proof, seg.head.Size, seg.head.Root, s.end-1, last) != nil {
		return nil
	}
	return seg
}

// hashBefore returns the hash of the entry before an index from first to end.
func (s *segment) hashBefore(index int64) proof.Hash {
	if index == s.end {
		return proof.EntryHash(s.lines[len(s.lines)-1])
	}
	return s.seals[index-s.first].PrevHash
}

func compress(text []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(text) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

// decompress returns nil for what no server wrote.
func decompress(data []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(r, maxObjectBytes))
	if err != nil {
		return nil
	}
	return text
}
