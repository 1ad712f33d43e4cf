package server_test

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/s3test"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func withArchive(t *testing.T, cfg config.Config) config.Config {
	cfg.Archive = config.Archive{Settings: s3test.New(t, true).Settings, Every: 200 * time.Millisecond}
	return cfg
}

func byPerson(id, email string) string {
	return st.Event(id, "login", email, `"input":"words of `+id+`"`)
}

func openBackup(t *testing.T, data string) *backup.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	st.Check(t, os.WriteFile(path, []byte(data), 0o600))
	file, err := os.Open(path)
	st.Check(t, err)
	t.Cleanup(func() { st.Check(t, file.Close()) })
	saved, err := backup.Open(file)
	st.Check(t, err)
	return saved
}

func copyKeys(t *testing.T, s *st.Server) string {
	t.Helper()
	keys := filepath.Join(t.TempDir(), "keys")
	_, err := server.CopyKeys(s.Config.Data, keys)
	st.Check(t, err)
	return keys
}

// backUp copies the keys first, as an operator has long before.
func backUp(t *testing.T, s *st.Server) server.RestoreOrder {
	t.Helper()
	return server.RestoreOrder{Keys: copyKeys(t, s), File: openBackup(t, s.Post("/v1/backup", "").OK())}
}

// tryRestore restores to a new folder and database, with the archive that from has.
func tryRestore(t *testing.T, from config.Config, order server.RestoreOrder) (config.Config, []server.RestoredTrail, error) {
	cfg := st.Config(t)
	cfg.Archive, order.Progress = from.Archive, func(string, string, int64, int64) {}
	restored, err := server.Restore(t.Context(), cfg, order)
	if _, statErr := os.Stat(cfg.Data); err != nil && statErr == nil {
		t.Errorf("a failed restore left its folder: %v", err)
	}
	return cfg, restored, err
}

func restore(t *testing.T, from config.Config, order server.RestoreOrder) (config.Config, server.RestoredTrail) {
	t.Helper()
	cfg, restored, err := tryRestore(t, from, order)
	st.Check(t, err)
	return cfg, restored[0]
}

// stopArchived waits for the archive first, since a stop gives it only a few seconds.
func stopArchived(s *st.Server) (head string) {
	s.T.Helper()
	bucket, err := s.Config.Archive.Open()
	st.Check(s.T, err)
	key := s.Trust().Key
	for {
		s.Stop()
		head = st.ReadFile(s.T, s.Config.Data, "keys/main/head")
		if extent, _ := bucket.Log(key).Extent(s.T.Context(), 0); string(extent.Whole.Signed) == head {
			return head
		}
		if !strings.Contains(s.Log.String(), "context deadline exceeded") {
			s.T.Fatalf("the stop did not archive the last head:\n%s", s.Log)
		}
		s = st.Start(s.T, s.Config)
	}
}

func reveal(c st.Client, id string) trilha.Revealed {
	c.T.Helper()
	return c.Post("/v1/events/"+id+"/reveal", `{"reason":"case 12"}`).As[trilha.Revealed]()
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestABackupUnderLoadRestoresWhole(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	other := s.NewTrail("other")
	other.Record(byPerson("theirs", "rui@example.com"))
	keys := copyKeys(t, s)

	var load sync.WaitGroup
	var isDone atomic.Bool
	var next, acknowledged, erased atomic.Int64
	work := func(do func()) {
		load.Go(func() {
			for !isDone.Load() {
				do()
			}
		})
	}
	send := func(path, body string) {
		if answer, err := s.Try(http.MethodPost, path, body); err != nil || answer.Status != http.StatusOK {
			t.Errorf("%s: %v %s", path, err, answer.Body)
			isDone.Store(true)
		}
	}
	for range 4 {
		work(func() {
			n := next.Add(1)
			send("/v1/events", byPerson(fmt.Sprint("e", n), fmt.Sprintf("p%d@example.com", n/2)))
			acknowledged.Add(1)
		})
	}
	work(func() {
		send("/v1/person/erase", fmt.Sprintf(`{"ids":["p%d@example.com"],"reason":"request","confirm":true}`, next.Load()/4))
		erased.Add(1)
	})
	var files []string
	var before []int64
	for len(files) < 3 && !isDone.Load() {
		if time.Sleep(10 * time.Millisecond); acknowledged.Load() > int64(100*(len(files)+1)) && erased.Load() > int64(len(files)) {
			before = append(before, acknowledged.Load())
			files = append(files, s.Post("/v1/backup", "").OK())
		}
	}
	isDone.Store(true)
	load.Wait()

	for i, data := range files {
		if strings.Contains(data, "@example.com") || strings.Contains(data, "PRIVATE") {
			t.Error("the backup has an original or a key")
		}
		cfg, main := restore(t, s.Config, server.RestoreOrder{Keys: keys, File: openBackup(t, data)})
		if main.Refused != "" || main.VaultLost != 0 {
			t.Fatalf("got %+v", main)
		}
		// The live log extends it, so it is that very history.
		if report := s.Post("/v1/verify", st.JSON(map[string]string{"checkpoint": main.Checkpoint})).As[proof.Report](); report.Verdict != proof.Intact {
			t.Errorf("got %+v", report)
		}
		restored := st.Start(t, cfg)
		restored.MustBeIntact()
		if got := len(restored.Find("action=login")); int64(got) < before[i] {
			t.Errorf("it has %d events, and %d were acknowledged before the backup", got, before[i])
		}
		if got := reveal(restored.With(other.Token), "theirs"); !strings.Contains(string(got.Event), "rui@example.com") {
			t.Errorf("the other trail has %s", got.Event)
		}
		if len(restored.With(other.Token).Find("system=true", "action=trilha.backed_up")) != i+1 {
			t.Error("the backups are not recorded in the other trail")
		}
		restored.Stop()
	}
}

func TestTheArchiveFillsTheTailAndErasesAgain(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.Config(t)))
	second := s.As("compliance")
	s.Record(byPerson("ana-1", "ana@example.com"), byPerson("rui-1", "rui@example.com"), st.Event("wrong", "note", "u", `"metadata":"a name by mistake"`))
	order := backUp(t, s)

	s.Post("/v1/person/erase", `{"ids":["ana@example.com"],"reason":"request 7","confirm":true}`).OK()
	second.Post("/v1/removals/"+s.Post("/v1/removals", `{"event_ids":["wrong"],"reason":"order 3"}`).As[retention.Removal]().ID+"/approve", "").OK()
	s.Record(byPerson("rui-2", "rui@example.com"), byPerson("eva-1", "eva@example.com"))
	hold := s.Post("/v1/holds", `{"person":["eva@example.com"],"reason":"case 9"}`).As[retention.Hold]()
	head := stopArchived(s)

	// Without the archive she is back, so it is the archive that erases her.
	cfg, _ := restore(t, config.Config{}, order)
	if got := st.Start(t, cfg).IDs("person=ana@example.com"); got != "ana-1" {
		t.Fatalf("the backup alone finds %q", got)
	}

	cfg, main := restore(t, s.Config, order)
	if main.Checkpoint != head || main.FromArchive == 0 || main.VaultLost != 2 || main.Refused != "" || !slices.Equal(main.HoldsToRenew, []string{hold.ID}) {
		t.Fatalf("got %+v", main)
	}
	st.Check(t, filepath.WalkDir(cfg.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(st.ReadFile(t, path), "a name by mistake") {
			t.Errorf("%s has the removed record", path)
		}
		return err
	}))
	r := st.Start(t, cfg).Restart()
	if got := reveal(r.Client, "ana-1"); r.IDs("person=ana@example.com") != "" || len(got.Originals) > 0 || len(got.Erased) != 2 {
		t.Errorf("she is not erased: %+v", got)
	}
	r.Get("/v1/events/wrong").Refused(http.StatusNotFound)
	if got := reveal(r.Client, "rui-1"); r.IDs("person=rui@example.com") != "rui-1 rui-2" || len(got.Originals) != 2 {
		t.Errorf("he is not whole: %+v", got)
	}
	if got := reveal(r.Client, "rui-2"); !slices.Equal(got.Lost, []string{"/actor/id", "/input"}) || len(got.Erased) > 0 {
		t.Errorf("got %+v", got)
	}
	if !r.Record(byPerson("rui-2", "rui@example.com"))[0].Duplicate {
		t.Error("a resend is not a duplicate")
	}
	if lost := r.Find("system=true", "action=trilha.vault_lost"); len(lost) != 1 || string(lost[0].Metadata) != fmt.Sprintf(`{"ranges":[[%d,%d]]}`, main.FromBackup, main.Records-1) {
		t.Errorf("got %+v", lost)
	}
	if report := r.Post("/v1/verify", "").As[proof.Report](); report.Verdict != proof.Intact || report.VaultLost != 2 || report.Removed.Ordered != 1 {
		t.Errorf("got %+v", report)
	}

	// The hold cannot tell her records any more, so it keeps everyone's until it is lifted.
	erase := func() retention.Erasure {
		return r.Post("/v1/person/erase", `{"ids":["rui@example.com"],"reason":"request 8","confirm":true}`).As[retention.Erasure]()
	}
	if got := erase(); got.Items > 0 || len(got.Deferred) != 1 {
		t.Errorf("got %+v", got)
	}
	r.Post("/v1/holds/"+hold.ID+"/lift", `{"reason":"placed again"}`).OK()
	if got := erase(); len(got.Deferred) > 0 || r.IDs("person=rui@example.com") != "" {
		t.Errorf("got %+v", got)
	}

	// What was restored can be backed up and restored in turn.
	r.Post("/v1/vault/rotate", "").OK()
	if _, again := restore(t, config.Config{}, backUp(t, r)); again.VaultLost != 2 {
		t.Errorf("got %+v", again)
	}
}

func TestALostLogIsRebuiltFromTheBucket(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.EmbeddedConfig(t)))
	s.Record(byPerson("ana-1", "ana@example.com"), byPerson("rui-1", "rui@example.com"))
	s.Post("/v1/person/erase", `{"ids":["ana@example.com"],"reason":"request 7","confirm":true}`).OK()
	s.Post("/v1/keys/rotate", "").OK()
	head := stopArchived(s)
	st.Check(t, os.RemoveAll(filepath.Join(s.Config.Data, "log")))

	for keys, lost := range map[string]int64{s.Config.Data: 0, copyKeys(t, s): 2} {
		cfg, main := restore(t, s.Config, server.RestoreOrder{Keys: keys})
		if main.Checkpoint != head || main.VaultLost != lost || main.Refused != "" {
			t.Fatalf("got %+v, want %d lost under %s", main, lost, head)
		}
		cfg.Archive = config.Archive{}
		r := st.Start(t, cfg)
		r.MustBeIntact()
		if got := reveal(r.Client, "rui-1"); len(got.Lost) != int(lost) || len(got.Originals) != 2-int(lost) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestALogBehindWhatWasPublishedGoesOnOnlyAsASuccessor(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(byPerson("kept", "ana@example.com"))
	order := backUp(t, s)
	receipt := s.Post("/v1/events", byPerson("lost", "ana@example.com")).As[trilha.Receipts]()
	s.Stop()

	byReceipt, byNote := order, order
	byReceipt.Checkpoints, byNote.Keys = []string{receipt.Checkpoint}, s.Config.Data
	for who, order := range map[string]server.RestoreOrder{"the checkpoint that was given": byReceipt, "the head noted": byNote} {
		cfg, main := restore(t, s.Config, order)
		if !strings.HasPrefix(main.Refused, who) {
			t.Errorf("got %+v", main)
		}
		_, err := st.TryStart(t, cfg)
		wantError(t, err, "successor")
		next, err := server.Succeed(t.Context(), cfg, server.SuccessorOrder{Trail: "main", Reason: "disk lost", Confirmed: true})
		if st.Check(t, err); next.Lost == 0 {
			t.Errorf("got %+v", next)
		}
		r := st.Start(t, cfg)
		if r.MustBeIntact(); r.IDs("person=ana@example.com") != "kept" {
			t.Error("the predecessor's record is not found")
		}
	}
}

func TestAnOlderFolderIsRefusedByTheArchiveAlone(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.EmbeddedConfig(t)))
	stopArchived(s)
	older := s.Config
	older.Data = filepath.Join(t.TempDir(), "older")
	st.Check(t, os.CopyFS(older.Data, os.DirFS(s.Config.Data)))
	s = st.Start(t, s.Config)
	s.Record(st.Pix)
	head := stopArchived(s)

	_, err := st.TryStart(t, older)
	wantError(t, err, "the archive knows of")

	// Run without it, the copy drops that hour and signs on. The bucket's checkpoint tells.
	older.Archive = config.Archive{}
	rolledBack := st.Start(t, older)
	rolledBack.MustBeIntact()
	for range 10 {
		rolledBack.Record(`{"action":"cover","actor":{"id":"u"}}`)
	}
	if report := rolledBack.Post("/v1/verify", st.JSON(map[string]string{"checkpoint": head})).As[proof.Report](); report.Verdict != proof.Altered {
		t.Errorf("got %+v", report)
	}
	cfg, restored, err := tryRestore(t, s.Config, backUp(t, rolledBack))
	if st.Check(t, err); !strings.Contains(restored[0].Refused, "not those that the archive knows") {
		t.Errorf("got %+v", restored)
	}
	cfg.Archive = config.Archive{}
	_, err = st.TryStart(t, cfg)
	wantError(t, err, "successor")
}

func TestRestoreRefusals(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix)
	keys, data := copyKeys(t, s), s.Post("/v1/backup", "").OK()
	order := server.RestoreOrder{Keys: keys, File: openBackup(t, data)}

	_, err := server.Restore(t.Context(), s.Config, order)
	wantError(t, err, "is not empty")
	s.MustBeIntact()

	stranger := st.Start(t, st.Config(t))
	s.Post("/v1/vault/rotate", "").OK()
	flipped := func(after string) *backup.File {
		changed := []byte(data)
		changed[strings.Index(data, after)+len(after)+100] ^= 1
		return openBackup(t, string(changed))
	}
	for want, order := range map[string]server.RestoreOrder{
		"nothing to restore from":    {Keys: keys},
		"has no keys":                {Keys: t.TempDir(), File: order.File},
		"not this log's":             {Keys: copyKeys(t, stranger), File: order.File},
		"--without-vault main":       {Keys: copyKeys(t, s), File: order.File},
		"not a whole backup":         {Keys: keys, File: flipped("main.vault")},
		"trail main: the backup":     {Keys: keys, File: flipped("records.jsonl")},
		"belongs to none":            {Keys: keys, File: order.File, Checkpoints: []string{stranger.Get("/v1/checkpoint").OK()}},
		"--without-vault names no t": {Keys: keys, File: order.File, WithoutVault: []string{"other"}},
	} {
		_, _, err := tryRestore(t, s.Config, order)
		wantError(t, err, want)
	}

	for _, key := range []string{"vault.key", "signing.key"} {
		st.Check(t, os.Remove(filepath.Join(keys, "keys/main", key)))
	}
	order.WithoutVault = []string{"main"}
	cfg, main := restore(t, s.Config, order)
	if !main.NewVaultKey || main.VaultLost != 1 || !strings.Contains(main.Refused, "signing key") {
		t.Errorf("got %+v", main)
	}
	_, err = server.Succeed(t.Context(), cfg, server.SuccessorOrder{Trail: "main", Reason: "keys lost", Confirmed: true})
	st.Check(t, err)
	r := st.Start(t, cfg)
	if r.MustBeIntact(); len(r.Find("system=true", "action=trilha.vault_lost")) != 1 {
		t.Error("the successor does not declare the loss")
	}
}

func TestATrailThatTheKeysLackIsNotLeftOutInSilence(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.Config(t)))
	s.NewTrail("early")
	order := backUp(t, s)
	s.NewTrail("late")
	public := st.ReadFile(t, s.Config.Data, "keys/late/signing.pub")
	stopArchived(s)
	_, restored, err := tryRestore(t, s.Config, order)
	if st.Check(t, err); len(restored) != 2 || len(restored[1].LeftOut) != 1 || !strings.Contains(restored[1].LeftOut[0], "the trail late") {
		t.Errorf("got %+v", restored)
	}

	// Its public key is enough to get its log back.
	st.Check(t, os.Mkdir(filepath.Join(order.Keys, "keys/late"), 0o700))
	st.Check(t, os.WriteFile(filepath.Join(order.Keys, "keys/late/signing.pub"), []byte(public), 0o600))
	cfg, restored, err := tryRestore(t, s.Config, order)
	if st.Check(t, err); len(restored) != 3 || restored[2].LeftOut != nil || !strings.Contains(restored[1].Refused, "signing key") {
		t.Fatalf("got %+v", restored)
	}
	_, err = server.Succeed(t.Context(), cfg, server.SuccessorOrder{Trail: "late", Reason: "keys lost", Confirmed: true})
	st.Check(t, err)
	st.Start(t, cfg).MustBeIntact()
}

func TestAMistypedArchiveIsNotTakenForAnEmptyTail(t *testing.T) {
	t.Parallel()
	s := st.Start(t, withArchive(t, st.Config(t)))
	mistyped := s.Config
	mistyped.Archive.URL += "s"
	if _, main := restore(t, mistyped, backUp(t, s)); len(main.LeftOut) != 1 || !strings.Contains(main.LeftOut[0], "check its address") {
		t.Errorf("got %+v", main)
	}
}

func TestASurvivingVaultKeepsWhatTheArchiveLacks(t *testing.T) {
	t.Parallel()
	for name, erases := range map[string]bool{"events": false, "an erasure": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := st.Start(t, withArchive(t, st.EmbeddedConfig(t)))
			s.Record(byPerson("ana-1", "ana@example.com"), byPerson("rui-1", "rui@example.com"))
			head, unarchived := stopArchived(s), s.Config
			unarchived.Archive = config.Archive{}
			later := st.Start(t, unarchived)
			later.Record(byPerson("eva-1", "eva@example.com"))
			if erases {
				later.Post("/v1/person/erase", `{"ids":["ana@example.com"],"reason":"request 7","confirm":true}`).OK()
			}
			later.Stop()
			// As after a crash, only the vault knows of those.
			st.Check(t, os.WriteFile(filepath.Join(s.Config.Data, "keys/main/head"), []byte(head), 0o600))
			st.Check(t, os.RemoveAll(filepath.Join(s.Config.Data, "log")))

			cfg, main := restore(t, s.Config, server.RestoreOrder{Keys: s.Config.Data})
			if !strings.HasPrefix(main.Refused, "the vault knows of") {
				t.Errorf("got %+v", main)
			}
			_, err := st.TryStart(t, cfg)
			wantError(t, err, "successor")
			succeed(t, cfg, server.SuccessorOrder{KeepTokens: true})
			r := st.Start(t, cfg)
			r.MustBeIntact()
			if ana, rui := reveal(r.Client, "ana-1"), reveal(r.Client, "rui-1"); (len(ana.Erased) == 2) != erases || len(rui.Originals) != 2 {
				t.Errorf("got %+v and %+v", ana, rui)
			}
		})
	}
}

func TestAServerRefusesABucketWithoutLock(t *testing.T) {
	t.Parallel()
	cfg := st.EmbeddedConfig(t)
	cfg.Archive.Settings = s3test.New(t, false).Settings
	_, err := st.TryStart(t, cfg)
	wantError(t, err, "Object Lock")
}

func TestAHangingBucketStopsNoAppend(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0") // It never accepts.
	st.Check(t, err)
	defer func() { st.Check(t, listener.Close()) }()
	cfg := st.Config(t)
	cfg.Archive.URL, cfg.Archive.AccessKey, cfg.Archive.SecretKey, cfg.Archive.Every = "http://"+listener.Addr().String()+"/bucket", "a", "b", time.Second
	s := st.Start(t, cfg)
	for i := range 20 {
		s.Record(byPerson(fmt.Sprint("e", i), "ana@example.com"))
	}
	s.Post("/v1/person/erase", `{"ids":["ana@example.com"],"reason":"request 7","confirm":true}`).OK()
	s.MustBeIntact()
}
