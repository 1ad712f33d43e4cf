//go:build unix

// Package e2e tests the built binary: what only a real process can show.
package e2e

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"

	// So that go test runs these tests again when any command changes.
	_ "github.com/trilha-audit/trilha/internal/cli"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "trilha-e2e")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "trilha")
	build := exec.Command("go", "build", "-o", binary, "../cmd/trilha")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	m.Run()
}

// A workplace is an empty folder in which commands run with no settings.
type workplace struct {
	t   *testing.T
	dir string
	// log has all that its servers printed.
	log *st.Log
	// The URLs of its databases, if it has any.
	postgres, postgresVault string
	// environ is added to each command's.
	environ []string
}

const dataDir = "trilha-data"

func newWorkplace(t *testing.T) workplace {
	return workplace{t: t, dir: t.TempDir(), log: new(st.Log), postgres: st.Config(t).Postgres}
}

func (w workplace) path(parts ...string) string { return filepath.Join(w.dir, filepath.Join(parts...)) }

func (w workplace) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), binary, args...)
	cmd.Dir, cmd.Env = w.dir, []string{"TZ=UTC", "TRILHA_POSTGRES_URL=" + w.postgres, "TRILHA_POSTGRES_VAULT_URL=" + w.postgresVault}
	cmd.Env = append(cmd.Env, w.environ...)
	return cmd
}

// run returns what a command printed, once it has ended with exitCode.
func (w workplace) run(exitCode int, args ...string) (stdout, stderr string) {
	w.t.Helper()
	var out, notes bytes.Buffer
	cmd := w.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &notes
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitCode {
		w.t.Fatalf("trilha %s: %v, want exit %d\n%s%s", strings.Join(args, " "), err, exitCode, &out, &notes)
	}
	return out.String(), notes.String()
}

// ask runs a command that must succeed, and decodes its JSON.
func (w workplace) ask[T any](args ...string) T {
	w.t.Helper()
	stdout, _ := w.run(0, append(args, "--json")...)
	return st.Decode[T](w.t, []byte(stdout))
}

func (w workplace) verify(want proof.Verdict, args ...string) proof.Report {
	w.t.Helper()
	report := w.ask[proof.Report](append([]string{"verify"}, args...)...)
	if report.Verdict != want {
		w.t.Fatalf("verify %v: got %+v, want %s", args, report, want)
	}
	return report
}

// A process is a running server. Its Client has the owner token.
type process struct {
	st.Client
	cmd  *exec.Cmd
	wait func() error
}

var serveArgs = []string{"serve", "--listen", "127.0.0.1:0", "--json"}

func (w workplace) serve(args ...string) *process {
	w.t.Helper()
	cmd := w.command(slices.Concat(serveArgs, args)...)
	cmd.Stderr = w.log
	stdout, err := cmd.StdoutPipe()
	st.Check(w.t, err)
	st.Check(w.t, cmd.Start())
	printed := bufio.NewReader(io.TeeReader(stdout, w.log))
	p := &process{cmd: cmd, wait: sync.OnceValue(func() error {
		_, err := io.Copy(io.Discard, printed)
		return errors.Join(err, cmd.Wait())
	})}
	w.t.Cleanup(func() { _ = p.wait() }) // The end of the test's context has killed it.

	var started struct {
		URL string `json:"url"`
	}
	if err := json.UnmarshalDecode(jsontext.NewDecoder(printed), &started); err != nil {
		w.t.Fatalf("the server did not start: %v\n%s", p.wait(), w.log)
	}
	p.Client = st.Client{
		T: w.t, URL: started.URL, Token: strings.TrimSpace(st.ReadFile(w.t, w.path(dataDir, "owner.token"))),
		HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}},
	}
	return p
}

func (p *process) signal(signal syscall.Signal) {
	p.T.Helper()
	st.Check(p.T, p.cmd.Process.Signal(signal))
}

// stop wants a clean exit.
func (p *process) stop() {
	p.T.Helper()
	p.HTTP.CloseIdleConnections()
	p.signal(syscall.SIGTERM)
	st.Check(p.T, p.wait())
}

func (p *process) kill() {
	p.T.Helper()
	p.signal(syscall.SIGKILL)
	if err := p.wait(); !strings.Contains(fmt.Sprint(err), "killed") {
		p.T.Fatalf("the server had ended by itself: %v", err)
	}
}
