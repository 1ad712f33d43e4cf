package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A customer's texts are all that the trail is told of them.
type customer struct{ id, cpf, words, name string }

var (
	ana = customer{"cli_1", "529.982.247-25", "quero renegociar a hipoteca", "Ana Exemplar"}
	bia = customer{"cli_2", "111.444.777-35", "preciso bloquear o crediario", "Bia Ficticia"}
)

func (c customer) texts() []string { return []string{c.cpf, c.words, c.name} }

func (c customer) events(round int) []string {
	return []string{
		st.Event(fmt.Sprint(c.id, "-asks-", round), "chat", c.id, fmt.Sprintf(`"input":%q,"proposal":{"cpf":%q,"full_name":%q}`, c.words, c.cpf, c.name)),
		st.Event(fmt.Sprint(c.id, "-helped-", round), "help", "agent@example.com", fmt.Sprintf(`"on_behalf_of":{"id":%q},"input":%q`, c.cpf, c.words)),
	}
}

// fill leaves data in the last tables, in newer ones, in a log file that is kept for reuse, and in the live one.
func fill(t *testing.T) (s *st.Server, vaultKey string) {
	s = st.Start(t, st.EmbeddedConfig(t))
	for round := range 4 {
		if round == 1 || round == 2 {
			s = s.Restart()
		}
		s.Record(slices.Concat(ana.events(round), bia.events(round))...)
		for i := 0; round == 2 && i < 6; i++ {
			s.Record(st.Event("", "upload", "cli_3", `"input":"`+strings.Repeat("x ", 400_000)+`"`))
		}
	}
	return s, st.ReadFile(t, s.Config.Data, "keys", "main", "vault.key")
}

func decrypted(places []string) []string {
	return slices.DeleteFunc(places, func(place string) bool { return !strings.HasSuffix(place, "(decrypted)") })
}

func TestErasedDataIsNotInTheFolderEvenWithItsKeys(t *testing.T) {
	s, key := fill(t)
	pseudonym := s.Find("actor=" + ana.id)[0].Mentions[0]
	for _, text := range append(ana.texts(), pseudonym) {
		places := strings.Join(decrypted(scanWithKey(t, s.Config.Data, key, text)), " ")
		if !strings.Contains(places, ".sst") || text != pseudonym && !strings.Contains(places, ".log") {
			t.Fatalf("before the erasure, %q is found only in %s", text, places)
		}
	}
	erasure := s.Post("/v1/person/erase", st.JSON(map[string]any{"ids": []string{ana.id, ana.cpf}, "reason": "request 7", "confirm": true})).As[retention.Erasure]()
	if len(erasure.Deferred) > 0 || erasure.Items != 4*5 {
		t.Fatalf("%+v", erasure)
	}
	for _, when := range []string{"while running", "once stopped"} {
		if places := scanWithKey(t, s.Config.Data, key, ana.texts()...); len(places) > 0 {
			t.Errorf("%s, erased data is in %v", when, places)
		}
		if places := decrypted(scanWithKey(t, s.Config.Data, key, pseudonym)); len(places) > 0 {
			t.Errorf("%s, what leads to the erased pseudonym is in %v", when, places)
		}
		s.Stop()
	}

	s = st.Start(t, s.Config)
	for round := range 4 {
		if event := string(s.Post(fmt.Sprint("/v1/events/cli_2-asks-", round, "/reveal"), `{"reason":"case 1"}`).As[trilha.Revealed]().Event); slices.ContainsFunc(bia.texts(), func(text string) bool { return !strings.Contains(event, text) }) {
			t.Errorf("the other customer's event is now %s", event)
		}
	}
	s.MustBeIntact()
}

func TestARemovedRecordIsNotInTheFolder(t *testing.T) {
	const leaked = "Fulana de Talvez mora na rua das Acacias"
	s, key := fill(t)
	for _, id := range []string{"in-a-table", "in-the-log-file"} {
		s = s.Restart()
		s.Record(st.Event(id, "note", "cli_9", fmt.Sprintf(`"rationale":%q,"input":%[1]q`, leaked)))
	}
	if places := strings.Join(scanWithKey(t, s.Config.Data, key, leaked), " "); !strings.Contains(places, "(table)") || !strings.Contains(places, "(wal)") {
		t.Fatalf("before the removal, it is found only in %s", places)
	}
	removal := s.Post("/v1/removals", `{"event_ids":["in-a-table","in-the-log-file"],"reason":"order 3"}`).As[retention.Removal]()
	s.As("compliance").Post("/v1/removals/"+removal.ID+"/approve", "").OK()
	if places := scanWithKey(t, s.Config.Data, key, leaked); len(places) > 0 {
		t.Errorf("it is still in %v", places)
	}
	s.MustBeIntact()
}

func TestAnOldVaultKeyOpensNothing(t *testing.T) {
	s, oldKey := fill(t)
	for range 2 {
		s.Post("/v1/vault/rotate", "").OK()
		if places := scanWithKey(t, s.Config.Data, oldKey, slices.Concat(ana.texts(), []string{strings.TrimSpace(oldKey)})...); len(places) > 0 {
			t.Errorf("the old key is in, or opens, %v", places)
		}
		oldKey = st.ReadFile(t, s.Config.Data, "keys", "main", "vault.key")
		if len(scanWithKey(t, s.Config.Data, oldKey, ana.words)) == 0 {
			t.Error("the new key opens nothing")
		}
	}
	s = s.Restart()
	s.Record(ana.events(4)...)
	if found := s.Find("person=" + ana.cpf); len(found) != 2*5 {
		t.Errorf("a search by CPF finds %d events", len(found))
	}
	s.MustBeIntact()
}

func TestErasedAndRemovedDataIsNotInTheDatabaseEvenWithItsKeys(t *testing.T) {
	cfg := st.EmbeddedConfig(t)
	cfg.Postgres = pgtest.New(t).URL
	s := st.Start(t, cfg)
	const leaked = "Fulana de Talvez mora na rua das Acacias"
	s.Record(slices.Concat(ana.events(0), bia.events(0), []string{st.Event("leak", "note", "cli_9", fmt.Sprintf(`"rationale":%q`, leaked))})...)
	has := func(text string) bool {
		path := filepath.Join(t.TempDir(), "database")
		dump(t, cfg.Postgres, path)
		return len(scanWithKey(t, path, st.ReadFile(t, cfg.Data, "keys", "main", "vault.key"), text)) > 0
	}
	doomed := append(ana.texts(), leaked)
	if i := slices.IndexFunc(doomed, func(text string) bool { return !has(text) }); i >= 0 {
		t.Fatalf("the scan misses %q while it is there", doomed[i])
	}
	s.Post("/v1/person/erase", st.JSON(map[string]any{"ids": []string{ana.id, ana.cpf}, "reason": "request 7", "confirm": true})).OK()
	removal := s.Post("/v1/removals", `{"event_ids":["leak"],"reason":"order 3"}`).As[retention.Removal]()
	s.As("compliance").Post("/v1/removals/"+removal.ID+"/approve", "").OK()
	if i := slices.IndexFunc(doomed, has); i >= 0 {
		t.Errorf("%q is still there", doomed[i])
	}
	if !has(bia.words) {
		t.Error("another person's data is gone")
	}
	s.MustBeIntact()
}
