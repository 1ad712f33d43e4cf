// Package anchortest gives tests a timestamp authority whose clock they set.
package anchortest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"io"
	"net/http"
	"time"

	"github.com/digitorus/timestamp"
)

// An Authority has a certificate from a root of its own, valid from 2020 to 2100.
type Authority struct {
	Roots       *x509.CertPool
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes one whose certificate is for the given uses.
func NewAuthority(uses ...x509.ExtKeyUsage) *Authority {
	root, rootKey := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "root"}, IsCA: true, BasicConstraintsValid: true}, nil, nil)
	a := &Authority{Roots: x509.NewCertPool()}
	a.Roots.AddCert(root)
	a.certificate, a.key = issue(&x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, ExtKeyUsage: uses}, root, rootKey)
	return a
}

func issue(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore, template.NotAfter = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)))), key
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Date returns a response that data existed at a time.
func (a *Authority) Date(data string, at time.Time) []byte {
	sum := sha256.Sum256([]byte(data))
	return a.Answer(&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: sum[:], Certificates: true}, at)
}

// Answer returns the response to a request.
func (a *Authority) Answer(r *timestamp.Request, at time.Time) []byte {
	stamp := timestamp.Timestamp{
		HashAlgorithm: r.HashAlgorithm, HashedMessage: r.HashedMessage, Nonce: r.Nonce, AddTSACertificate: r.Certificates,
		Time: at.UTC(), Policy: asn1.ObjectIdentifier{1, 2, 3, 4},
	}
	return must(stamp.CreateResponseWithOpts(a.certificate, a.key, crypto.SHA256))
}

// Serve answers requests over HTTP.
func Serve(answer func(*timestamp.Request) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, _ := io.ReadAll(r.Body) // A part does not parse.
		if request, err := timestamp.ParseRequest(query); err == nil {
			_, _ = w.Write(answer(request))
		}
	}
}
