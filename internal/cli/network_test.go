package cli

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A shell runs commands in this process, with an environment of its own.
type shell struct {
	t       *testing.T
	environ []string
}

func shellFor(t *testing.T, url, token string) shell {
	return shell{t, []string{"TRILHA_URL=" + url, "TRILHA_TOKEN=" + token}}
}

func (s shell) pipe(stdin io.Reader, wantCode int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, notes bytes.Buffer
	if code := run(s.t.Context(), append([]string{"trilha"}, args...), s.environ, stdin, &out, &notes); code != wantCode {
		s.t.Errorf("trilha %v: exit code %d, want %d\n%s", args, code, wantCode, &notes)
	}
	return out.String(), notes.String()
}

func (s shell) run(wantCode int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	return s.pipe(nil, wantCode, args...)
}

func (s shell) wantEvents(n int) {
	s.t.Helper()
	if lines, _ := s.run(0, "export", "--format", "jsonl"); strings.Count(lines, "\n") != n {
		s.t.Errorf("the trail has %d events, want %d", strings.Count(lines, "\n"), n)
	}
}

// through returns a shell whose requests, counted from 1, meet meddle on their way to s.
func through(t *testing.T, s *st.Server, meddle func(n int64, w http.ResponseWriter, r *http.Request, forward http.Handler)) shell {
	target, err := url.Parse(s.URL)
	st.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(requests.Add(1), w, r, forward) }))
	t.Cleanup(proxy.Close)
	return shellFor(t, proxy.URL, s.Token)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func TestALostAnswerIsRetriedWithoutDuplicates(t *testing.T) {
	t.Parallel()
	sh := through(t, st.Start(t, st.Config(t)), func(n int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if n == 1 {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	})
	_, notes := sh.pipe(strings.NewReader(loginLines(3)), 0, "record", "-")
	wantText(t, notes, "Trying again")
	sh.wantEvents(3)
}

func TestResumingSettlesAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	for name, isRecorded := range map[string]bool{"recorded": true, "lost": false} {
		t.Run(name, func(t *testing.T) {
			sh := through(t, st.Start(t, st.Config(t)), func(n int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if n != 2 {
					forward.ServeHTTP(w, r)
					return
				}
				if isRecorded {
					forward.ServeHTTP(httptest.NewRecorder(), r)
				}
				w.WriteHeader(http.StatusInternalServerError)
			})
			input := filepath.Join(t.TempDir(), "events.jsonl")
			st.Check(t, os.WriteFile(input, []byte(loginLines(10_002)), 0o600))
			_, report := sh.run(2, "record", input)
			wantText(t, report, "Recorded:      events 1 to 5000 ", "Unknown:       events 5001 to 10000 ", "Not recorded:  anything from event 10001 on")
			point := regexp.MustCompile(`record --resume (\S+)`).FindStringSubmatch(report)
			if point == nil {
				t.Fatal("no way to resume")
			}
			sh.run(0, "record", "--resume", point[1], input)
			sh.wantEvents(10_002)
		})
	}
}

func TestAnIdlePipeIsRecordedAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	ctx, interrupt := context.WithCancel(t.Context())
	input, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	go func() { _, _ = io.WriteString(feed, loginLines(2)) }()

	// With --json, the first output is the receipts of the events so far.
	var notes bytes.Buffer
	sh := shellFor(t, s.URL, s.Token)
	if code := run(ctx, []string{"trilha", "record", "-", "--json"}, sh.environ, input, onWrite(interrupt), &notes); code != 2 {
		t.Errorf("exit code %d", code)
	}
	wantText(t, notes.String(), "interrupted", "Recorded:      events 1 to 2 ", "Not recorded:  anything from event 3 on")
	sh.wantEvents(2)
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestSearchFillsItsPage(t *testing.T) {
	t.Parallel()
	// The server may end any page early. This one always does.
	sh := through(t, st.Start(t, st.Config(t)), func(_ int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if query := r.URL.Query(); query.Has("limit") {
			query.Set("limit", "1")
			r.URL.RawQuery = query.Encode()
		}
		forward.ServeHTTP(w, r)
	})
	sh.pipe(strings.NewReader(loginLines(5)), 0, "record", "-")
	page, _ := sh.run(0, "search", "--limit", "4")
	wantText(t, page, "u5", "u4", "u3", "u2", "4 events", "There may be more")
	if page, _ = sh.run(0, "search"); !strings.Contains(page, "5 events") || strings.Contains(page, "--cursor") {
		t.Errorf("the whole search printed:\n%s", page)
	}
}

func TestJSONIsTheAPIsByteForByte(t *testing.T) {
	t.Parallel()
	var answer atomic.Value
	sh := through(t, st.Start(t, st.Config(t)), func(_ int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		copied := httptest.NewRecorder()
		forward.ServeHTTP(copied, r)
		answer.Store(copied.Body.String())
		_, _ = copied.Body.WriteTo(w)
	})
	sh.pipe(strings.NewReader(`{"event_id":"e","action":"a","actor":{"id":"x"},"input":"<é>",
		"metadata":{"n":[2300.10,9007199254740993,1E3,-0],"text":"<&>\u2028\u009b\u001b\u007f 🙂"}}`), 0, "record", "-")
	for _, command := range []string{
		"search", "search --actor nobody", "search --since 2026-01", "show e", "reveal e --reason test", "verify", "whoami",
		"token create --name t --role writer --expires 1d", "token list", "token revoke t", "trail create cards", "trail list",
		"export --format jsonl",
	} {
		if got, _ := sh.run(0, append(strings.Fields(command), "--json")...); got != answer.Load() {
			t.Errorf("%s printed\n%s\nfor the answer\n%s", command, got, answer.Load())
		}
	}
}

func TestABrokenExportLeavesNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	sh := through(t, s, func(_ int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		whole := httptest.NewRecorder()
		forward.ServeHTTP(whole, r)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	dir := t.TempDir()
	for _, args := range [][]string{{"--bundle", dir + "/b"}, {"--bundle", dir + "/b.zip"}, {"--format", "csv", "--output", dir + "/a.csv"}} {
		_, notes := sh.run(2, append([]string{"export"}, args...)...)
		wantText(t, notes, "broke off")
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	_, notes := sh.run(2, "export", "--format", "csv")
	wantText(t, notes, "only a part of the export")
}

func TestAnExportSparesAFileThatAppearedMeanwhile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "b.zip")
	sh := through(t, st.Start(t, st.Config(t)), func(_ int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		_ = os.WriteFile(path, []byte("mine"), 0o600)
		forward.ServeHTTP(w, r)
	})
	_, notes := sh.run(2, "export", "--bundle", path)
	wantText(t, notes, "already exists")
	if got := st.ReadFile(t, path); got != "mine" {
		t.Errorf("the file now holds %.20q", got)
	}
}

func TestTheOwnerTokenNeverGoesToTheURL(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	sh := through(t, s, func(_ int64, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("%s was called", r.URL.Path)
	})
	sh.environ = []string{sh.environ[0], "TRILHA_DATA=" + s.Config.Data}
	for _, command := range []string{"whoami", "search", "record -", "export --format csv", "verify", "checkpoint", "token list"} {
		_, notes := sh.run(2, strings.Fields(command)...)
		wantText(t, notes, "TRILHA_URL is set but TRILHA_TOKEN is not")
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	sh := through(t, s, func(_ int64, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, s.URL+r.URL.Path, http.StatusTemporaryRedirect)
	})
	_, notes := sh.run(2, "whoami")
	wantText(t, notes, "redirect")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // Only for its certificate.
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	st.Check(t, err)
	cfg := st.Config(t)
	cfg.TLSCert = filepath.Join(t.TempDir(), "both.pem")
	cfg.TLSKey = cfg.TLSCert
	both := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})...)
	st.Check(t, os.WriteFile(cfg.TLSCert, both, 0o600))
	s := st.Start(t, cfg)

	local := shell{t, []string{"TRILHA_DATA=" + cfg.Data, "TRILHA_TLS_CERT=" + cfg.TLSCert, "TRILHA_TLS_KEY=" + cfg.TLSKey}}
	me, _ := local.run(0, "whoami")
	wantText(t, me, "owner")
	_, notes := shellFor(t, s.URL, s.Token).run(2, "whoami")
	wantText(t, notes, "is not trusted")
}
