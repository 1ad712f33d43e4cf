package act_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// flow makes one act of events that are given by their members, a second apart
// unless they have a time.
func flow(t *testing.T, events ...string) *act.Act {
	t.Helper()
	var records []*trail.Stored
	for i, members := range events {
		if !strings.Contains(members, "occurred_at") {
			members += fmt.Sprintf(`,"occurred_at":"2026-01-12T00:00:%02dZ"`, i)
		}
		tree, err := jsontree.Parse(fmt.Appendf(nil, `{"event_id":"e%d","action":"pix.step%[1]d","correlation_id":"f",%s}`, i, members))
		trailtest.Must(t, err)
		records = append(records, &trail.Stored{Entry: trail.Entry{Index: int64(i)}, Tree: tree})
	}
	return act.Group(records)[0]
}

func TestOutcome(t *testing.T) {
	const started, ok = `"execution":{"status":"started","amount":"5.00"}`, `"execution":{"status":"ok","external_id":"E1"}`
	const sameTime = `,"occurred_at":"2026-01-12T00:00:00Z"`
	for want, events := range map[string][]string{
		"||":               {`"decision":"approved"`},
		"started|5.00|":    {started},
		"ok|5.00|E1":       {started, ok, `"metadata":{}`},
		"rejected||":       {`"decision":"rejected"`},
		"ok||E1":           {`"decision":"rejected"`, ok},
		"ok|5|":            {`"execution":{"status":"ok","amount":"5"}`, `"decision":"rejected"`},
		"error||E1":        {ok, `"execution":{"status":"error"}`},
		"unstated|7|":      {`"execution":{"amount":"7"}`},
		"denied|7|":        {`"execution":{"status":"denied"}`, `"execution":{"amount":"7"}`},
		"started|5.00|E1":  {ok, started},
		"cancelled|5.00|":  {`"execution":{"status":"cancelled"}` + sameTime, started + sameTime},
		"ok|50.00|E1":      {started, ok, `"corrects":"e0","execution":{"amount":"6.00"}`, `"corrects":"e2","execution":{"amount":"50.00"}`},
		"unknown|5.00|E1b": {started, ok, `"corrects":"e1","execution":{"status":"unknown","external_id":"E1b"}`},
	} {
		if o := flow(t, events...).Outcome(); o.Status+"|"+o.Amount+"|"+o.ExternalID != want {
			t.Errorf("want %s, got %+v", want, o)
		}
	}
	refunded := flow(t, ok, `"execution":{"status":"error","external_id":"D1"}`)
	if payment, refund := refunded.OutcomeOf("E1"), refunded.OutcomeOf("D1"); !payment.Ran() || refund.Ran() {
		t.Errorf("got %+v and %+v", payment, refund)
	}
}

func TestMissing(t *testing.T) {
	guarded := act.Rules{{Action: "pix.*", Permission: "pix:approve"}}
	for members, want := range map[string]string{`"execution":{"status":"ok"}`: "decision", `"execution":{"status":"ok"},"decision":"auto"`: "", `"proposal":1`: ""} {
		if got := strings.Join(flow(t, members).Missing(guarded), " "); got != want {
			t.Errorf("under a permission, %s lacks %q, want %q", members, got, want)
		}
	}
	rules := act.Rules{{Action: "pix.step2", Requires: []string{"citations.url", "execution.external_id", "job_id"}}, {Action: "loan", Requires: []string{"purpose"}}}
	for _, c := range []struct {
		want   string
		events []string
	}{
		{"", []string{`"decision":"auto"`}},
		{"reviewer shown_to_human", []string{`"decision":"approved","reviewer":{"auth":"pin"},"shown_to_human":{"title":" ","lines":[null]}`}},
		{"", []string{`"context":{"risk":0}`, `"decision":"approved","reviewer":{"id":"ana"}`}},
		{"", []string{`"decision":"approved","shown_to_human":"[vault]"`, `"corrects":"e0","reviewer":{"id":"ana"}`}},
		{"prompt_version", []string{`"model":"m","prompt_version":""`}},
		{"external_id", []string{`"execution":{"status":"started","amount":"1"}`, `"execution":{"status":"ok"}`}},
		{"", []string{`"execution":{"status":"denied","amount":"1"}`}},
		{"external_id job_id", []string{`"citations":[{"title":"a"},{"url":"u"}]`, `"source":"x"`, `"execution":{"status":"ok","amount":"1"}`}},
	} {
		if got := strings.Join(flow(t, c.events...).Missing(rules), " "); got != c.want {
			t.Errorf("%s lacks %q, want %q", c.events, got, c.want)
		}
	}
}

func TestTheMostSpecificRuleWins(t *testing.T) {
	rule := act.Rules{
		{Action: "*", Permission: "any", ShownAmount: "any", ProposedAmount: "any", SelfApproval: new(true), Requires: []string{"source"}},
		{Action: "pix.step*", Permission: "pattern", ShownAmount: "pattern", SelfApproval: new(false)},
		{Action: "pix.step0", Permission: "first", Requires: []string{"purpose"}},
		{Action: "pix.step0", Permission: "second"},
	}.For(flow(t, `"source":"x"`))
	if got := fmt.Sprint(rule.Permission, " ", rule.ShownAmount, " ", rule.ProposedAmount, " ", *rule.SelfApproval, rule.Requires); got != "first pattern any false [purpose source]" {
		t.Error(got)
	}
}

func TestLoad(t *testing.T) {
	tr := trailtest.Create(t, trailtest.Options(t))
	indexes := map[string]int64{}
	for _, line := range []string{
		"a1 flow=a", "alone", "a2 flow=a", "fix corrects=a1 flow=batch", "fix-of-fix corrects=fix", "batch1 flow=batch", "hidden flow=a",
		"named-like-a-flow flow=alone", "loop1 corrects=loop2", "loop2 corrects=loop1", "itself corrects=itself", "orphan corrects=gone",
	} {
		words := strings.Fields(line)
		event := fmt.Sprintf(`{"event_id":%q,"action":%[1]q,"actor":{"id":"u"}`, words[0])
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(strings.Replace(word, "flow=", "correlation_id=", 1), "=")
			event += fmt.Sprintf(",%q:%q", key, value)
		}
		indexes[words[0]] = trailtest.Append(t, tr, event+"}")[0].Index
	}
	from := act.Source{Trail: tr, Sees: func(action string) bool { return action != "hidden" }}
	describe := func(acts []*act.Act, err error) string {
		t.Helper()
		trailtest.Must(t, err)
		var told []string
		for _, a := range acts {
			var ids []string
			for _, r := range a.Events {
				ids = append(ids, r.ID())
			}
			told = append(told, fmt.Sprint(ids, len(a.Steps)))
		}
		return strings.Join(told, "; ")
	}
	const whole = "[a1 a2 fix fix-of-fix] 2"
	for seed, want := range map[string]string{
		"a2": whole, "fix-of-fix": whole, "alone": "[alone] 1", "batch1": "[batch1] 1", "hidden": "",
		"loop1": "[loop1 loop2] 1", "itself": "[itself] 1", "orphan": "[orphan] 1",
	} {
		if got := describe(from.Load(t.Context(), []int64{0, indexes[seed]})); got != want {
			t.Errorf("from %s: got %s, want %s", seed, got, want)
		}
	}
	if got := describe(from.Find(t.Context(), []string{"batch"}, record.CorrelationID)); got != whole+"; [batch1] 1" {
		t.Errorf("the batch has %s", got)
	}
	if got := describe(from.Load(t.Context(), []int64{indexes["alone"], indexes["named-like-a-flow"]})); got != "[alone] 1; [named-like-a-flow] 1" {
		t.Errorf("an event's id was taken for a flow's: %s", got)
	}
	from.MaxEvents = 3
	if _, err := from.Load(t.Context(), []int64{indexes["a1"]}); !errors.Is(err, act.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestPathOf(t *testing.T) {
	for name, want := range map[string][]string{
		"external_id": {"execution", "external_id"}, "reviewer": {"reviewer", "id"}, "proposal.a.b": {"proposal", "a", "b"}, "shown": nil, "proposal.": nil, "": nil,
	} {
		if got := act.PathOf(name); !slices.Equal(got, want) {
			t.Errorf("%q is at %q", name, got)
		}
	}
}
