package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func startOn(t *testing.T, url string) *st.Server {
	cfg := st.EmbeddedConfig(t)
	cfg.Postgres = url
	return st.Start(t, cfg)
}

func asSuperuser(t *testing.T, db pgtest.Database, statements ...string) {
	const off = "ALTER TABLE trilha.records DISABLE TRIGGER append_only; ALTER TABLE trilha.heads DISABLE TRIGGER append_only;"
	pgtest.Exec(t, db.SuperuserURL, off+strings.Join(statements, ";"))
}

func storedHead(t *testing.T, url string) (head string) {
	st.Check(t, pgtest.Connect(t, url).QueryRow(t.Context(),
		"SELECT (SELECT count(*) FROM trilha.records) || encode(checkpoint, 'escape') FROM trilha.heads").Scan(&head))
	return head
}

func verifyStopped(t *testing.T, cfg config.Config) proof.Report {
	handler, folder, err := server.OpenFolder(cfg, "main")
	st.Check(t, err)
	defer func() { st.Check(t, folder.Close()) }()
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/v1/verify", nil))
	return st.Decode[proof.Report](t, answer.Body.Bytes())
}

func TestASuperusersEditIsCaughtAndTheOpenGuardIsRecorded(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	s := startOn(t, db.URL)
	at := s.Record(st.Pix, st.Event("later", "act", "x"))[0].Index
	asSuperuser(t, db, fmt.Sprintf("UPDATE trilha.records SET record = convert_to(replace(convert_from(record, 'UTF8'), '2300', '2301'), 'UTF8') WHERE index = %d", at))
	if report := s.Post("/v1/verify", "").As[proof.Report](); report.Verdict != proof.Altered || *report.FirstBadIndex != at {
		t.Errorf("got %+v", report)
	}
	s.Search("action=schedule_pix").Refused(http.StatusInternalServerError)

	asSuperuser(t, db, fmt.Sprintf("UPDATE trilha.records SET record = convert_to(replace(convert_from(record, 'UTF8'), '2301', '2300'), 'UTF8') WHERE index = %d", at))
	starts := s.Restart().Find("action=trilha.started")
	if before, after := string(starts[0].Metadata), string(starts[1].Metadata); strings.Contains(before, "guard") || !strings.Contains(after, "guard") {
		t.Errorf("the starts say %s and %s", before, after)
	}
}

func TestNothingIsSignedOnTopOfATamperedHead(t *testing.T) {
	t.Parallel()
	quote := func(text string) string { return "convert_to($q$" + text + "$q$, 'UTF8')" }
	for name, c := range map[string]struct {
		// tamper gets the checkpoints before and after the last event, which is record 4.
		tamper func(earlier, latest string) []string
		want   proof.Verdict
	}{
		"a deleted tail": {func(_, _ string) []string { return []string{"DELETE FROM trilha.records WHERE index = 4"} }, proof.Incomplete},
		"a deleted tail under an earlier head": {func(earlier, _ string) []string {
			return []string{"DELETE FROM trilha.records WHERE index = 4", "UPDATE trilha.heads SET checkpoint = " + quote(earlier)}
		}, proof.Incomplete},
		"a forged head": {func(_, latest string) []string {
			return []string{
				"INSERT INTO trilha.records SELECT trail, 5, seal, record FROM trilha.records WHERE index = 4",
				"UPDATE trilha.heads SET checkpoint = " + quote(strings.Replace(latest, "\n5\n", "\n6\n", 1)),
			}
		}, proof.Altered},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := pgtest.New(t)
			s := startOn(t, db.URL)
			s.Record(st.Event("first", "act", "x"))
			earlier := s.Get("/v1/checkpoint").OK()
			if at := s.Record(st.Event("second", "act", "x"))[0].Index; at != 4 {
				t.Fatalf("the last record is %d", at)
			}
			asSuperuser(t, db, c.tamper(earlier, s.Get("/v1/checkpoint").OK())...)
			tampered := storedHead(t, db.URL)

			if answer, err := s.Try(http.MethodPost, "/v1/events", st.Event("third", "act", "x")); err == nil {
				answer.Refused(http.StatusServiceUnavailable)
			}
			s.Failure()
			if _, err := st.TryStart(t, s.Config); err == nil {
				t.Error("a server started on it")
			}
			if report := verifyStopped(t, s.Config); report.Verdict != c.want {
				t.Errorf("got %+v", report)
			}
			if now := storedHead(t, db.URL); now != tampered {
				t.Errorf("the log was extended to %s", now)
			}
		})
	}
}

func TestAFailoverThatLosesRecordsStopsEveryServer(t *testing.T) {
	t.Parallel()
	primary := pgtest.NewCluster(t)
	db := primary.NewDatabase(t)
	first := startOn(t, db.URL)
	first.Record(st.Event("kept", "act", "x"))
	first.Stop()
	// This copy of the keys will have no note of what is lost.
	unaware := first.Config
	unaware.Data = filepath.Join(t.TempDir(), "copy")
	st.Check(t, os.CopyFS(unaware.Data, os.DirFS(first.Config.Data)))
	standby := primary.Standby(t)
	standby.Stop(t)

	cfg := first.Config
	cfg.Postgres = strings.Replace(db.URL, primary.Addr, primary.Addr+","+standby.Addr, 1)
	unaware.Postgres = cfg.Postgres
	s := st.Start(t, cfg)
	s.Record(st.Event("lost", "act", "x"))
	primary.Stop(t)
	s.With("").Get("/readyz").Refused(http.StatusServiceUnavailable)
	standby.Start(t)
	standby.Promote(t)
	before := storedHead(t, cfg.Postgres)

	if _, err := st.TryStart(t, unaware); err == nil || !strings.Contains(err.Error(), "lost records") {
		t.Errorf("a server that never saw the lost records: %v", err)
	}
	if failure := s.Failure(); !strings.Contains(failure, "lost records") {
		t.Errorf("the server stopped with %s", failure)
	}
	if now := storedHead(t, cfg.Postgres); now != before {
		t.Errorf("a second history was signed: %s", now)
	}
}

func TestAnAppendOutlastsARestartOfTheDatabase(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	s := startOn(t, cluster.NewDatabase(t).URL)
	const rounds = 200
	inParallel([]*st.Server{s, s, s, s}, rounds, func(s *st.Server, client, round int) {
		if client == 0 && round == rounds/4 {
			cluster.Stop(t)
			cluster.Start(t)
		}
		// With no id to go by, a commit that was tried twice would be there twice.
		answer, err := s.Try(http.MethodPost, "/v1/events", st.Event("", "act", "x", fmt.Sprintf(`"input":"secret","request_id":"r%d.%d"`, client, round)))
		if err != nil || answer.Status != http.StatusOK {
			t.Errorf("an append failed: %v %s", err, answer.Body)
		}
	})
	if found := s.Find("action=act"); len(found) != 4*rounds {
		t.Errorf("the trail has %d events of %d", len(found), 4*rounds)
	}
	s.MustBeIntact()
	s.With("").Get("/readyz").OK()
}

func TestKeysAndDatabaseMustBelongTogether(t *testing.T) {
	t.Parallel()
	onFiles, onDatabase := st.Start(t, st.EmbeddedConfig(t)), startOn(t, pgtest.New(t).URL)
	onFiles.Stop()
	for says, cfg := range map[string]struct{ data, url string }{
		"trilha migrate":         {onFiles.Config.Data, pgtest.New(t).URL},
		"needs the same":         {t.TempDir(), onDatabase.Config.Postgres},
		"the URL names":          {onDatabase.Config.Data, pgtest.New(t).URL},
		"in PostgreSQL, give it": {onDatabase.Config.Data, ""},
	} {
		wrong := onFiles.Config
		wrong.Data, wrong.Postgres = cfg.data, cfg.url
		if _, err := st.TryStart(t, wrong); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, which should say %q", err, says)
		}
	}
}

// withLaggingVault starts two servers, and returns a failover to a copy of the vault from just after the event "kept".
func withLaggingVault(t *testing.T) (a, b *st.Server, failOver func()) {
	primary := pgtest.NewCluster(t)
	cfg := st.EmbeddedConfig(t)
	cfg.Postgres, cfg.PostgresVault = pgtest.New(t).URL, primary.NewDatabase(t).URL
	first := st.Start(t, cfg)
	first.Record(mailTo("kept", "ana@example.com"))
	first.Stop()
	standby := primary.Standby(t)
	standby.Stop(t)
	cfg.PostgresVault = strings.Replace(cfg.PostgresVault, primary.Addr, primary.Addr+","+standby.Addr, 1)
	return st.Start(t, cfg), st.Start(t, cfg), func() {
		primary.Stop(t)
		standby.Start(t)
		standby.Promote(t)
	}
}

func TestAFailoverThatLosesOriginalsStopsEveryServer(t *testing.T) {
	t.Parallel()
	a, b, failOver := withLaggingVault(t)
	a.Record(mailTo("lost", "bia@example.com"))
	failOver()
	if answer, err := b.Try(http.MethodPost, "/v1/events", mailTo("later", "bia@example.com")); err == nil {
		answer.Refused(http.StatusServiceUnavailable)
	}
	_, restartErr := st.TryStart(t, a.Config)
	for _, failure := range []string{a.Failure(), b.Failure(), fmt.Sprint(restartErr)} {
		if !strings.Contains(failure, "the vault is older than the log") {
			t.Errorf("a server ended with %s", failure)
		}
	}
}

func TestAFailoverOfTheVaultUndoesNoErasure(t *testing.T) {
	t.Parallel()
	a, b, failOver := withLaggingVault(t)
	erase(a.Client, "ana@example.com")
	failOver()
	for _, s := range []*st.Server{a, b} {
		var answer st.Answer
		await(t, "a reveal", func() bool {
			answer = s.Post("/v1/events/kept/reveal", `{"reason":"case 12"}`)
			return answer.Status != http.StatusServiceUnavailable
		})
		if body := answer.OK(); strings.Contains(body, "ana@") {
			t.Errorf("an erased original is back: %s", body)
		}
	}
	b.Record(mailTo("later", "ana@example.com"))
	if got := a.IDs("person=ana@example.com"); got != "later" {
		t.Errorf("an erased pseudonym leads to %q", got)
	}
	a.MustBeIntact()
}
