//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/s3test"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// withArchive gives the workplace's servers a new bucket, and returns its address.
func (w *workplace) withArchive() string {
	bucket := s3test.New(w.t, true)
	st.Check(w.t, os.WriteFile(w.path("trilha.yaml"), []byte("archive:\n  every: 1s\n"), 0o600))
	w.environ = append(bucket.Environ(), "TRILHA_CONFIG=trilha.yaml")
	return bucket.Settings.URL
}

func (p *process) awaitArchive() {
	p.T.Helper()
	for size := p.Size(); ; time.Sleep(200 * time.Millisecond) {
		status := p.Get("/v1/anchors").As[anchor.Reach]().Anchors[0]
		if status.Failure != "" {
			p.T.Fatal(status.Failure)
		}
		if status.Size >= size || status.WaitingSince.IsZero() {
			return
		}
	}
}

// The steps of docs/backup.md.
func TestTheRunbook(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	url := w.withArchive()
	say := func(exitCode int, want string, args ...string) string {
		t.Helper()
		stdout, stderr := w.run(exitCode, args...)
		if t.Logf("$ trilha %s\n%s%s", strings.Join(args, " "), stdout, stderr); !strings.Contains(stdout+stderr, want) {
			t.Errorf("it does not say %q", want)
		}
		return stdout
	}
	p := w.serve()
	p.Record(st.Event("ana-1", "login", "ana@example.com"))
	say(0, "Copied the keys of main", "backup", "--keys", "safe")
	say(0, "Wrote and verified", "backup", "monday.backup")
	say(2, "never replaced", "backup", "monday.backup")
	say(0, "", "person", "erase", "ana@example.com", "--reason", "request 7", "--yes")
	p.Record(st.Event("rui-1", "login", "rui@example.com"))
	p.awaitArchive()
	p.kill()
	say(2, "is not empty", "restore", "monday.backup", "--keys", "safe")
	say(0, "Wrote and verified", "backup", "stopped.backup", "--data", dataDir)
	st.Check(t, os.RemoveAll(w.path(dataDir)))

	say(0, "attested by the archive", "verify", "--archive", url, "--key", "safe/trail.pub")
	archived := say(0, "trilha/main/", "checkpoint", "--archive", url, "--key", "safe/trail.pub")
	st.Check(t, os.WriteFile(w.path("archived"), []byte(archived), 0o600))
	say(2, "not a whole backup", "restore", "archived", "--keys", "safe")

	// Who has only the backup and that checkpoint is not let go on.
	blind := newWorkplace(t)
	blind.dir = w.dir
	if stdout, _ := blind.run(1, "restore", "monday.backup", "--keys", "safe", "--data", "behind", "--checkpoint", "archived"); !strings.Contains(stdout, "successor --data behind") {
		t.Errorf("got %s", stdout)
	}
	blind.run(2, append([]string{"serve", "--data", "behind"}, serveArgs[1:]...)...)

	w.postgres = newWorkplace(t).postgres
	say(0, "personal data of 1 record", "restore", "monday.backup", "--keys", "safe")
	p = w.serve()
	say(0, "Erased: 1 value", "reveal", "ana-1", "--reason", "drill")
	say(0, "Lost: 1 value", "reveal", "rui-1", "--reason", "drill")
	say(0, "declared it lost", "verify", "--checkpoint", "archived")
	p.awaitArchive()
	p.stop()
	w.verify(proof.Intact, "--archive", url, "--key", "safe/trail.pub", "--checkpoint", "archived")
}
