package checks_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// monday is at noon, so that a few hours pass no nightly run.
var monday = time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)

// A world is a trail with its checks, on a clock that the test moves.
type world struct {
	t       *testing.T
	storage trail.Storage
	elapsed atomic.Int64
	checks.Options
	runner *checks.Runner
}

func newWorld(t *testing.T, opts checks.Options, wrap ...func(*trail.Storage)) *world {
	t.Parallel()
	w, trailOpts := &world{t: t, Options: opts}, tt.Options(t)
	trailOpts.Now = func() time.Time { return monday.Add(time.Duration(w.elapsed.Load())) }
	trailOpts.SegmentSize = 256
	for _, change := range wrap {
		change(&trailOpts.Storage)
	}
	w.storage, w.Trail = trailOpts.Storage, tt.Create(t, trailOpts)
	w.restart()
	return w
}

// restart forgets all that is not in the trail.
func (w *world) restart() {
	w.Book = findings.New(w.Trail)
	w.runner = checks.New(w.Options)
}

// after moves the clock, and runs the checks.
func (w *world) after(d time.Duration) {
	w.elapsed.Add(int64(d))
	w.runner.RunDue(w.t.Context())
}

func event(id, action string, members ...string) string {
	return strings.Join(append([]string{fmt.Sprintf(`{"event_id":%q,"action":%q,"actor":{"id":"u1"}`, id, action)}, members...), ",") + "}"
}

func (w *world) record(events ...string) {
	w.t.Helper()
	for part := range slices.Chunk(events, trilha.MaxRequestEvents) {
		tt.Append(w.t, w.Trail, part...)
	}
}

func many(n int, prefix, action string, members ...string) (events []string) {
	for i := range n {
		id := fmt.Sprint(prefix, i)
		events = append(events, strings.ReplaceAll(event(id, action, members...), "ID", id))
	}
	return events
}

func (w *world) list(status findings.Status) []findings.Finding {
	w.t.Helper()
	page, err := w.Book.List(w.t.Context(), findings.Filter{Status: status, Limit: findings.MaxLimit})
	tt.Must(w.t, err)
	return page.Findings
}

// want takes each open finding as its kind, action, ref, missing fields and count, if it has them.
func (w *world) want(lines ...string) {
	w.t.Helper()
	var got []string
	for _, f := range w.list(findings.Open) {
		line := strings.Join(strings.Fields(fmt.Sprintln(f.Kind, f.Action, f.Ref, strings.Join(f.Missing, ","))), " ")
		if f.Count > 1 {
			line += fmt.Sprintf(" x%d", f.Count)
		}
		got = append(got, line)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(lines))) {
		w.t.Fatalf("the open findings are\n%q, want\n%q", got, lines)
	}
}

func (w *world) resolveAll() {
	w.t.Helper()
	var ids []string
	for _, f := range w.list(findings.Open) {
		ids = append(ids, f.ID)
	}
	_, err := w.Book.Resolve(w.t.Context(), trilha.Actor{ID: "carla"}, ids, "seen", nil)
	tt.Must(w.t, err)
}

func (w *world) status(name string) checks.JobStatus {
	w.t.Helper()
	all, err := w.runner.Status(w.t.Context())
	tt.Must(w.t, err)
	return all[slices.IndexFunc(all, func(s checks.JobStatus) bool { return s.Name == name })]
}
