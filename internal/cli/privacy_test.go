package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestSuspendedExpiryIsAFinding(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"at":"2026-01-12T14:32:11Z","suspended":true}`)
	}))
	defer server.Close()
	sh := shellFor(t, server.URL, "token")
	text, _ := sh.run(1, "expiry", "run", "--yes")
	wantText(t, text, "Expiry is suspended", `"trilha expiry resume"`)
	text, _ = sh.run(1, "expiry", "run", "--json")
	wantText(t, text, `"suspended":true`)
}

func TestAnErasureWhoseAnswerIsLostCanBeRunAgain(t *testing.T) {
	t.Parallel()
	sh := through(t, st.Start(t, st.Config(t)), func(n int64, w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if n == 2 {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	})
	sh.pipe(strings.NewReader(st.Pix), 0, "record", "-")
	erase := []string{"person", "erase", "cli_8821", "--reason", "request", "--no-legal-duty", "--yes"}
	_, notes := sh.run(2, erase...)
	wantText(t, notes, "may have done some or all of it")
	text, _ := sh.run(0, erase...)
	wantText(t, text, "Erased: 0 values")
}

func TestTheDocumentIsItsOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	t.Parallel()
	s, path := st.Start(t, st.Config(t)), filepath.Join(t.TempDir(), "page.html")
	shellFor(t, s.URL, s.Token).run(0, "person", "report", "cli_8821", "--document", path)
	info, err := os.Stat(path)
	st.Check(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the mode is %v, want 0600", info.Mode())
	}
}
