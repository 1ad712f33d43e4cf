package checks_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

const (
	approved = `"decision":"approved"`
	reviewed = `"reviewer":{"id":"u2"}`
	shown    = `"shown_to_human":{"title":"Pay"}`
	grace    = 10 * time.Minute
)

func flow(id string) string { return fmt.Sprintf(`"correlation_id":%q`, id) }

func execution(members string) string { return `"execution":{` + members + `}` }

func TestCompletenessJudgesWholeActs(t *testing.T) {
	w := newWorld(t, checks.Options{
		Rules:    act.Rules{{Action: "loan.*", Requires: []string{"policy_version"}}},
		Settings: checks.Settings{Incomplete: checks.Rule{Except: []string{"legacy.*"}}},
	})
	w.record(
		event("1", "whole", approved, reviewed, shown, `"model":"m","prompt_version":"p"`, execution(`"status":"ok","amount":"1","external_id":"E1"`)),
		event("2", "with_context", approved, reviewed, `"context":{"queue":3}`),
		event("3", "spread", flow("a"), `"model":"m"`), event("4", "spread", flow("a"), approved, `"prompt_version":"p"`), event("5", "spread", flow("a"), reviewed, shown),
		event("6", "failed", execution(`"status":"error","amount":"1"`)),
		event("7", "legacy.approve", approved),
		event("8", "loan.asked", flow("b")), event("9", "loan.decided", flow("b"), `"policy_version":"3"`),

		event("10", "bare_approval", approved),
		event("11", "no_prompt", `"model":"m"`),
		event("12", "no_id", execution(`"status":"ok","amount":"1"`)),
		event("13", "split", flow("c"), execution(`"status":"started","amount":"1"`)), event("14", "split", flow("c"), execution(`"status":"ok"`)),
		event("15", "loan.asked"),
		event("16", "twice", flow("d"), approved, shown), event("17", "twice", flow("d"), approved, shown),
	)
	w.after(grace)
	w.want("incomplete bare_approval reviewer,shown_to_human", "incomplete no_prompt prompt_version", "incomplete no_id external_id",
		"incomplete split external_id", "incomplete loan.asked policy_version", "incomplete twice reviewer")
}

func TestAFlowGetsTimeToComplete(t *testing.T) {
	w := newWorld(t, checks.Options{})
	w.record(event("1", "alone", approved, shown), event("2", "pay", flow("a"), approved), event("3", "pay", flow("b"), approved))
	w.after(grace - time.Second)
	w.want("incomplete alone reviewer")
	w.record(event("4", "pay", flow("a"), reviewed, shown))
	w.after(time.Second)
	w.want("incomplete alone reviewer", "incomplete pay reviewer,shown_to_human")

	// The same act, thin again in a later pass, is not counted again.
	w.record(event("5", "pay", flow("b"), approved, shown))
	w.after(grace)
	w.want("incomplete alone reviewer", "incomplete pay reviewer,shown_to_human")

	w.record(event("6", "pay", flow("b"), reviewed), event("7", "alone", `"corrects":"1"`, reviewed))
	w.after(time.Minute)
	w.want()
	if settled := w.list(findings.Settled); len(settled) != 2 {
		t.Errorf("%d findings were settled, want 2", len(settled))
	}
}

func TestAnActionThatIsAlwaysThinIsOneFinding(t *testing.T) {
	w := newWorld(t, checks.Options{})
	w.record(many(700, "a", "chat", `"model":"m"`)...)
	w.after(time.Minute)
	w.restart()
	w.after(time.Minute)
	w.want("incomplete chat prompt_version x700")
	w.record(many(800, "b", "chat", `"model":"m"`)...)
	w.after(time.Minute)
	w.want("incomplete chat prompt_version x1500")

	w.record(many(10, "c", "chat", `"model":"m"`)...)
	w.after(time.Minute)
	w.want("incomplete chat prompt_version x1500")
	w.record(event("d", "chat", approved, shown))
	w.after(time.Minute)
	w.want("incomplete chat prompt_version,reviewer x1501")

	w.resolveAll()
	w.after(time.Minute)
	w.want()
	w.record(event("e", "chat", `"model":"m"`))
	w.after(time.Minute)
	w.want("incomplete chat prompt_version")
	tt.WantIntact(t, w.Trail)
}

func TestResolvingATallyCoversTheActsThatItHadStoppedCounting(t *testing.T) {
	w := newWorld(t, checks.Options{})
	w.record(many(1001, "a", "chat", `"model":"m"`)...)
	w.after(time.Minute)
	w.record(many(10, "b", "chat", `"model":"m"`)...)
	w.after(time.Minute)
	w.resolveAll()
	w.after(time.Minute)
	w.want()
}

func TestOneHugeFlowHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, checks.Options{})
	w.record(many(5001, "a", "chat", flow("always"), `"model":"m"`)...)
	w.record(event("b", "pay", flow("b"), approved, shown))
	w.after(grace)
	w.want("check_not_run chat", "incomplete pay reviewer")
}

func TestTimesThatAreOff(t *testing.T) {
	w := newWorld(t, checks.Options{Settings: checks.Settings{RecordedLate: checks.Rule{Except: []string{"import"}}}})
	at := func(d time.Duration) string {
		return fmt.Sprintf(`"occurred_at":%q`, monday.Add(d).Format(time.RFC3339))
	}
	w.record(
		event("1", "fine"), event("2", "fine", at(-24*time.Hour)), event("3", "fine", at(5*time.Minute)), event("4", "import", at(-999*time.Hour)),
		event("5", "slow", at(-24*time.Hour-time.Second)), event("6", "slow", `"occurred_at":"1970-01-01T00:00:00Z"`),
		event("7", "fast", at(5*time.Minute+time.Second)), event("8", "fast", `"occurred_at":"9999-01-01T00:00:00Z"`),
	)
	w.after(time.Minute)
	w.after(time.Minute)
	w.want("recorded_late slow x2", "future_dated fast x2")
}

func TestStartedAndNeverEnded(t *testing.T) {
	w := newWorld(t, checks.Options{Settings: checks.Settings{NeverEnded: checks.Rule{Except: []string{"schedule"}}}})
	start := execution(`"status":"started"`)
	w.record(
		event("1", "pay", flow("a"), start), event("2", "pay", flow("a"), execution(`"status":"error"`)),
		event("3", "schedule", flow("b"), start),
		event("4", "hangs", flow("c"), start), event("5", "hangs", flow("c"), start),
		event("6", "two", flow("d"), execution(`"status":"started","external_id":"E1"`)),
		event("7", "two", flow("d"), execution(`"status":"started","external_id":"E2"`)),
		event("8", "two", flow("d"), execution(`"status":"ok","external_id":"E1"`)),
	)
	w.after(time.Hour - time.Second)
	w.want()
	w.after(time.Second)
	w.after(time.Hour)
	w.want("never_ended hangs", "never_ended two E2")
	w.record(event("9", "two", flow("d"), execution(`"status":"cancelled","external_id":"E2"`)))
	w.after(time.Minute)
	w.want("never_ended hangs")
	w.resolveAll()
	w.restart()
	w.after(time.Hour)
	w.want()
}

func TestAnEndThatSharesOnlyTheExternalID(t *testing.T) {
	w := newWorld(t, checks.Options{})
	ran := func(id, action, status, externalID string) string {
		return event(id, action, execution(fmt.Sprintf(`"status":%q,"external_id":%q`, status, externalID)))
	}
	w.record(ran("1", "pay", "started", "E1"), ran("2", "settle", "ok", "E1"), ran("3", "pay", "started", "E2"), ran("4", "settle", "error", "E3"))
	w.after(time.Minute)
	w.record(ran("5", "retry", "started", "E3"))
	w.after(time.Hour)
	w.after(time.Hour)
	w.want("never_ended pay E2", "never_ended retry E3")
	w.record(ran("6", "settle", "ok", "E2"))
	w.after(time.Minute)
	w.want("never_ended retry E3")
}

func TestASourceThatGoesSilent(t *testing.T) {
	w := newWorld(t, checks.Options{Settings: checks.Settings{
		Integrity: checks.Integrity{IsOff: true}, SilentSource: checks.Silence{Except: []string{"support"}},
	}})
	const day = 24 * time.Hour
	w.record(event("once", "try", `"source":"experiment"`))
	for i := range 21 {
		id := fmt.Sprint(i)
		if w.record(event("w"+id, "login", `"source":"web"`), event("s"+id, "look", `"source":"support"`)); i%7 < 5 {
			w.record(event("b"+id, "close", `"source":"batch"`))
		}
		w.after(day)
		w.want() // Weekends are among the habits of batch.
	}
	w.restart()
	w.after(day + time.Minute)
	w.want("silent_source web")
	w.after(2 * day)
	w.want("silent_source web", "silent_source batch")

	w.record(event("back", "login", `"source":"web"`))
	w.after(time.Minute)
	w.want("silent_source batch")
	w.resolveAll()
	w.after(90 * day)
	w.want("silent_source web")
}

func TestAConfiguredSourceNeedsNoHistory(t *testing.T) {
	w := newWorld(t, checks.Options{Settings: checks.Settings{SilentSource: checks.Silence{After: map[string]time.Duration{"app": time.Hour}}}})
	for i := range 2 {
		w.after(time.Hour)
		w.want()
		w.after(time.Second)
		w.want("silent_source app")
		w.resolveAll()
		w.after(time.Minute)
		w.want()
		w.record(event(fmt.Sprint(i), "login", `"source":"app"`))
		w.after(0)
	}
}

func TestAQuietTrailGrowsByOneRecordADay(t *testing.T) {
	w := newWorld(t, checks.Options{})
	w.record(event("1", "login"), event("2", "pay", approved))
	w.after(time.Minute)
	size := w.Trail.Head().Size
	for range 3 * 24 * 2 {
		w.after(30 * time.Minute)
	}
	if grown := w.Trail.Head().Size - size; grown != 3 {
		t.Errorf("it grew by %d records in 3 days", grown)
	}
}

func TestChecksCanBeTurnedOff(t *testing.T) {
	off := checks.Rule{IsOff: true}
	w := newWorld(t, checks.Options{Settings: checks.Settings{Integrity: checks.Integrity{IsOff: true}, Incomplete: off, NeverEnded: off, RecordedLate: off}})
	w.record(event("1", "pay", approved, `"occurred_at":"2020-01-01T00:00:00Z"`, execution(`"status":"started"`)))
	size := w.Trail.Head().Size
	if w.after(72 * time.Hour); w.Trail.Head().Size != size {
		t.Error("something was recorded")
	}
}
