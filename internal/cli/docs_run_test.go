//go:build unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// TestDocsRun runs each page's blocks that are fenced as "sh run", in order, in
// one bash beside a new server. Every command must exit 0. testdata/docs.txtar
// has the files and the history that the pages take for granted.
func TestDocsRun(t *testing.T) {
	given, err := txtar.ParseFile("testdata/docs.txtar")
	st.Check(t, err)
	pix := st.ReadFile(t, "testdata/pix.json")
	for _, p := range manual(t) {
		var script string
		for _, b := range p.blocks {
			if b.info == "sh run" {
				script += b.text
			}
		}
		if script == "" {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath("curl"); err != nil && strings.Contains(script, "curl ") && os.Getenv("CI") != "true" {
				t.Skip("this needs curl; install it with your package manager")
			}
			dir, cfg := t.TempDir(), st.Config(t)
			cfg.Data = filepath.Join(dir, "trilha-data")
			st.Check(t, txtar.Write(given, dir))
			st.Check(t, os.WriteFile(filepath.Join(dir, "pix.json"), []byte(pix), 0o600))
			server := st.Start(t, cfg)

			// These are all the changes that are made to what a page says.
			script := strings.NewReplacer(
				"http://127.0.0.1:7420", server.URL,
				"CGO_ENABLED=0 go build ./cmd/trilha", `ln -s "$(command -v trilha)" .`,
				"/etc/prometheus/", "",
				"F812-3 F812-4", "$(trilha findings | grep -o '^F[0-9-]*')",
				"trilha removal approve removal_k3f9a27qm2xd", "approve_as_another_person",
			).Replace(script)
			if strings.Contains(strings.ReplaceAll(script, server.URL, ""), "://") {
				t.Fatal(`a block that names another server cannot be "sh run"`)
			}
			cmd := exec.CommandContext(t.Context(), "bash", "-euxo", "pipefail", "-c", ". ./given.sh\n"+script, filepath.Base(p.name))
			cmd.Dir, cmd.Env = dir, slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, outboxFor(t, script))
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func outboxFor(t *testing.T, script string) (environ []string) {
	if !strings.Contains(script, "trilha watch") {
		return nil
	}
	url := pgtest.New(t).URL
	pgtest.Exec(t, url, "CREATE TABLE payments (id serial PRIMARY KEY)", "CREATE SCHEMA billing", "CREATE TABLE billing.refunds (id serial PRIMARY KEY)")
	return []string{"TRILHA_OUTBOX_URL=" + url}
}
