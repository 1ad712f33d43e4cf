package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func writeCertificate(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(nil)
	st.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	st.Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	st.Check(t, err)

	certFile, keyFile, roots = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem"), x509.NewCertPool()
	st.Check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	st.Check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots.AppendCertsFromPEM([]byte(st.ReadFile(t, certFile)))
	return certFile, keyFile, roots
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	var roots *x509.CertPool
	cfg.TLSCert, cfg.TLSKey, roots = writeCertificate(t)

	mismatched := cfg
	_, mismatched.TLSKey, _ = writeCertificate(t)
	if _, err := st.TryStart(t, mismatched); err == nil || !strings.Contains(err.Error(), "tls.key") {
		t.Fatalf("with another certificate's key: %v", err)
	}
	if _, err := os.Stat(cfg.Data); err == nil {
		t.Error("a server that could not listen made a folder")
	}

	s := st.Start(t, cfg)
	for _, isHTTP2 := range []bool{false, true} {
		protocols := new(http.Protocols)
		protocols.SetHTTP1(!isHTTP2)
		protocols.SetHTTP2(isHTTP2)
		c := s.Client
		c.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, Protocols: protocols}}
		resp, err := c.HTTP.Head(s.URL + "/healthz")
		st.Check(t, err)
		if st.Check(t, resp.Body.Close()); resp.TLS == nil || (resp.ProtoMajor == 2) != isHTTP2 {
			t.Errorf("the answer came over %s", resp.Proto)
		}
		c.Record(st.Pix)
		c.Post("/v1/events", strings.Repeat(" ", trilha.MaxRequestBytes+1)).Refused(http.StatusRequestEntityTooLarge)
		if lines := c.Get("/v1/export?format=jsonl").OK(); strings.Count(lines, "\n") != 1 {
			t.Errorf("the export has %s", lines)
		}
		c.HTTP.CloseIdleConnections()
	}
	plain := s.Client
	plain.URL = strings.Replace(s.URL, "https", "http", 1)
	if answer, err := plain.Try(http.MethodGet, "/healthz", ""); err == nil && answer.Status != http.StatusBadRequest {
		t.Errorf("plain HTTP got %d", answer.Status)
	}
}

func TestASecondServerIsRefused(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	if _, err := st.TryStart(t, s.Config); err == nil {
		t.Fatal("two servers have one folder")
	}
	sameAddress := st.Config(t)
	sameAddress.Listen = strings.TrimPrefix(s.URL, "http://")
	if _, err := st.TryStart(t, sameAddress); err == nil || !strings.Contains(err.Error(), "--listen") {
		t.Errorf("on the same address: %v", err)
	}

	if url, err := server.ReadURL(s.Config.Data); url != s.URL {
		t.Errorf("the folder names %q as its server: %v", url, err)
	}
	s.Record(st.Pix)
	s.MustBeIntact()
	s.Stop()
	if url, err := server.ReadURL(s.Config.Data); err == nil {
		t.Errorf("a stopped server's folder names %s", url)
	}
}
