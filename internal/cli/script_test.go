package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"trilha": func() { os.Exit(Main()) }})
}

// TestScripts runs the transcripts in testdata/script, each in a folder that has pix.json.
func TestScripts(t *testing.T) {
	pix, err := os.ReadFile("testdata/pix.json")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("TRILHA_LISTEN", "127.0.0.1:0")
			env.Setenv("TZ", "America/Sao_Paulo")
			env.Setenv("TRILHA_TIME_ZONE", "America/Sao_Paulo")
			// Two scripts are about the embedded engine's folder.
			if name := filepath.Base(env.WorkDir); st.OnPostgres && name != "script-serve" && name != "script-verify" {
				env.Setenv("TRILHA_POSTGRES_URL", pgtest.New(t).URL)
			}
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.WriteFile(filepath.Join(env.WorkDir, "pix.json"), pix, 0o600)
		},
		Condition: func(name string) (bool, error) {
			if name != "embedded" {
				return false, fmt.Errorf("unknown condition %s", name)
			}
			return !st.OnPostgres, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": await, "capture": capture, "replace": replace, "logins": logins, "windows": windows, "outlive": outlive,
		},
	})
}

// exits CODE PROGRAM ARGS... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...))
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], exit)
	}
}

// await DIR waits until a server runs on a data folder.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if url, err := os.ReadFile(ts.MkAbs(args[0] + "/server.url")); err == nil {
			ts.Setenv("URL", string(bytes.TrimSpace(url)))
			return
		}
	}
	ts.Fatalf("the server did not start")
}

// outlive DURATION waits until records with a life that long are due.
func outlive(ts *testscript.TestScript, _ bool, args []string) {
	life, err := time.ParseDuration(args[0])
	ts.Check(err)
	time.Sleep(life)
}

// capture VAR FILE PATTERN sets a variable to the pattern's first group.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s", args[2])
	}
	ts.Setenv(args[0], match[1])
}

// replace FILE PATTERN TEXT edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	old := ts.ReadFile(args[0])
	edited := regexp.MustCompile(args[1]).ReplaceAllLiteralString(old, args[2])
	if edited == old {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
}

// logins N FILE writes N events that have no event_id.
func logins(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(loginLines(n)), 0o600))
}

func loginLines(n int) string {
	var lines strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&lines, `{"action":"login","actor":{"id":"u%d"}}`+"\n", i)
	}
	return lines.String()
}

// windows FILE saves a file again as Windows PowerShell does: UTF-16 with CRLF.
func windows(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), encoded, 0o600))
}
