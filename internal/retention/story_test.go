package retention_test

import (
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/access"
)

func TestAStorySaysThatRecordsOfItsTimeAreGone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	isNoted := func(id string) bool {
		return strings.Contains(w.text(w.must(w.Story(t.Context(), access.StoryOrder{ID: id})).Notes), "expired or been removed")
	}
	w.record(said("proposed", "pay", `"correlation_id":"flow"`), said("approved", "pay", `"correlation_id":"flow"`))
	w.want("before any removal", isNoted("flow"), false)
	w.remove("proposed")
	w.wait(100 * day)
	w.record(said("later", "pay"))
	w.want("the flow, and an act of months later", []bool{isNoted("flow"), isNoted("later")}, []bool{true, false})

	for reader, isTold := range map[*access.Session]bool{w.Session: true, w.as("help", access.Support): false} {
		for _, err := range []error{errorOf(reader.Show(t.Context(), "proposed")), errorOf(reader.Story(t.Context(), access.StoryOrder{ID: "proposed"}))} {
			w.want(reader.Token().Name+" asks for the removed event", strings.Contains(err.Error(), "expired or been removed"), isTold)
		}
	}
}
