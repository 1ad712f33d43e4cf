package server_test

import (
	"archive/zip"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// format1.zip is a data folder, with throwaway keys, that has had an erasure, a
// removal, a hold, rules and a key rotation. It is never made again: every later
// release must open it as it is.
func TestAFolderInFormat1Opens(t *testing.T) {
	t.Parallel()
	folder, err := zip.OpenReader("testdata/format1.zip")
	st.Check(t, err)
	cfg := st.EmbeddedConfig(t)
	st.Check(t, os.CopyFS(cfg.Data, folder))
	st.Check(t, folder.Close())
	s := st.Start(t, cfg)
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
