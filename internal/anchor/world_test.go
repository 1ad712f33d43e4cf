package anchor_test

import (
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/anchor/anchortest"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/findings"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/witness"
	"github.com/trilha-audit/trilha/proof"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onRequest is so long a turn that, after a start, only a test publishes.
const onRequest = 1000 * time.Hour

// A party is an outside service that can be made to hang.
type party struct {
	url       string
	isHanging atomic.Bool
	hung      atomic.Int64
	release   chan struct{}
}

func startParty(t testing.TB, handler http.Handler) *party {
	p := &party{release: make(chan struct{})}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.isHanging.Load() {
			handler.ServeHTTP(w, r)
			return
		}
		p.hung.Add(1)
		defer p.hung.Add(-1)
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-p.release:
			w.WriteHeader(http.StatusServiceUnavailable)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(service.Close)
	p.url = service.URL
	return p
}

func (p *party) recover() {
	if p.isHanging.Swap(false) {
		close(p.release)
	}
}

// A peer is a witness of one trail.
type peer struct {
	*party
	publicKey, dir string
}

func ourWitness(t testing.TB, trailKeys ...string) peer {
	dir := t.TempDir()
	var keys []note.Verifier
	for _, key := range trailKeys {
		keys = append(keys, must(proof.ParseKey(key)))
	}
	w := must(witness.Open(dir, "ours.example", keys, slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { st.Check(t, w.Close()) })
	return peer{startParty(t, w.Handler()), w.PublicKey(), dir}
}

func (p peer) target(every time.Duration) anchor.Target {
	return must(anchor.NewWitness(p.url, p.publicKey, every))
}

func (p peer) policy() *proof.Policy {
	return must(proof.ParsePolicy("witness w " + p.publicKey + "\nquorum w"))
}

var authority = anchortest.NewAuthority(x509.ExtKeyUsageTimeStamping)

func startAuthority(t testing.TB, now func() time.Time) *party {
	return startParty(t, anchortest.Serve(func(r *timestamp.Request) []byte { return authority.Answer(r, now()) }))
}

// A clock runs ahead of the true one, or behind it.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time       { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *clock) pass(d time.Duration) { c.offset.Add(int64(d)) }

// create makes a trail, and returns its public key.
func create(t testing.TB, cfg config.Config) string {
	s := st.Start(t, cfg)
	s.Stop()
	return strings.TrimSpace(st.ReadFile(t, s.Started.KeyFile))
}

func with(cfg config.Config, targets ...anchor.Target) config.Config {
	cfg.Anchors = &anchor.Settings{Targets: targets}
	return cfg
}

// copyOf is what an administrator can take of a stopped server: its log, and its real keys.
func copyOf(t testing.TB, cfg config.Config) config.Config {
	from := cfg.Data
	cfg.Data = filepath.Join(t.TempDir(), "data")
	st.Check(t, os.CopyFS(cfg.Data, os.DirFS(from)))
	return cfg
}

func pay(s *st.Server, prefix string, count int) {
	s.T.Helper()
	for i := range count {
		s.Record(st.Event(fmt.Sprint(prefix, i), "pay", "ana"))
	}
}

func publish(s *st.Server) anchor.Reach {
	s.T.Helper()
	reach := s.Post("/v1/anchors", "").As[anchor.Reach]()
	for _, status := range reach.Anchors {
		if status.Failure != "" {
			s.T.Fatalf("%s failed: %s", status.Name, status.Failure)
		}
	}
	return reach
}

func wantBundle(s *st.Server, opts proof.Options, want proof.Verdict, says string, filters ...string) proof.Report {
	s.T.Helper()
	opts.Key, opts.Selection = s.Trust().Key, len(filters) > 0
	report := proof.VerifyBundle(s.Bundle(api.BundleRequest{}, filters...), opts)
	if report.Verdict != want || !strings.Contains(report.Detail, says) {
		s.T.Fatalf("got %+v, want %s and %q", report, want, says)
	}
	return report
}

func openFindings(s *st.Server, kind findings.Kind) int {
	return len(s.Get("/v1/findings?kind=" + string(kind)).As[findings.Listing]().Findings)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}
