package findings_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

var carla = trilha.Actor{ID: "carla"}

type book struct {
	*findings.Book
	t     *testing.T
	trail *trail.Trail
}

func newBook(t *testing.T) book {
	opts := tt.Options(t)
	opts.SegmentSize = 256
	of := tt.Create(t, opts)
	return book{findings.New(of), t, of}
}

func (b book) apply(c findings.Change) findings.Outcome {
	b.t.Helper()
	outcome, err := b.Apply(b.t.Context(), c)
	tt.Must(b.t, err)
	return outcome
}

func (b book) list(filter findings.Filter) findings.Listing {
	b.t.Helper()
	page, err := b.List(b.t.Context(), filter)
	tt.Must(b.t, err)
	return page
}

// log returns the text of the records from first on.
func (b book) log(first int64) string {
	var text strings.Builder
	for r, err := range b.trail.Records(b.t.Context(), record.Ranges{{first, b.trail.Head().Size - 1}}.All()) {
		tt.Must(b.t, err)
		text.Write(r.Entry.Record)
	}
	return text.String()
}

func row(id string) findings.Problem {
	return findings.Problem{Key: findings.Key{Kind: findings.WithoutEvent, Name: id}, Action: "pay", Ref: id, Detail: "A row has no event."}
}

func raising(problems ...findings.Problem) findings.Change {
	return findings.Change{Raise: slices.Values(problems)}
}

func rows(source string, n int) findings.Change {
	return findings.Change{Source: source, Raise: func(yield func(findings.Problem) bool) {
		for i := 0; i < n && yield(row(fmt.Sprint("E", i))); i++ {
		}
	}}
}

func TestAnyHistoryLeavesOneFindingForEachProblem(t *testing.T) {
	tt.Must(t, flag.Set("rapid.seed", "1"))
	b, round := newBook(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		model, action := map[string]findings.Status{}, fmt.Sprint("round", round)
		openIDs := func(of *findings.Book) map[string]string {
			page, err := of.List(t.Context(), findings.Filter{Action: action})
			tt.Must(t, err)
			ids := map[string]string{}
			for _, f := range page.Findings {
				if ids[f.Ref] != "" || model[f.Ref] != findings.Open {
					rt.Fatalf("%s is open twice, or should not be: %v", f.Ref, model)
				}
				ids[f.Ref] = f.ID
			}
			return ids
		}
		for range rapid.IntRange(1, 8).Draw(rt, "steps") {
			p := row(action + rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "row"))
			switch p.Action = action; rapid.SampledFrom([]string{"raise", "settle", "resolve"}).Draw(rt, "step") {
			case "raise":
				if b.apply(raising(p, p)); model[p.Ref] == "" {
					model[p.Ref] = findings.Open
				}
			case "settle":
				b.apply(findings.Change{Settle: []findings.Key{p.Key}})
				delete(model, p.Ref)
			case "resolve":
				_, err := b.Resolve(t.Context(), carla, []string{openIDs(b.Book)[p.Ref]}, "seen", nil)
				if (err == nil) != (model[p.Ref] == findings.Open) {
					rt.Fatalf("resolving one that is %q gave %v", model[p.Ref], err)
				} else if err == nil {
					model[p.Ref] = findings.Resolved
				}
			}
			open := openIDs(b.Book)
			for ref, status := range model {
				if status == findings.Open && open[ref] == "" {
					rt.Fatalf("%s is not open", ref)
				}
			}
		}
	})
	all := findings.Filter{Status: findings.AnyStatus, Limit: findings.MaxLimit}
	if again := (book{findings.New(b.trail), t, b.trail}); fmt.Sprint(again.list(all)) != fmt.Sprint(b.list(all)) {
		t.Error("another server reads other findings from the trail")
	}
}

func TestAStatementFullOfFaultsStaysSmall(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	if got := b.apply(rows("jan", 100_000)); got != (findings.Outcome{Raised: 1001, LeftOut: 99_000}) {
		t.Fatalf("got %+v", got)
	}
	size := b.trail.Head().Size
	if bytes := len(b.log(1)); size > 6 || bytes > 200_000 {
		t.Errorf("they took %d records and %d bytes", size, bytes)
	}
	if got := b.apply(rows("jan", 100_000)); got.Raised != 0 || b.trail.Head().Size != size {
		t.Errorf("a second run changed something: %+v", got)
	}

	var all []findings.Finding
	for page := (findings.Listing{NextCursor: "F999-1"}); page.NextCursor != ""; all = append(all, page.Findings...) {
		page = b.list(findings.Filter{Limit: 300, Cursor: page.NextCursor})
	}
	if len(all) != 1001 || !all[0].IsOverflow || all[0].Count != 99_000 || all[1].Ref != "E999" || all[1000].Ref != "E0" {
		t.Fatalf("the pages have %d findings, starting with %+v", len(all), all[0])
	}

	// As findings are closed, those that were left out get their own.
	_, err := b.Resolve(t.Context(), carla, []string{all[1].ID, all[2].ID, all[3].ID}, "seen", nil)
	tt.Must(t, err)
	if got := b.apply(rows("jan", 100_000)); got.Raised != 2 || b.list(findings.Filter{}).Findings[0].Ref != "E1001" {
		t.Errorf("got %+v", got)
	}
	if other, same := b.apply(rows("feb", 0)), b.apply(rows("jan", 0)); other.Settled != 0 || same.Settled != 1 {
		t.Errorf("only its own statement settles an overflow: %+v, %+v", other, same)
	}
}

func TestServersThatMeetAProblemAtOnceRaiseItOnce(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	var servers sync.WaitGroup
	for range 8 {
		servers.Go(func() {
			if _, err := findings.New(b.trail).Apply(t.Context(), rows("jan", 20)); err != nil {
				t.Error(err)
			}
		})
	}
	servers.Wait()
	if raised := strings.Count(b.log(1), `"kind"`); raised != 20 {
		t.Errorf("%d were raised", raised)
	}
}

func TestNothingPersonalIsRecorded(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	ana, bia := row("529.982.247-25"), row("111.444.777-35")
	ana.Detail = "The file from ana@example.com has no event."
	b.apply(raising(ana))
	if log := b.log(1); strings.Contains(log, "529.982") || strings.Contains(log, "ana@") {
		t.Errorf("the log has %s", log)
	}
	// If the two had different keys, trying every CPF would find them.
	if got := b.apply(raising(bia)); got.Known != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestARemovedEventLeavesNothingInItsFinding(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	at := tt.Append(t, b.trail, `{"event_id":"pix-88123","action":"pay","actor":{"id":"u1"},"execution":{"external_id":"E2026X"}}`)[0].Index
	b.apply(raising(findings.Problem{Key: findings.Key{Kind: findings.Mismatched, Name: "E2026X"}, Action: "pay", Detail: "It differs.", Records: []int64{at}}))
	if f := b.list(findings.Filter{}).Findings[0]; f.Ref != "E2026X" || f.Events[0].EventID != "pix-88123" {
		t.Fatalf("got %+v", f)
	}
	_, err := b.trail.Remove(t.Context(), func() ([]trail.Act, error) {
		return []trail.Act{{Action: trail.ActionRemoved, IsState: true, Metadata: trail.Destruction{Cause: "ordered", Ranges: record.Ranges{{at, at}}}}}, nil
	})
	tt.Must(t, err)
	open := b.list(findings.Filter{})
	if left := fmt.Sprint(open) + b.log(0); open.Total != 1 || strings.Contains(left, "E2026X") || strings.Contains(left, "pix-88123") {
		t.Errorf("what is left: %s", left)
	}
}

func TestResolvingIsAllOrNone(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	b.apply(rows("", 2))
	resolved, err := b.Resolve(t.Context(), carla, []string{"F1-1", "F1-1"}, "seen", nil)
	if err != nil || len(resolved) != 1 || resolved[0].Status != findings.Resolved || resolved[0].ClosedBy != "carla" || resolved[0].Note != "seen" {
		t.Fatalf("got %+v, %v", resolved, err)
	}
	for id, want := range map[string]refusal.Kind{"F1-1": refusal.Conflict, "ana@example.com": refusal.NotFound} {
		_, err := b.Resolve(t.Context(), carla, []string{"F1-2", id}, "seen", nil)
		if refusal.KindOf(err) != want || strings.Contains(err.Error(), "ana@") || b.list(findings.Filter{}).Total != 1 {
			t.Errorf("%s: %v", id, err)
		}
	}
}
