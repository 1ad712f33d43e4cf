package access_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func TestTokensSurviveRestartsAndNamesAreNeverReused(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	expiry := time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)
	kept := s.Mint(api.TokenRequest{Name: "kept", Roles: []string{"writer"}, Actions: []string{"pix.*"}, ExpiresAt: expiry}).Token
	gone := s.Mint(api.TokenRequest{Name: "gone", Roles: []string{"admin"}}).Token
	revoked := s.Do(http.MethodDelete, "/v1/tokens/gone", "").OK()
	list := s.Get("/v1/tokens").OK()

	for range 2 {
		for _, name := range []string{"kept", "gone", "GONE", "owner"} {
			s.Post("/v1/tokens", `{"name":"`+name+`","roles":["auditor"]}`).Refused(http.StatusConflict)
		}
		s.With(gone).Get("/v1/whoami").Refused(http.StatusUnauthorized)
		if who := s.With(kept).Get("/v1/whoami").OK(); who != `{"name":"kept","roles":["writer"],"trail":"main"}`+"\n" {
			t.Errorf("whoami is %s", who)
		}
		s.With(kept).Post("/v1/events", st.Event("e", "login", "x")).Refused(http.StatusForbidden)
		if again := s.Do(http.MethodDelete, "/v1/tokens/gone", "").OK(); again != revoked {
			t.Errorf("revoking again gave %s, want %s", again, revoked)
		}
		if again := s.Get("/v1/tokens").OK(); again != list {
			t.Errorf("the list became %s, want %s", again, list)
		}
		s = s.Restart()
	}

	tokens := st.Decode[api.TokenList](t, []byte(list)).Tokens
	if len(tokens) != 3 || !tokens[1].ExpiresAt.Equal(expiry) || tokens[1].CreatedBy != "owner" || !tokens[1].RevokedAt.IsZero() || tokens[2].RevokedAt.IsZero() {
		t.Errorf("the list is %s", list)
	}
	everything := list + s.Get("/v1/export?format=jsonl&system=true").OK()
	for _, secret := range []string{s.Token, kept, gone} {
		if strings.Contains(everything, secret[len(secret)-20:]) {
			t.Error("a token's secret was kept")
		}
	}
}

func TestOneOfRacingAdminsGetsAName(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	for path, body := range map[string]string{"/v1/tokens": `{"name":"wanted","roles":["writer"]}`, "/v1/trails": `{"name":"wanted"}`} {
		statuses := make([]int, 8)
		var racing sync.WaitGroup
		for i := range statuses {
			racing.Go(func() {
				answer, _ := s.Try(http.MethodPost, path, body) // An error leaves the status 0.
				statuses[i] = answer.Status
			})
		}
		racing.Wait()
		if slices.Sort(statuses); !slices.Equal(statuses, []int{200, 409, 409, 409, 409, 409, 409, 409}) {
			t.Errorf("%s answered %v", path, statuses)
		}
	}
}

func TestTrailsShareNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	// One name starts the other, as the keys of their records might.
	otherToken := s.NewTrail("main-2").Token
	s.Record(st.Event("same", "in_main", cpf), st.Event("only-main", "in_main", "ana@example.com"))
	s.With(otherToken).Record(st.Event("same", "in_other", cpf))
	s.As("writer")

	s = s.Restart()
	other := s.With(otherToken)
	other.As("writer")
	mine, theirs := s.Find("person="+cpf), other.Find("person="+cpf)
	if len(mine) != 1 || len(theirs) != 1 || mine[0].Action != "in_main" || theirs[0].Action != "in_other" {
		t.Fatalf("found %v and %v", mine, theirs)
	}
	if mine[0].Actor.ID == theirs[0].Actor.ID || theirs[0].Index != 2 {
		t.Errorf("the trails share a pseudonym or a sequence: record %d is %s", theirs[0].Index, theirs[0].Text)
	}
	if everything := other.Get("/v1/export?format=jsonl&system=true").OK(); strings.Contains(everything, "in_main") {
		t.Errorf("the other trail has %s", everything)
	}
	for _, filter := range []string{"person=ana@example.com", "person=" + mine[0].Actor.ID, "action=in_main"} {
		if ids := other.IDs(filter); ids != "" {
			t.Errorf("%s found %q in the other trail", filter, ids)
		}
	}
	other.Search("cursor=" + s.Search("limit=1").As[trilha.Page]().NextCursor).Refused(http.StatusBadRequest)
	other.Post("/v1/bundle", st.JSON(api.BundleRequest{Checkpoint: new(s.Get("/v1/checkpoint").OK())})).Refused(http.StatusUnprocessableEntity)

	bundle, trails := other.Bundle(api.BundleRequest{}), s.Get("/v1/trails").As[api.TrailList]().Trails
	key, err := proof.ParseKey(trails[1].PublicKey)
	st.Check(t, err)
	if own, mains := proof.VerifyBundle(bundle, proof.Options{Key: key}), proof.VerifyBundle(bundle, s.Trust()); own.Verdict != proof.Intact || mains.Verdict != proof.Altered {
		t.Errorf("its bundle is %s by its own key, and %s by main's", own.Verdict, mains.Verdict)
	}
}
