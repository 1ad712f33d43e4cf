package server_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

const signingKey = "keys/main/signing.key"

// A site is a data folder on either engine, with the vault apart from the log.
type site struct {
	config.Config
	t        *testing.T
	database pgtest.Database
}

func onBothEngines(t *testing.T, test func(t *testing.T, at site)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, site{Config: st.EmbeddedConfig(t), t: t})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		at := site{st.EmbeddedConfig(t), t, pgtest.New(t)}
		at.Postgres, at.PostgresVault = at.database.URL, pgtest.New(t).URL
		test(t, at)
	})
}

// copy returns the site as it is now, while no server runs.
func (at site) copy() config.Config {
	copied := copyOf(at.t, at.Config)
	if at.Postgres != "" {
		copied.Postgres, copied.PostgresVault = at.copyDatabase(at.Postgres), at.copyDatabase(at.PostgresVault)
	}
	return copied
}

func (at site) copyDatabase(address string) string {
	from, _ := url.Parse(address)
	superuser, _ := url.Parse(at.database.SuperuserURL)
	name := "c" + strings.ToLower(rand.Text()[:12])
	superuser.Path = "postgres"
	pgtest.Exec(at.t, superuser.String(), fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s OWNER %[2]s", name, from.User.Username()))
	from.Path = name
	return from.String()
}

// withLogOf returns the site with an older log, and its keys and vault as they are.
func (at site) withLogOf(older config.Config) config.Config {
	if at.Postgres = older.Postgres; at.Postgres == "" {
		replace(at.t, at.Data, older.Data, "log")
	}
	return at.Config
}

func rotate(c st.Client) access.KeyRotation {
	c.T.Helper()
	return c.Post("/v1/keys/rotate", "").As[access.KeyRotation]()
}

// wantVerified checks the live trail, a full bundle and a selection, with one key and an earlier checkpoint.
func wantVerified(c st.Client, key, earlier string, changes int) (last proof.KeyChange) {
	c.T.Helper()
	verifier, err := proof.ParseKey(key)
	st.Check(c.T, err)
	opts, order := proof.Options{Key: verifier, Earlier: []byte(earlier), Selection: true}, api.BundleRequest{Checkpoint: &earlier}
	for name, report := range map[string]proof.Report{
		"live":      c.Post("/v1/verify", st.JSON(api.VerifyRequest{Key: &key, Checkpoint: &earlier})).As[proof.Report](),
		"full":      proof.VerifyBundle(c.Bundle(order), opts),
		"selection": proof.VerifyBundle(c.Bundle(order, "action=schedule_pix"), opts),
	} {
		if report.Verdict.ExitCode() != 0 || report.AttestedSize == 0 || len(report.KeyChanges) != changes {
			c.T.Fatalf("%s: got %+v", name, report)
		}
		last = report.KeyChanges[changes-1]
	}
	return last
}

func TestTheFirstKeyLeadsToTheCurrentOne(t *testing.T) {
	onBothEngines(t, func(t *testing.T, at site) {
		s := st.Start(t, at.Config)
		s.Record(st.Pix)
		first, retired, before := st.ReadFile(t, s.Started.KeyFile), st.ReadFile(t, at.Data, signingKey), s.Get("/v1/checkpoint").OK()
		between := rotate(s.Client).Checkpoint
		current := rotate(s.Client).SigningKey
		for range 2 {
			wantVerified(s.Client, first, between, 2)
			if last := wantVerified(s.Client, current, before, 2); last.PublicKey != current || s.Get("/v1/keys").As[trilha.TrailKeys]().SigningKey != current {
				t.Errorf("the last key is %s, not %s", last.PublicKey, current)
			}
			s.Stop()
			if report := verifyStopped(t, at.Config); report.Verdict != proof.Intact || len(report.KeyChanges) != 2 {
				t.Errorf("the folder gives %+v", report)
			}
			replace(t, at.Data, "", "log/index")
			s = st.Start(t, at.Config)
		}
		for path, content := range readFiles(t, at.Data, "keys/") {
			if strings.Contains(content, "PRIVATE+KEY") && (path != signingKey || content == retired) {
				t.Errorf("%s holds a retired key", path)
			}
		}
		if st.ReadFile(t, s.Started.KeyFile) != first {
			t.Error("trail.pub has changed")
		}
		s.Stop()
		st.Check(t, os.WriteFile(filepath.Join(at.Data, signingKey), []byte(retired), 0o600))
		_, err := st.TryStart(t, at.Config)
		wantMessage(t, err, "not the one that the log ends under")
	})
}

func TestAStartFinishesARotationThatReachedTheLog(t *testing.T) {
	onBothEngines(t, func(t *testing.T, at site) {
		s := st.Start(t, at.Config)
		before := readFiles(t, at.Data, signingKey, "keys/main/head")
		rotate(s.Client)
		s.Stop()
		next := st.ReadFile(t, at.Data, signingKey)
		sum := sha256.Sum256([]byte(strings.TrimSpace(next)))
		before[fmt.Sprintf("keys/main/staged-%x.key", sum[:8])] = next
		for path, content := range before {
			st.Check(t, os.WriteFile(filepath.Join(at.Data, path), []byte(content), 0o600))
		}
		st.Start(t, at.Config).MustBeIntact()
		if st.ReadFile(t, at.Data, signingKey) != next || len(readFiles(t, at.Data, "keys/main/staged")) > 0 {
			t.Error("the new key has not taken the old one's place")
		}
	})
}

func TestServersRotateTheSigningKeyWhileAllAppend(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		a.Record(st.Pix)
		first, before := st.ReadFile(t, a.Started.KeyFile), a.Get("/v1/checkpoint").OK()
		const rounds = 3
		var working sync.WaitGroup
		for _, s := range []*st.Server{a, b, c} {
			client, err := trilha.NewClient(trilha.Options{URL: s.URL, Token: s.Token, PublicKey: first, Transport: s.HTTP.Transport})
			st.Check(t, err)
			working.Go(func() {
				for range 5 * rounds {
					if _, err := client.Record(t.Context(), trilha.Event{Action: "login", Actor: trilha.Actor{ID: "u1"}}); err != nil {
						t.Error(err)
					}
				}
			})
			working.Go(func() {
				for range rounds {
					if answer, err := s.Try(http.MethodPost, "/v1/keys/rotate", ""); err != nil || answer.Status != http.StatusOK {
						t.Errorf("a rotation gives %s, %v", answer.Body, err)
					}
				}
			})
		}
		working.Wait()
		for _, s := range []*st.Server{a, b, c, st.Start(t, a.Config)} {
			wantVerified(s.Client, first, before, 3*rounds)
		}
	})
}

func succeed(t *testing.T, cfg config.Config, order server.SuccessorOrder) server.Successor {
	t.Helper()
	order.Trail, order.Reason = "main", "ana@example.com dropped the disk"
	keys := readFiles(t, cfg.Data, "keys/", "owner.token", "trail.pub")
	preview, err := server.Succeed(t.Context(), cfg, order)
	st.Check(t, err)
	if fmt.Sprint(keys) != fmt.Sprint(readFiles(t, cfg.Data, "keys/", "owner.token", "trail.pub")) {
		t.Error("a preview changed the keys")
	}
	order.Confirmed = true
	done, err := server.Succeed(t.Context(), cfg, order)
	if st.Check(t, err); done.Lost != preview.Lost || done.Kept != preview.Kept {
		t.Errorf("%+v was foretold as %+v", done, preview)
	}
	order.Checkpoint = nil
	_, err = server.Succeed(t.Context(), cfg, order)
	wantMessage(t, err, "needs no successor")
	return done
}

func TestASuccessorAfterAnOlderCopyIsPutBack(t *testing.T) {
	onBothEngines(t, func(t *testing.T, at site) {
		s := st.Start(t, at.Config)
		s.Record(st.Pix, mailTo("old", "ana@example.com"))
		oldKey, kept, dismissed := st.ReadFile(t, s.Started.KeyFile), s.Get("/v1/checkpoint").OK(), s.As("auditor").Token
		s.Stop()
		older := at.copy()
		s = st.Start(t, at.Config)
		s.Do(http.MethodDelete, "/v1/tokens/auditor", "").OK()
		rotate(s.Client)
		s.Record(st.Event("lost", "act", "x"))
		latest, size := s.Get("/v1/checkpoint").OK(), s.Size()
		s.Stop()

		_, err := server.Succeed(t.Context(), older, server.SuccessorOrder{Trail: "main", Reason: "no cause", Checkpoint: []byte(kept), Confirmed: true})
		wantMessage(t, err, "needs no successor")
		done := succeed(t, older, server.SuccessorOrder{Checkpoint: []byte(latest)})
		if done.Kept+done.Lost != size || !slices.Equal(done.Gap.Causes, []string{trail.CauseLostRecords}) || st.ReadFile(t, older.Data, "trail.pub") != done.PublicKey+"\n" {
			t.Errorf("got %+v, after %d records", done, size)
		}

		s = st.Start(t, older)
		s.With(dismissed).Search().Refused(http.StatusUnauthorized)
		if change := wantVerified(s.Client, done.PublicKey, kept, 1); change != (proof.KeyChange{Index: done.Kept, PublicKey: done.PublicKey, Continues: done.Continues, Lost: done.Lost}) {
			t.Errorf("a verifier is told %+v", change)
		}
		for want, req := range map[proof.Verdict]api.VerifyRequest{proof.Altered: {Key: &oldKey}, proof.Incomplete: {Checkpoint: &latest}} {
			if report := s.Post("/v1/verify", st.JSON(req)).As[proof.Report](); report.Verdict != want || !strings.Contains(report.Detail, "successor") {
				t.Errorf("want %s, got %+v", want, report)
			}
		}
		record := s.Find("action=trilha.continued")[0]
		facts := st.Decode[struct {
			Continues string    `json:"continues"`
			Gap       trail.Gap `json:"gap"`
		}](t, record.Metadata)
		if end, _ := proof.ParseCheckpoint([]byte(facts.Continues)); end.Size != record.Index || end.Origin != done.Continues || facts.Gap.Checkpoint != latest || strings.Contains(string(record.Text), "ana@") {
			t.Errorf("the successor starts with %s", record.Text)
		}

		// One request reaches a person's records in both.
		if s.Record(mailTo("new", "ana@example.com")); !s.Record(st.Pix)[0].Duplicate || s.IDs("person=ana@example.com") != "old new" {
			t.Errorf("a resend is not known, or a search finds %q", s.IDs("person=ana@example.com"))
		}
		if erasure := erase(s.Client, "ana@example.com"); erasure.Items != 2 || s.IDs("person=ana@example.com") != "" {
			t.Errorf("got %+v", erasure)
		}
		if revealed := s.Post("/v1/events/old/reveal", `{"reason":"check"}`).OK(); strings.Contains(revealed, "ana@") {
			t.Errorf("the predecessor still has %s", revealed)
		}
		rotate(s.Client)
		wantVerified(s.Restart().Client, done.PublicKey, kept, 2)
	})
}

func TestASuccessorAfterTheKeyIsLost(t *testing.T) {
	onBothEngines(t, func(t *testing.T, at site) {
		s := st.Start(t, at.Config)
		s.Record(st.Pix, mailTo("held", "ana@example.com"))
		s.Post("/v1/holds", `{"person":["ana@example.com"],"reason":"case 12"}`).OK()
		before, owner := s.Get("/v1/checkpoint").OK(), s.Token
		s.Stop()
		replace(t, at.Data, "", signingKey, "keys/main/signing.pub", "keys/main/head")
		_, err := st.TryStart(t, at.Config)
		wantMessage(t, err, "trilha successor")

		done := succeed(t, at.Config, server.SuccessorOrder{})
		if done.Lost != 0 || !slices.Equal(done.Gap.Causes, []string{trail.CauseLostKey}) || done.RevokesTokens {
			t.Errorf("got %+v", done)
		}
		if report := verifyStopped(t, at.Config); report.Verdict != proof.Intact {
			t.Errorf("the folder gives %+v", report)
		}
		c := st.Start(t, at.Config).With(owner)
		wantVerified(c, done.PublicKey, before, 1)
		if erasure := erase(c, "ana@example.com"); len(erasure.Deferred) == 0 {
			t.Errorf("the predecessor's hold was missed: %+v", erasure)
		}
	})
}

func TestASuccessorAfterAnEarlierOneIsLost(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.EmbeddedConfig(t))
	s.Record(st.Pix)
	before := s.Get("/v1/checkpoint").OK()
	s.Stop()
	older := copyOf(t, s.Config)
	firstKey := st.ReadFile(t, older.Data, "trail.pub")
	replace(t, s.Config.Data, "", signingKey)
	succeed(t, s.Config, server.SuccessorOrder{})

	replace(t, older.Data, s.Config.Data, "keys")
	_, err := server.Succeed(t.Context(), older, server.SuccessorOrder{Trail: "main", Reason: "again"})
	wantMessage(t, err, "save the trail.pub of that time as")
	st.Check(t, os.WriteFile(filepath.Join(older.Data, "keys/main/signing.pub"), []byte(firstKey), 0o600))
	done := succeed(t, older, server.SuccessorOrder{})
	if done.Lost == 0 || !done.RevokesTokens {
		t.Errorf("the loss is not stated: %+v", done)
	}
	wantVerified(st.Start(t, older).Client, done.PublicKey, before, 1)
}

func TestWhatWasErasedInTheGapStaysSoIfTheVaultIsLater(t *testing.T) {
	onBothEngines(t, func(t *testing.T, at site) {
		s := st.Start(t, at.Config)
		s.Record(st.Pix, mailTo("erased", "ana@example.com"), mailTo("kept", "bia@example.com"), mailTo("removed", "davi@example.com"))
		before := s.Get("/v1/checkpoint").OK()
		s.Stop()
		older := at.copy()
		s = st.Start(t, at.Config)
		erase(s.Client, "ana@example.com")
		removal := s.Post("/v1/removals", `{"event_ids":["removed"],"reason":"order 3"}`).As[retention.Removal]()
		s.As("compliance").Post("/v1/removals/"+removal.ID+"/approve", "").OK()
		rotate(s.Client)
		s.Record(mailTo("lost", "caio@example.com"), mailTo("lost-too", "bia@example.com"))
		s.Stop()
		cfg := at.withLogOf(older)
		_, err := st.TryStart(t, cfg)
		wantMessage(t, err, "If no copy has those records, the way on is trilha successor")

		done := succeed(t, cfg, server.SuccessorOrder{KeepTokens: true})
		s = st.Start(t, cfg)
		wantVerified(s.Client, done.PublicKey, before, 1)
		if s.IDs("person=ana@example.com") != "" || s.IDs("person=bia@example.com") != "kept" || done.Lost == 0 || done.OwnerToken != "" {
			t.Errorf("after %+v, searches find %q and %q", done, s.IDs("person=ana@example.com"), s.IDs("person=bia@example.com"))
		}
		if back := reveal(s.Client, "removed"); len(back.Lost) != 1 || len(back.Originals) != 0 {
			t.Errorf("a record whose removal was lost has %+v", back)
		}
		if erasure := erase(s.Client, "bia@example.com"); erasure.Items != 1 || strings.Contains(s.Post("/v1/events/kept/reveal", `{"reason":"check"}`).OK(), "bia@") {
			t.Errorf("a later erasure gives %+v", erasure)
		}
		s.Restart().MustBeIntact()
	})
}

func TestAServerThatIsLeftRunningStopsAtASuccessor(t *testing.T) {
	t.Parallel()
	s := startOn(t, pgtest.New(t).URL)
	replace(t, s.Config.Data, "", signingKey)
	_, err := server.Succeed(t.Context(), s.Config, server.SuccessorOrder{Trail: "main", Reason: "lost", Confirmed: true})
	st.Check(t, err)
	if failure := s.Failure(); !strings.Contains(failure, "a successor has taken over") {
		t.Errorf("it stopped with %s", failure)
	}
	st.Start(t, s.Config).MustBeIntact()
}

func TestASuccessorIsArchivedAndRestoredWithItsPredecessor(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.Config(t)))
	s.Record(st.Pix)
	before, order := s.Get("/v1/checkpoint").OK(), backUp(t, s)
	stopArchived(s)
	replace(t, s.Config.Data, "", signingKey)
	done := succeed(t, s.Config, server.SuccessorOrder{})
	s = st.Start(t, s.Config)
	s.Record(st.Event("later", "act", "x"))
	rotate(s.Client)
	head := stopArchived(s)

	if _, main := restore(t, s.Config, order); len(main.LeftOut) != 1 || !strings.Contains(main.LeftOut[0], "as its successor") {
		t.Errorf("the predecessor's keys give %+v", main)
	}
	order.Keys = copyKeys(t, s)
	if _, main := restore(t, s.Config, server.RestoreOrder{Keys: order.Keys}); main.Checkpoint != head || main.VaultLost != 1 {
		t.Errorf("the archive alone gives %+v", main)
	}
	cfg, main := restore(t, s.Config, order)
	if main.Checkpoint != head || main.Refused != "" || main.LeftOut != nil || main.FromBackup == 0 {
		t.Fatalf("the predecessor's backup and the successor's archive give %+v", main)
	}
	wantVerified(st.Start(t, cfg).With(s.Token), done.PublicKey, before, 2)
}

func TestASuccessorAfterEverySecretKeyIsLost(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix)
	before, order := s.Get("/v1/checkpoint").OK(), backUp(t, s)
	replace(t, order.Keys, "", signingKey, "keys/main/vault.key")
	order.WithoutVault = []string{"main"}
	cfg, _ := restore(t, s.Config, order)
	done := succeed(t, cfg, server.SuccessorOrder{})
	c := st.Start(t, cfg).With(s.Token)
	if wantVerified(c, done.PublicKey, before, 1); len(reveal(c, "pix-88123").Lost) == 0 {
		t.Error("the originals are not declared lost")
	}
}
