package server_test

import (
	"archive/zip"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/s3test"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// The files in testdata hold one trail, with throwaway keys, that has had an erasure,
// a removal, a hold, rules and a vault rotation. They are never made again: every
// later release must open them as they are.

func unpack(t *testing.T, name string) config.Config {
	folder, err := zip.OpenReader(filepath.Join("testdata", name))
	st.Check(t, err)
	cfg := st.EmbeddedConfig(t)
	st.Check(t, os.CopyFS(cfg.Data, folder))
	st.Check(t, folder.Close())
	return cfg
}

func TestAFolderInFormat1Opens(t *testing.T) {
	t.Parallel()
	mustHoldTheFixture(t, st.Start(t, unpack(t, "format1.zip")))
}

func TestADatabaseInFormat1Opens(t *testing.T) {
	t.Parallel()
	cfg := unpack(t, "postgres1.zip")
	cfg.Postgres = pgtest.New(t).URL
	load := exec.Command(pgtest.Program(t, "psql"), "-X", "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(cfg.Data, "dump.sql"), cfg.Postgres)
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	mustHoldTheFixture(t, st.Start(t, cfg))
}

func TestABundleInFormat1Verifies(t *testing.T) {
	t.Parallel()
	key, err := proof.ParseKey(st.ReadFile(t, unpack(t, "format1.zip").Data, "trail.pub"))
	st.Check(t, err)
	bundle, closer, err := proof.OpenBundle("testdata/bundle1.zip")
	st.Check(t, err)
	defer closer.Close()
	if report := proof.VerifyBundle(bundle, proof.Options{Key: key}); report.Verdict != proof.Intact || report.Removed.Ordered != 1 {
		t.Errorf("it verifies as %+v", report)
	}
}

func mustHoldTheFixture(t *testing.T, s *st.Server) {
	s.MustBeIntact()

	if got := s.IDs("person=52998224725") + "," + s.IDs("person=cli_9") + "," + s.IDs("person=bia@example.com"); got != "kept,kept," {
		t.Errorf("searches by person find %q", got)
	}
	if event := s.Post("/v1/events/kept/reveal", `{"reason":"a check"}`).As[trilha.Revealed]().Event; !strings.Contains(string(event), "529.982.247-25") {
		t.Errorf("a reveal gives %s", event)
	}
	for _, receipt := range s.Record(
		st.Event("kept", "pay", "cli_1", `"occurred_at":"2026-01-12T14:32:11Z","input":"pague 10","proposal":{"dest_key":"529.982.247-25"},"seen":["cli_9"]`),
		st.Event("plain", "login", "cli_1"), st.Event("erased", "other", "x"), st.Event("removed", "other", "x"),
	) {
		if !receipt.Duplicate {
			t.Errorf("%s was recorded again", receipt.EventID)
		}
	}
	s.Post("/v1/events", st.Event("kept", "pay", "cli_2")).Refused(http.StatusConflict)
	if holds, rules := s.Get("/v1/holds").As[api.HoldList](), s.Get("/v1/rules").As[retention.Rules](); len(holds.Holds) != 1 || len(rules.Retention) != 1 || len(rules.Masking) != 1 {
		t.Errorf("it has %+v and %+v", holds, rules)
	}
}

// backup1.zip has a backup of that folder, its throwaway keys, and its archive,
// which goes on for one more event. It is never made again either.
func TestABackupAndAnArchiveInFormat1Restore(t *testing.T) {
	t.Parallel()
	files, err := zip.OpenReader("testdata/backup1.zip")
	st.Check(t, err)
	dir, bucket := t.TempDir(), s3test.New(t, true)
	st.Check(t, os.CopyFS(dir, files))
	for _, file := range files.File {
		if strings.HasSuffix(file.Name, ".gz") {
			_, err := bucket.FPutObject(t.Context(), bucket.Name, file.Name, filepath.Join(dir, file.Name),
				minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(99, 0, 0), SendContentMd5: true})
			st.Check(t, err)
		}
	}
	st.Check(t, files.Close())

	from := config.Config{Archive: config.Archive{Settings: bucket.Settings}}
	_, archived := restore(t, from, server.RestoreOrder{Keys: filepath.Join(dir, "safe")})
	cfg, main := restore(t, from, server.RestoreOrder{Keys: filepath.Join(dir, "safe"), File: openBackup(t, st.ReadFile(t, dir, "backup"))})
	if main.Checkpoint != archived.Checkpoint || main.Refused != "" || main.VaultLost != 1 {
		t.Fatalf("got %+v, and from the archive alone %+v", main, archived)
	}
	s := st.Start(t, cfg)
	s.MustBeIntact()
	s.Get("/v1/events/tail").OK()
	s.Get("/v1/events/removed").Refused(http.StatusNotFound)
	if event := reveal(s.Client, "kept").Event; !strings.Contains(string(event), "529.982.247-25") {
		t.Errorf("a reveal gives %s", event)
	}
}
