package server_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func migrate(ctx context.Context, cfg config.Config) ([]server.MigratedTrail, error) {
	return server.Migrate(ctx, cfg, func(string, string, int64, int64) {})
}

func wantMessage(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func TestAnInterruptedMigrationEndsWithTheSameTrails(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	const personal = `"rationale":"CPF 529.982.247-25"`
	sent := st.Event("personal", "pay", "ana", personal)
	first := s.Record(sent, st.Event("removed", "pay", "bia"))[0]
	for i := range 3 { // More than one batch.
		s.Record(st.Event(fmt.Sprint("large-", i), "note", "ana", `"rationale":"`+strings.Repeat("lorem ", 400_000)+`"`))
	}
	removal := s.Post("/v1/removals", `{"event_ids":["removed"],"reason":"order 3"}`).As[retention.Removal]()
	officer, tenant := s.As("compliance"), s.NewTrail("tenant")
	officer.Post("/v1/removals/"+removal.ID+"/approve", "").OK()
	tenant.Record(st.Event("theirs", "pay", "eva"))
	before := s.Get("/v1/events/personal").OK()
	s.Stop()

	cfg := s.Config
	cfg.Postgres, cfg.PostgresVault = pgtest.New(t).URL, pgtest.New(t).URL
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := server.Migrate(ctx, cfg, func(step, _ string, done, total int64) {
		if step == "Copying" && done < total {
			interrupt()
		}
	})
	wantMessage(t, err, "until trilha migrate has run to its end")
	for _, either := range []config.Config{s.Config, cfg} {
		_, err = st.TryStart(t, either)
		wantMessage(t, err, "run trilha migrate again")
	}
	moved, err := migrate(t.Context(), cfg)
	if err != nil || len(moved) != 2 {
		t.Fatalf("the second try gives %v, %v", moved, err)
	}
	_, err = migrate(t.Context(), cfg)
	wantMessage(t, err, "already moved")
	_, err = st.TryStart(t, s.Config)
	wantMessage(t, err, "have moved to PostgreSQL")

	after := st.Start(t, cfg)
	if got := after.Get("/v1/events/personal").OK(); got != before {
		t.Errorf("the entry was %s, and is %s", before, got)
	}
	if again := after.Record(sent, st.Event("later", "pay", "ana", personal))[0]; !again.Duplicate || again.Hash != first.Hash {
		t.Errorf("a resend gives %+v, want %+v again", again, first)
	}
	if got := after.IDs("person=52998224725") + " " + after.With(tenant.Token).IDs(); got != "personal later theirs" {
		t.Errorf("the searches give %q", got)
	}
	if got := after.With(officer.Token).Post("/v1/events/personal/reveal", `{"reason":"test"}`).OK(); !strings.Contains(got, "529.982.247-25") {
		t.Errorf("the reveal gives %s", got)
	}
	after.MustBeIntact()
	if !strings.Contains(after.Log.String(), "delete its folder") {
		t.Error("there is no warning about the old vault")
	}
	st.Check(t, os.RemoveAll(filepath.Join(cfg.Data, server.MigratedDir)))
	after.Restart().Stop()
	_, err = st.TryStart(t, s.Config)
	wantMessage(t, err, "PostgreSQL")
}

func TestARefusedMigrationLeavesTheFolderInUse(t *testing.T) {
	t.Parallel()
	other := st.EmbeddedConfig(t)
	other.Postgres = pgtest.New(t).URL
	st.Start(t, other).Stop()

	s := st.Start(t, st.EmbeddedConfig(t))
	cfg := s.Config
	cfg.Postgres = other.Postgres
	_, err := migrate(t.Context(), cfg)
	wantMessage(t, err, "lock held") // Pebble words it so within one process.
	s.Stop()
	_, err = migrate(t.Context(), cfg)
	wantMessage(t, err, "already holds another history")
	st.Start(t, s.Config).MustBeIntact()
}
