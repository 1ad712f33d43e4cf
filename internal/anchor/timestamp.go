package anchor

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// An authority speaks RFC 3161 over HTTP. It is sent only a hash.
type authority struct {
	address string
	roots   *x509.CertPool
}

// NewAuthority returns a timestamp authority that roots certify. every may be zero.
func NewAuthority(address string, roots *x509.CertPool, every time.Duration) Target {
	return Target{Anchor: authority{address, roots}, ID: timestampID, Name: "the timestamp authority", Every: cmp.Or(every, 10*time.Minute)}
}

func (a authority) Publish(ctx context.Context, _ *trail.Trail, head trail.Head) (Evidence, error) {
	sum, nonce := sha256.Sum256(head.Signed), make([]byte, 8)
	rand.Read(nonce)
	request := timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: sum[:], Certificates: true, Nonce: new(big.Int).SetBytes(nonce)}
	query, err := request.Marshal()
	if err != nil {
		return Evidence{}, err
	}
	status, response, err := post(ctx, a.address, "application/timestamp-query", query)
	if err != nil || status != http.StatusOK {
		return Evidence{}, cmp.Or(err, fmt.Errorf("it answered %d", status))
	}
	dating, err := proof.OpenTimestamp(response, head.Signed, a.roots)
	if err == nil && (dating.Nonce == nil || dating.Nonce.Cmp(request.Nonce) != 0) {
		err = errors.New("it answers another request")
	}
	if err != nil {
		return Evidence{}, fmt.Errorf("its timestamp was refused: %w", err)
	}
	return Evidence{Timestamp: response}, nil
}

// Latest is nothing: an authority does not remember.
func (authority) Latest(context.Context, *trail.Trail) (Known, error) { return Known{}, nil }
