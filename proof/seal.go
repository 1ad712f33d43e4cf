package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// A Hash is a SHA-256 hash.
type Hash = tlog.Hash

// FormatVersion is the "v" of the seals and bundles that this package handles.
const FormatVersion = 1

// TimeLayout is the form of a seal's times, which are in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// maxSize bounds sizes and indexes to what every JSON reader holds exactly.
// It also keeps tlog's proof checks below 2^62, past which they never return.
const maxSize = 1<<53 - 1

// Forever is the RetainUntil of a record that may never be removed, not even by
// order. A removed record's action is gone, so only its seal can say so.
var Forever = time.Date(9999, time.December, 31, 23, 59, 59, 999999000, time.UTC)

// A Seal binds a record to its place in the log. It outlives the record.
type Seal struct {
	Index                   int64
	PrevHash, RecordHash    Hash
	RecordedAt, RetainUntil time.Time
}

// Append appends the seal's canonical bytes to dst. Times are cut to
// microseconds, and must fall in the years 0 to 9999.
func (s Seal) Append(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"index":`...), s.Index, 10)
	dst = hex.AppendEncode(append(dst, `,"prev_hash":"`...), s.PrevHash[:])
	dst = hex.AppendEncode(append(dst, `","record_hash":"`...), s.RecordHash[:])
	dst = s.RecordedAt.UTC().AppendFormat(append(dst, `","recorded_at":"`...), TimeLayout)
	dst = s.RetainUntil.UTC().AppendFormat(append(dst, `","retain_until":"`...), TimeLayout)
	dst = strconv.AppendInt(append(dst, `","v":`...), FormatVersion, 10)
	return append(dst, '}')
}

// RecordHash is the hash of a record that its seal holds.
func RecordHash(record []byte) Hash { return sha256.Sum256(record) }

// EntryHash is an entry's leaf in the tree, and the next seal's PrevHash.
func EntryHash(seal []byte) Hash { return tlog.RecordHash(seal) }

// FirstPrevHash is the PrevHash of seal 0.
func FirstPrevHash(origin string) Hash { return sha256.Sum256([]byte(origin)) }

// Commitment is what a record's vault field holds for an original, which is
// given as canonical JSON.
func Commitment(salt, original []byte) string {
	h := sha256.New()
	h.Write(salt)
	h.Write(original)
	return hex.EncodeToString(h.Sum(nil))
}

var (
	errSealSyntax = errors.New("the seal is not one well-formed JSON object")
	errLaterSeal  = errors.New("the seal is in a later format; use a newer version of Trilha")
)

// The members of a seal, as positions in sealNames.
const (
	sealIndex = iota
	sealPrevHash
	sealRecordHash
	sealRecordedAt
	sealRetainUntil
	sealVersion
)

var sealNames = [...]string{`"index"`, `"prev_hash"`, `"record_hash"`, `"recorded_at"`, `"retain_until"`, `"v"`}

// ParseSeal reads a seal, and ignores members that it does not know.
func ParseSeal(data []byte) (Seal, error) {
	members, err := splitSeal(data)
	if err != nil {
		return Seal{}, errSealSyntax // The decoder's message quotes the input.
	}
	version, _ := parseCount(members[sealVersion])
	if version > FormatVersion {
		return Seal{}, errLaterSeal
	}
	var s Seal
	var valid [len(sealNames)]bool
	valid[sealVersion] = version == FormatVersion
	s.Index, valid[sealIndex] = parseCount(members[sealIndex])
	s.PrevHash, valid[sealPrevHash] = parseSealHash(members[sealPrevHash])
	s.RecordHash, valid[sealRecordHash] = parseSealHash(members[sealRecordHash])
	s.RecordedAt, valid[sealRecordedAt] = parseSealTime(members[sealRecordedAt])
	s.RetainUntil, valid[sealRetainUntil] = parseSealTime(members[sealRetainUntil])
	for i, ok := range valid {
		if !ok {
			return Seal{}, fmt.Errorf("the seal's %s is missing or malformed", sealNames[i])
		}
	}
	return s, nil
}

type sealDecoder struct {
	input bytes.Buffer
	jsontext.Decoder
}

var sealDecoders = sync.Pool{New: func() any { return new(sealDecoder) }}

// splitSeal returns the raw value of each known member, as a part of data.
func splitSeal(data []byte) (members [len(sealNames)][]byte, err error) {
	d := sealDecoders.Get().(*sealDecoder)
	defer sealDecoders.Put(d)
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input)

	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return members, errSealSyntax
	}
	for d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return members, err
		}
		known := len(sealNames) - 1
		for known >= 0 && sealNames[known] != string(name) {
			known--
		}
		value, err := d.ReadValue()
		if err != nil {
			return members, err
		}
		if end := int(d.InputOffset()); known >= 0 {
			members[known] = data[end-len(value) : end]
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return members, err
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return members, errSealSyntax
	}
	return members, nil
}

// parseCount reads a size or an index: decimal digits with no leading zero.
func parseCount(text []byte) (int64, bool) {
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || n > maxSize || (len(text) > 1 && text[0] == '0') {
		return 0, false
	}
	return int64(n), true
}

func parseSealHash(value []byte) (h Hash, ok bool) {
	var lower [2 * len(h)]byte
	if len(value) != len(lower)+2 || value[0] != '"' {
		return h, false
	}
	digits := value[1 : len(value)-1]
	_, err := hex.Decode(h[:], digits)
	hex.Encode(lower[:], h[:])
	return h, err == nil && bytes.Equal(lower[:], digits)
}

func parseSealTime(value []byte) (t time.Time, ok bool) {
	const dot, zone = len(`"2006-01-02T15:04:05`), len(TimeLayout)
	if len(value) != len(TimeLayout)+2 || value[dot] != '.' || value[zone] != 'Z' {
		return t, false
	}
	err := t.UnmarshalJSON(value)
	return t, err == nil
}
