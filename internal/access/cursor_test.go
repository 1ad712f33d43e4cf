package access_test

import (
	"fmt"
	"testing"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// The index can no longer leave out every confidential action once it has more
// actions than it lists, so the search itself meets those records.
func TestCursorsHideConfidentialActionsAmongVeryMany(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	cfg.Confidential = []string{"aml.*"}
	s := st.Start(t, cfg)
	for batch := range 2 {
		events := make([]string, trilha.MaxRequestEvents)
		for i := range events {
			events[i] = fmt.Sprintf(`{"action":"act.%d.%d","actor":{"id":"x"}}`, batch, i)
		}
		s.Record(events...)
	}
	s.Record(st.Event("a", "login", "cli_1"), st.Event("secret1", "aml.report", "cli_1"), st.Event("b", "login", "cli_1"), st.Event("secret2", "aml.report", "cli_1"))
	checkCursors(s.As("support"), "actor=cli_1")
}
