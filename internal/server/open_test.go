package server_test

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func copyOf(t *testing.T, cfg config.Config) config.Config {
	copied := st.EmbeddedConfig(t)
	st.Check(t, os.CopyFS(copied.Data, os.DirFS(cfg.Data)))
	return copied
}

// replace makes parts of a folder what they are in another, or with none, removes them.
func replace(t *testing.T, dir, from string, parts ...string) {
	for _, part := range parts {
		target := filepath.Join(dir, part)
		st.Check(t, os.RemoveAll(target))
		if from == "" {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(from, part)); err == nil {
			st.Check(t, os.WriteFile(target, data, 0o600))
		} else {
			st.Check(t, os.CopyFS(target, os.DirFS(filepath.Join(from, part))))
		}
	}
}

// readFiles returns the files whose path in dir starts with one of prefixes.
func readFiles(t *testing.T, dir string, prefixes ...string) map[string]string {
	files := map[string]string{}
	st.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		for _, prefix := range prefixes {
			if err == nil && !entry.IsDir() && strings.HasPrefix(path, prefix) {
				files[path] = st.ReadFile(t, dir, path)
			}
		}
		return err
	}))
	return files
}

func TestADamagedFolderIsNeverAFreshStart(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	s.NewTrail("other")
	s.Stop()
	older := copyOf(t, s.Config).Data
	s = st.Start(t, s.Config)
	s.Record(st.Pix)
	s.Stop()
	stranger := st.Start(t, st.EmbeddedConfig(t))
	stranger.Stop()
	another, garbled := stranger.Config.Data, copyOf(t, s.Config).Data
	for _, file := range []string{"signing.key", "vault.key", "head"} {
		st.Check(t, os.WriteFile(filepath.Join(garbled, "keys/main", file), []byte("garbled\n"), 0o600))
	}

	for _, c := range []struct{ name, from, parts, says string }{
		{"no signing key", "", "keys/main/signing.key", "a key is missing"},
		{"no vault key", "", "keys/main/vault.key", "a key is missing"},
		{"no keys", "", "keys trail.pub owner.token", "a key is missing"},
		{"no keys of a second trail", "", "keys/other", "trail other: a key is missing"},
		{"another signing key", another, "keys/main/signing.key", "signing key is not this log's"},
		{"another key pair", another, "keys/main/signing.key keys/main/signing.pub", "signing key is not this log's"},
		{"all of another's keys", another, "keys/main", "signing key is not this log's"},
		{"another vault key", another, "keys/main/vault.key", "vault key is not this vault's"},
		{"a garbled signing key", garbled, "keys/main/signing.key", "signing key is not this log's"},
		{"a garbled vault key", garbled, "keys/main/vault.key", "vault key is not this vault's"},
		{"a garbled head", garbled, "keys/main/head", "last noted"},
		{"no log", "", "log", "log is missing"},
		{"no records", "", "log/records", "log is missing"},
		{"no vault", "", "vault", "vault is missing"},
		{"only keys", "", "log vault trail.pub owner.token", "log is missing"},
		{"keys with no head, and no log", "", "log keys/main/head keys/other trail.pub owner.token", "log is missing"},
		{"only the public key", "", "log vault keys owner.token", "log is missing"},
		{"only the owner token", "", "log vault keys trail.pub", "log is missing"},
		{"another log", another, "log", "signing key is not this log's"},
		{"another vault", another, "vault", "vault key is not this vault's"},
		{"an older log", older, "log", "last noted"},
		{"an older log and vault", older, "log vault", "last noted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cfg, parts := copyOf(t, s.Config), strings.Fields(c.parts)
			replace(t, cfg.Data, c.from, parts...)
			before := readFiles(t, cfg.Data, "keys/", "owner.token", "trail.pub")
			for range 2 {
				if _, err := st.TryStart(t, cfg); err == nil || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "; ") {
					t.Fatalf("got %v, want %q and a next step", err, c.says)
				}
			}
			if !maps.Equal(before, readFiles(t, cfg.Data, "keys/", "owner.token", "trail.pub")) {
				t.Error("the refused start changed a key")
			}

			replace(t, cfg.Data, s.Config.Data, parts...)
			repaired := st.Start(t, cfg)
			repaired.Post("/v1/events/pix-88123/reveal", `{"reason":"case 12"}`).OK()
			repaired.MustBeIntact()
		})
	}
}

func TestAnOlderVaultDoesNotPassUnnoticed(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	s.Stop()
	older := copyOf(t, s.Config).Data
	s = st.Start(t, s.Config)
	s.Record(st.Pix)
	s.Stop()
	replace(t, s.Config.Data, older, "vault")
	if s, err := st.TryStart(t, s.Config); err == nil && s.Post("/v1/verify", "").As[proof.Report]().Verdict == proof.Intact {
		t.Error("the server starts, and the trail verifies")
	}
}

// A volume that was not mounted leaves its folder there, and empty.
func TestAnEmptyPartIsMissingToo(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	s.Stop()
	for part, says := range map[string]string{"log": "log is missing", "log/records": "log is missing", "vault": "vault is missing", "keys": "a key is missing"} {
		cfg := copyOf(t, s.Config)
		replace(t, cfg.Data, "", part)
		st.Check(t, os.Mkdir(filepath.Join(cfg.Data, part), 0o700))
		if _, err := st.TryStart(t, cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("with nothing in %s: %v", part, err)
		}
	}
}

func TestAFirstStartThatFailedCanBeRepeated(t *testing.T) {
	t.Parallel()
	cfg := st.EmbeddedConfig(t)
	// Some of the keys are there, and a folder in the way of the token fails it once they all are.
	obstacle := filepath.Join(cfg.Data, "owner.token", "obstacle")
	st.Check(t, os.MkdirAll(obstacle, 0o700))
	st.Check(t, os.MkdirAll(filepath.Join(cfg.Data, "keys/main"), 0o700))
	for _, file := range []string{"creating", "signing.key"} {
		st.Check(t, os.WriteFile(filepath.Join(cfg.Data, "keys/main", file), nil, 0o600))
	}
	if _, err := st.TryStart(t, cfg); err == nil || st.ReadFile(t, cfg.Data, "keys/main/signing.key") == "" {
		t.Fatalf("the first start did not fail half way: %v", err)
	}
	st.Check(t, os.RemoveAll(filepath.Dir(obstacle)))
	s := st.Start(t, cfg)
	if s.MustBeIntact(); !s.Started.Created || s.Restart().Started.Created {
		t.Error("Created must be true once")
	}
}

func TestADeletedIndexIsRebuilt(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	revoked := s.As("auditor").Token
	s.Do(http.MethodDelete, "/v1/tokens/auditor", "").OK()
	first := s.Record(st.Pix)[0]
	s.Record(slices.Repeat([]string{`{"action":"a","actor":{"id":"x"}}`}, 5000)...)
	s.Stop()
	if tables, _ := filepath.Glob(filepath.Join(s.Config.Data, "log/index/*.sst")); len(tables) == 0 {
		t.Fatal("no part of the index was stored, so deleting it would show nothing")
	}
	replace(t, s.Config.Data, "", "log/index")

	s = st.Start(t, s.Config)
	if ids := s.IDs("person=12abc34501de35", "action=schedule_pix"); ids != "pix-88123" {
		t.Errorf("found %q", ids)
	}
	if again := s.Record(st.Pix)[0]; !again.Duplicate || again.Hash != first.Hash {
		t.Errorf("a resend got %+v", again)
	}
	s.With(revoked).Get("/v1/whoami").Refused(http.StatusUnauthorized)
	s.MustBeIntact()
}

func TestFileModes(t *testing.T) {
	t.Parallel()
	for _, existed := range []bool{false, true} {
		cfg := st.EmbeddedConfig(t)
		want := map[string]fs.FileMode{".": 0o700, "log": 0o700, "vault": 0o700, "keys": 0o700, "owner.token": 0o600}
		if existed {
			st.Check(t, os.Mkdir(cfg.Data, 0o755))
			delete(want, ".")
		}
		s := st.Start(t, cfg)
		s.NewTrail("other")
		s.Stop()
		for path := range readFiles(t, cfg.Data, "keys/") {
			want[path], want[filepath.Dir(path)] = 0o600, 0o700
		}
		for path, mode := range want {
			info, err := os.Stat(filepath.Join(cfg.Data, path))
			if st.Check(t, err); info.Mode().Perm() != mode {
				t.Errorf("%s has mode %o, want %o", path, info.Mode().Perm(), mode)
			}
		}
	}
}

func TestAStoppedFolder(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	s.Record(st.Pix)
	s.Do(http.MethodDelete, "/v1/tokens/owner", "").OK()
	s.Stop()

	before := readFiles(t, s.Config.Data, "")
	handler, closer, err := server.OpenFolder(s.Config, "main")
	st.Check(t, err)
	door := httptest.NewServer(handler)
	c := st.Client{T: t, URL: door.URL, HTTP: door.Client()}
	c.MustBeIntact()
	if report := proof.VerifyBundle(c.Bundle(api.BundleRequest{}), s.Trust()); report.Verdict != proof.Intact || c.IDs() != "pix-88123" {
		t.Errorf("its bundle is %+v", report)
	}
	c.Post("/v1/events", st.Event("e", "a", "x")).Refused(http.StatusServiceUnavailable)
	door.Close()
	st.Check(t, closer.Close())
	if !maps.Equal(before, readFiles(t, s.Config.Data, "")) {
		t.Error("reading the folder changed it")
	}
	if _, _, err := server.OpenFolder(s.Config, "absent"); err == nil || !strings.Contains(err.Error(), "it has main") {
		t.Errorf("for an absent trail: %v", err)
	}
	if _, _, err := server.OpenFolder(st.EmbeddedConfig(t), "main"); err == nil || !strings.Contains(err.Error(), "not a data folder") {
		t.Errorf("for an absent folder: %v", err)
	}

	token, err := server.RecoverToken(s.Config, "main", api.TokenRequest{Name: "rescue", Roles: []string{"admin", "auditor"}})
	st.Check(t, err)
	rescue := st.Start(t, s.Config).With(token.Token)
	if found := rescue.Find("action=trilha.token_created", "subject=rescue"); len(found) != 1 || found[0].Actor.ID != "trilha" {
		t.Errorf("the rescue left %v", found)
	}
	rescue.MustBeIntact()
}
