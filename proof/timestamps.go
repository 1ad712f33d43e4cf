package proof

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"
)

const timestampsName = anchorsName + "/timestamps.jsonl"

// A Timestamp is a checkpoint that an authority has dated, with the proof that
// the bundle's checkpoint extends it.
type Timestamp struct {
	Anchor
	// Response is an RFC 3161 TimeStampResp, whose data is the signed checkpoint.
	Response []byte
}

// timestampLine is a line of timestampsName.
type timestampLine struct {
	Checkpoint  string   `json:"checkpoint"`
	Consistency []string `json:"consistency"`
	Response    []byte   `json:"response"`
}

func appendTimestampLine(dst []byte, t Timestamp) ([]byte, error) {
	line := timestampLine{Checkpoint: string(t.Checkpoint), Response: t.Response}
	for _, hash := range t.Proof {
		line.Consistency = append(line.Consistency, hash.String())
	}
	data, err := json.Marshal(line)
	return append(dst, data...), err
}

// ParseRoots reads the PEM certificates of the timestamp authorities to trust.
func ParseRoots(pem string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(tidy([]byte(pem))) {
		return nil, errors.New("it has no certificate in PEM form")
	}
	return roots, nil
}

// A Dating is what a timestamp says: its data existed by Time.
type Dating struct {
	Time  time.Time
	Nonce *big.Int
}

// OpenTimestamp checks that response is about data, and that its signer was then
// certified for timestamps by one of roots. It does not look for revocations.
func OpenTimestamp(response, data []byte, roots *x509.CertPool) (Dating, error) {
	malformed := errors.New("it is a refusal, or is malformed, or does not match its signature")
	stamp, err := timestamp.ParseResponse(response)
	if err != nil {
		return Dating{}, malformed
	}
	token, err := pkcs7.Parse(stamp.RawToken)
	if err != nil {
		return Dating{}, malformed
	}
	if sum := sha256.Sum256(data); stamp.HashAlgorithm != crypto.SHA256 || !bytes.Equal(stamp.HashedMessage, sum[:]) {
		return Dating{}, errors.New("it is for another checkpoint")
	}
	// x509 would let a certificate that states no use pass for any.
	signer := token.GetOnlySigner()
	if signer == nil || !slices.Contains(signer.ExtKeyUsage, x509.ExtKeyUsageTimeStamping) {
		return Dating{}, errors.New("it has no timestamp authority's certificate")
	}
	chain := x509.VerifyOptions{
		Roots:         cmp.Or(roots, x509.NewCertPool()), // With nil, no chain would be checked.
		Intermediates: x509.NewCertPool(), CurrentTime: stamp.Time, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	}
	for _, certificate := range token.Certificates {
		chain.Intermediates.AddCert(certificate)
	}
	if token.VerifyWithOpts(chain) != nil {
		return Dating{}, errors.New("its authority is not one that the given roots certify at that time")
	}
	return Dating{stamp.Time.Add(stamp.Accuracy.Abs()).UTC(), stamp.Nonce}, nil
}

// readTimestamps returns by when each stretch of the log existed. It needs no
// signature of the trail's: the proof ties each checkpoint to the bundle's.
func (v *verifier) readTimestamps(bundle fs.FS) (spans []Span, err error) {
	lines, err := openOptionalLines(bundle, timestampsName, maxSmallFile)
	if err != nil {
		return nil, err
	}
	defer lines.close()
	var first int64
	for text := lines.next(); text != nil; text = lines.next() {
		size, by, err := v.openTimestampLine(text, first)
		if err != nil {
			v.flag(Altered, noIndex, "The timestamp on line %d of %s is refused: %v.", lines.number, timestampsName, err)
			return nil, nil
		}
		spans, first = append(spans, Span{First: first, Last: size - 1, By: by}), size
	}
	return spans, lines.err
}

func (v *verifier) openTimestampLine(text []byte, previousSize int64) (size int64, by time.Time, err error) {
	var line timestampLine
	if json.Unmarshal(text, &line) != nil {
		return 0, by, errors.New("the line is malformed")
	}
	c, err := ParseCheckpoint([]byte(line.Checkpoint))
	if err != nil || c.Size <= previousSize {
		return 0, by, errors.New("its checkpoint is malformed or out of order")
	}
	dating, err := OpenTimestamp(line.Response, []byte(line.Checkpoint), v.opts.TimestampRoots)
	if err != nil {
		return 0, by, err
	}
	if path, ok := parseBase64Hashes(line.Consistency); !ok || !v.checkpoint.Extends(c, path) {
		return 0, by, fmt.Errorf("the log does not begin with the %d entries that it dates, so its tail was dropped or its history rewritten", c.Size)
	}
	return c.Size, dating.Time, nil
}
