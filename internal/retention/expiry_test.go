package retention_test

import (
	"bytes"
	"io/fs"
	"testing"
	"testing/fstest"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func TestExpiryHappensOnTheRightDay(t *testing.T) {
	t.Parallel()
	for keep, end := range map[string]time.Time{
		"90 days": time.Date(2027, time.March, 31, 22, 0, 0, 0, saoPaulo),
		"5 years": time.Date(2031, time.December, 31, 22, 0, 0, 0, saoPaulo),
		"10 years from 1 January of the following year": time.Date(2037, time.January, 1, 0, 0, 0, 0, saoPaulo),
	} {
		t.Run(keep, func(t *testing.T) {
			w := newWorld(t, retention.Rule{Action: "chat", Keep: keep})
			old := said("old", "chat", `"occurred_at":"2001-01-01T00:00:00Z"`, `"rationale":"`+brunoEmail+`"`)
			w.record(old, st.Event("other", "login", brunoEmail))
			w.pad(retention.BlockSize) // Only a whole block is scheduled.
			w.want("retain_until", w.stored("old").Seal.RetainUntil.UTC(), end.UTC())
			w.waitUntil(end.Add(-day))
			w.waitUntil(end)
			w.want("at the last instant", w.ids("person="+anaCPF), "old")

			w.wait(time.Hour)
			w.want("a search", w.ids("actor=cli_ana")+w.ids("action=chat"), "")
			w.want("records found by a pseudonym that nothing needs", w.ids("person="+anaCPF, "system=true"), "")
			w.want("events found by one that is needed", w.ids("person="+brunoEmail), "other")
			w.wantRefusal(refusal.NotFound, errorOf(w.Reveal(t.Context(), "old", "a check")))
			w.restart()
			w.want("a resend is a duplicate", trailtest.Append(t, w.gate.Trail, old)[0].Duplicate, true)
			w.want("after the resend", w.ids("person="+anaCPF, "system=true"), "")
			w.wantIntact(proof.Removals{Expired: 1})
		})
	}
}

func TestPersonalDataExpiresFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "1 year", KeepPersonal: "30 days"})
	w.record(said("a", "chat", `"reviewer":{"id":"`+agentEmail+`"}`))
	w.wait(30 * day)
	w.want("at the last instant", w.kept("a"), "/input /reviewer/id")
	w.wait(time.Hour)
	w.want("originals", w.kept("a"), "/reviewer/id")
	w.want("found by her CPF, her id and the reviewer", []string{w.ids("person=" + anaCPF), w.ids("person=cli_ana"), w.ids("person=" + agentEmail)}, []string{"", "a", "a"})
	w.wait(day)
	w.want("announcements", w.count("trilha.erased"), 1)
	w.wantIntact(proof.Removals{})
	w.wait(year)
	w.want("in the end", w.ids()+w.ids("person="+agentEmail, "system=true"), "")
	w.wantIntact(proof.Removals{Expired: 1})
}

func TestOnlyARuleRemoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(said("chat", "chat"), said("pix", "pix.send"), said("quote", "pix.quote"), said("key", "pix.key.add"),
		st.Event("grant", "authority.granted", "hr", `"subject":{"id":"emp_1"}`, `"grant":{"role":"approver"}`))
	w.wait(50 * year)
	w.expire(false)
	w.want("with no rule", w.ids(), "chat pix quote key grant")
	w.want("originals", w.kept("chat"), "/input")

	w.setRules(retention.Rule{Action: "*", Keep: "1 day"}, retention.Rule{Action: "pix.*", Keep: "60 years"},
		retention.Rule{Action: "pix.quote", Keep: "1 day"}, retention.Rule{Action: "pix.key.*", Keep: "1 day"})
	w.wait(time.Hour)
	w.want("by the most specific rule", w.ids(), "pix grant")
	w.wait(6 * year)
	w.want("* leaves Trilha's own records", w.count("trilha.revealed"), 1)

	w.setRules(retention.Rule{Action: "trilha.*", Keep: "1 day"})
	w.wait(time.Hour)
	w.restart()
	w.want("read and state records", []int{w.count("trilha.revealed"), w.count("trilha.rules_changed")}, []int{0, 2})
	w.want("verdict", w.must(w.Verify(t.Context(), w.trust())).Verdict, proof.Intact)
}

func TestARuleChangeLengthensButNeverShortens(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "*", Keep: "30 days"})
	w.record(said("longer", "a"), said("shorter", "b"), said("unruled", "c"))
	w.pad(retention.BlockSize)
	w.wait(day)
	w.setRules(retention.Rule{Action: "a", Keep: "60 days"}, retention.Rule{Action: "b", Keep: "1 day"})
	w.record(said("new", "b"))
	for _, step := range []struct {
		age  time.Duration
		want string
	}{{30 * day, "longer shorter unruled"}, {31 * day, "longer unruled"}, {60 * day, "longer unruled"}, {61 * day, "unruled"}} {
		w.waitUntil(newYearsEve.Add(step.age))
		w.want("after "+step.age.String(), w.ids("actor=cli_ana"), step.want)
	}
	w.wantIntact(proof.Removals{Expired: 3})
}

func TestADryRunChangesNothingAndAgreesWithTheRealOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "1 day"}, retention.Rule{Action: "pay", Keep: "5 years", KeepPersonal: "1 day"})
	w.hold(access.HoldOrder{Flow: "case"})
	w.record(said("a", "chat"), said("b", "pay"), st.Event("held", "chat", brunoEmail, `"correlation_id":"case"`))
	w.pad(retention.BlockSize)
	w.record(said("c", "pay"), st.Event("d", "chat", agentEmail), st.Event("e", "chat", brunoEmail))
	w.skipTo(w.now().Add(2 * day))

	size := w.gate.Trail.Head().Size
	dry := w.expire(true)
	w.want("records added", w.gate.Trail.Head().Size-size, 1)
	w.want("after a dry run", w.ids("person="+anaCPF)+" "+w.kept("b"), "a b c /input")
	w.want("counts", []any{dry.Records, dry.Personal, dry.Pseudonyms, dry.Held}, "[map[chat:3] map[pay:2] 2 1]")
	for range 2 {
		dry.DryRun = false
		w.want("the real run", w.expire(false), dry)
		dry = w.expire(true)
	}
	w.wantIntact(proof.Removals{Expired: 3})
}

func TestARecordNulledEarlyFailsVerification(t *testing.T) {
	t.Parallel()
	w := newWorld(t, retention.Rule{Action: "chat", Keep: "30 days"})
	w.record(said("old", "chat"))
	w.wait(31 * day)
	w.record(st.Event("young", "chat", "cli_bruno"))
	w.wantIntact(proof.Removals{Expired: 1})

	young, bundle, forged := w.stored("young").Entry, w.bundle(), fstest.MapFS{}
	for _, name := range w.must(fs.Glob(bundle, "*")) {
		forged[name] = &fstest.MapFile{Data: bytes.Replace(w.must(fs.ReadFile(bundle, name)), young.Record, []byte("null"), 1)}
	}
	report := proof.VerifyBundle(forged, w.trust())
	w.want("verdict", report.Verdict, proof.Incomplete)
	w.want("first bad index", *report.FirstBadIndex, young.Index)
}
