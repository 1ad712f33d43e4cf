package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// startPeers starts three servers at once, on one folder.
func startPeers(t *testing.T, cfg config.Config) []*st.Server {
	servers, errs := make([]*st.Server, 3), make([]error, 3)
	var starting sync.WaitGroup
	for i := range servers {
		starting.Go(func() { servers[i], errs[i] = st.TryStart(t, cfg) })
	}
	starting.Wait()
	for _, err := range errs {
		st.Check(t, err)
	}
	return servers
}

// withPeers runs test with the vault beside the log, and in a database of its own.
func withPeers(t *testing.T, test func(t *testing.T, a, b, c *st.Server)) {
	t.Parallel()
	for _, layout := range []string{"one database", "vault apart"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			cfg := st.EmbeddedConfig(t)
			if cfg.Postgres = pgtest.New(t).URL; layout == "vault apart" {
				cfg.PostgresVault = pgtest.New(t).URL
			}
			servers := startPeers(t, cfg)
			test(t, servers[0], servers[1], servers[2])
			for _, s := range servers {
				s.MustBeIntact()
			}
		})
	}
}

func erase(c st.Client, id string) retention.Erasure {
	c.T.Helper()
	return c.Post("/v1/person/erase", st.JSON(api.EraseRequest{IDs: []string{id}, Reason: "request 7", Confirm: true})).As[retention.Erasure]()
}

func mailTo(id, address string) string {
	return st.Event(id, "mail", "x", `"proposal":{"to":"`+address+`"}`)
}

func TestServersThatStartAtOnceCreateOneTrail(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		creators := slices.DeleteFunc([]*st.Server{a, b, c}, func(s *st.Server) bool { return !s.Started.Created })
		if starts := a.Find("action=trilha.started"); len(creators) != 1 || len(starts) != 3 {
			t.Fatalf("%d servers created the trail, and %d starts are in it", len(creators), len(starts))
		} else if !strings.Contains(string(starts[0].Metadata), "database_warnings") || !strings.Contains(a.Log.String(), "level=WARN") {
			t.Errorf("a server that owns its tables gave no warning: %s", starts[0].Metadata)
		}
		other := a.NewTrail("other")
		b.With(other.Token).Record(st.Event("there", "act", "x"))
		if got := c.With(other.Token).IDs(); got != "there" || len(c.Get("/v1/trails").As[api.TrailList]().Trails) != 2 {
			t.Errorf("the new trail has %q", got)
		}
		b.Post("/v1/trails", `{"name":"other"}`).Refused(http.StatusConflict)
	})
}

func TestWhatOneServerAcknowledgesHoldsOnAll(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		first := a.Record(st.Pix)[0]
		if got := b.IDs("person=12abc34501de35"); got != "pix-88123" {
			t.Errorf("another server finds %q", got)
		}
		if again := c.Record(st.Pix)[0]; !again.Duplicate || again.Hash != first.Hash {
			t.Errorf("a resend got %+v, not %+v", again, first)
		}
		b.Post("/v1/events", st.Event("pix-88123", "other", "x")).Refused(http.StatusConflict)

		token := a.As("writer", "auditor").Token
		b.With(token).Record(st.Event("allowed", "act", "x"))
		c.With(token).Search().OK()
		a.Do(http.MethodDelete, "/v1/tokens/writer.auditor", "").OK()
		b.With(token).Post("/v1/events", st.Event("too-late", "act", "x")).Refused(http.StatusUnauthorized)
		c.With(token).Search().Refused(http.StatusUnauthorized)
		if got, denials := a.IDs("action=act"), a.Find("action=trilha.denied"); got != "allowed" || len(denials) != 2 {
			t.Errorf("a revoked token recorded %q, with %d denials", got, len(denials))
		}

		a.Do(http.MethodPut, "/v1/rules", `{"masking":[{"key":"matricula"}]}`).OK()
		b.Record(st.Event("ruled", "enrol", "x", `"proposal":{"matricula":"M-77120"}`))
		if text := string(c.Find("action=enrol")[0].Text); strings.Contains(text, "M-77120") {
			t.Errorf("another server's rule was not applied: %s", text)
		}

		a.Record(mailTo("held", "ana@example.com"))
		a.Post("/v1/holds", `{"person":["ana@example.com"],"reason":"case 12"}`).OK()
		if erasure := erase(b.Client, "ana@example.com"); erasure.Items != 0 || len(erasure.Deferred) == 0 {
			t.Errorf("another server's hold was missed: %+v", erasure)
		}
	})
}

// inParallel has each server do rounds of work at the same time.
func inParallel(servers []*st.Server, rounds int, work func(s *st.Server, server, round int)) {
	var working sync.WaitGroup
	for i, s := range servers {
		working.Go(func() {
			for round := range rounds {
				work(s, i, round)
			}
		})
	}
	working.Wait()
}

func tryRecord(s *st.Server, event string) {
	if answer, err := s.Try(http.MethodPost, "/v1/events", event); err != nil || answer.Status != http.StatusOK {
		s.T.Errorf("an append failed: %v %s", err, answer.Body)
	}
}

func TestServersThatMeetAPersonAtOnceAgreeOnThePseudonym(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		const people = 40
		inParallel([]*st.Server{a, b, c}, people, func(s *st.Server, server, round int) {
			tryRecord(s, mailTo(fmt.Sprint(server, "-", round), fmt.Sprint("p", round, "@example.com")))
		})
		for round := range people {
			if found := a.Find(fmt.Sprint("person=p", round, "@example.com")); len(found) != 3 {
				t.Errorf("person %d is found in %d events of 3", round, len(found))
			}
		}
	})
}

func TestAnErasureReachesEveryServer(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		b.Record(mailTo("before", "ana@example.com"))
		b.Record(mailTo("remembered", "ana@example.com"))
		old := b.Find()[0].Mentions[0]
		if erasure := erase(a.Client, "ana@example.com"); erasure.Items != 2 || erasure.Pseudonyms != 1 {
			t.Fatalf("erased %+v", erasure)
		}
		b.Record(mailTo("after", "ana@example.com"))
		if found := c.Find("person=ana@example.com"); len(found) != 1 || found[0].Mentions[0] == old {
			t.Errorf("after the erasure, the person is in %+v", found)
		}
		if revealed := c.Post("/v1/events/before/reveal", `{"reason":"case 12"}`).As[trilha.Revealed](); len(revealed.Erased) != 1 {
			t.Errorf("revealed %s", revealed.Event)
		}

		// Whatever an erasure under load leaves readable, a search must still find.
		inParallel([]*st.Server{a, b, c}, 30, func(s *st.Server, server, round int) {
			if server > 0 {
				tryRecord(s, mailTo(fmt.Sprint(server, "-", round), "bia@example.com"))
			} else if round < 3 {
				_, err := s.Try(http.MethodPost, "/v1/person/erase", `{"ids":["bia@example.com"],"reason":"request 8","confirm":true}`)
				st.Check(t, err)
			}
		})
		findable := strings.Fields(a.IDs("person=bia@example.com"))
		for _, found := range a.Find("action=mail") {
			if body := b.Post("/v1/events/"+found.EventID+"/reveal", `{"reason":"case 12"}`).OK(); strings.Contains(body, "bia@") && !slices.Contains(findable, found.EventID) {
				t.Errorf("%s has an original that no erasure could find", found.EventID)
			}
		}
	})
}

func TestOneServerRotatesTheVaultKeyWhileOthersAppend(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		rotated := make(chan st.Answer, 1)
		b.Record(mailTo("first", "ana@example.com"))
		go func() {
			answer, _ := a.Try(http.MethodPost, "/v1/vault/rotate", "") // Its status is checked.
			rotated <- answer
		}()
		sent := 1
		for ; len(rotated) == 0; sent++ {
			[]*st.Server{b, c}[sent%2].Record(mailTo(fmt.Sprint(sent), "ana@example.com"))
			time.Sleep(20 * time.Millisecond)
		}
		(<-rotated).OK()
		if found, rotations := st.Start(t, c.Config).Find("person=ana@example.com"), a.Find("action=trilha.vault_key_rot*"); len(found) != sent || len(rotations) != 2 {
			t.Errorf("%d events of %d are found, and %d records tell of rotations", len(found), sent, len(rotations))
		}
	})
}

func await(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !isTrue(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestBackgroundWorkIsDoneOnce(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		a.Do(http.MethodPut, "/v1/rules", `{"retention":[{"action":"login","keep":"1 second"}]}`).OK()
		b.Record(st.Event("short-lived", "login", "x"), mailTo("held", "ana@example.com"))
		hold := a.Post("/v1/holds", `{"person":["ana@example.com"],"reason":"case 12"}`).As[retention.Hold]()
		erase(b.Client, "ana@example.com")
		c.Post("/v1/holds/"+hold.ID+"/lift", `{"reason":"closed"}`).OK()
		count := func(action string) int { return len(a.Find("action=trilha." + action)) }
		await(t, "the expiry and the erasure", func() bool { return count("removed") > 0 && count("erasure_completed") > 0 })
		for _, s := range []*st.Server{a, b, c} {
			s.Post("/v1/expiry", `{"confirm":true}`).OK()
			if got := s.IDs("action=login"); got != "" {
				t.Errorf("a server still finds %q", got)
			}
			if again := s.Record(st.Event("short-lived", "login", "x"))[0]; !again.Duplicate {
				t.Error("a removed event came back")
			}
		}
		// One announces the originals, and one the pseudonym.
		if count("removed") != 1 || count("erased") != 2 || count("erasure_completed") != 1 {
			t.Errorf("%d removals, %d erasures and %d completions", count("removed"), count("erased"), count("erasure_completed"))
		}
	})
}

func TestServersShareOneIndex(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills two segments")
	}
	withPeers(t, func(t *testing.T, a, b, c *st.Server) {
		const rounds, perRequest = 12, 1000
		servers := []*st.Server{a, b, c}
		inParallel(servers, rounds, func(s *st.Server, server, round int) {
			events := make([]string, perRequest)
			for i := range events {
				events[i] = st.Event(fmt.Sprint(server, "-", round, "-", i), fmt.Sprint("act", round), fmt.Sprint("u", i))
			}
			tryRecord(s, st.Array(events...))
		})
		// A removal ends a segment where only this server knows of it.
		removal := a.Post("/v1/removals", `{"event_ids":["0-0-7","2-11-7"],"reason":"order 3"}`).As[retention.Removal]()
		b.With(a.As("compliance").Token).Post("/v1/removals/"+removal.ID+"/approve", "").OK()
		c.Record(st.Event("last", "late", "u7"))
		for _, s := range append(servers, st.Start(t, a.Config)) {
			if found, late := s.Find("actor=u7"), s.IDs("action=la*"); len(found) != 3*rounds-2+1 || late != "last" {
				t.Errorf("a server finds %d events, and %q", len(found), late)
			}
		}
	})
}
