package demo

import (
	"log/slog"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestTheDemoHasWhatItPromises(t *testing.T) {
	t.Setenv("TRILHA_POSTGRES_URL", "postgres://127.0.0.1:1/production")
	cfg, err := Create(t.Context(), t.TempDir(), slog.New(slog.DiscardHandler))
	servertest.Check(t, err)
	cfg.Listen = "127.0.0.1:0"
	s := servertest.Start(t, cfg)
	if s.MustBeIntact(); s.Started.SignInURL == "" {
		t.Error("there is no link to sign in with")
	}
	for id, want := range map[string]struct{ contradictions, missing int }{DisputedFlow: {3, 0}, "payment-3307": {1, 0}, "cv-204": {0, 1}, "opinion-88": {0, 0}} {
		if story := s.Get("/v1/story?id=" + id).As[trilha.Story](); len(story.Contradictions) != want.contradictions || len(story.Missing) != want.missing {
			t.Errorf("%s has %+v and lacks %v, want %+v", id, story.Contradictions, story.Missing, want)
		}
	}
	unrecorded := s.Get("/v1/findings?kind=without_event&kind=without_execution&kind=mismatched&kind=duplicated").As[findings.Listing]().Findings
	if len(unrecorded) != 1 || unrecorded[0].Amount != "18750.00" {
		t.Errorf("reconciliation found %+v", unrecorded)
	}
	var late []string
	for _, holder := range s.Get("/v1/authority").As[trilha.Authority]().Holders {
		for _, period := range holder.Periods {
			if period.AfterTheFact {
				late = append(late, holder.ID)
			}
		}
	}
	if len(late) != 1 {
		t.Errorf("the grants recorded after the fact are those of %v, want one", late)
	}
	if future := s.IDs("since=" + time.Now().Format(time.RFC3339)); future != "" {
		t.Errorf("%s have not happened yet", future)
	}
}
