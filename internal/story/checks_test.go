package story_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A step has its time of day on 10 March, in UTC, or none; its actor; and its members.
type step struct{ time, actor, members string }

func proposed(time, amount string) step {
	return step{time, "cli", `"proposal":{"amount":` + amount + `}`}
}

func decided(time, decision, by, shown string) step {
	return step{time, "app", fmt.Sprintf(`"decision":%q,"reviewer":{"id":%q},"shown_to_human":{"amount":%q}`, decision, by, shown)}
}

func ran(time, amount string) step {
	return step{time, "core", `"execution":{"status":"ok","external_id":"E` + time + `","currency":"BRL","amount":"` + amount + `"}`}
}

// whole is proposed, approved and run in one event.
func whole(id, amount string) step {
	return step{"12:00:00", "cli", fmt.Sprintf(`"proposal":{"amount":%s},"decision":"approved","reviewer":{"id":"ana"},`+
		`"execution":{"status":"ok","external_id":%q,"currency":"BRL","amount":%[1]q}`, amount, id)}
}

func (s step) and(members string) step { return step{s.time, s.actor, s.members + "," + members} }

func TestChecks(t *testing.T) {
	s := start(t)
	const limit = `"permissions":["pix:approve"],"limit":"5000.00","currency":"BRL"`
	asked, approved := proposed("10:00:00", `"2300.00"`), decided("11:00:00", "approved", "ana", "R$ 2.300,00")
	paid, rejected := ran("12:00:00", "2300.00"), decided("10:30:00", "rejected", "ana", "R$ 2.300,00")
	by := func(who string) step { return decided("11:00:00", "approved", who, "R$ 2.300,00") }
	inOne := func(answered string) []step {
		return []step{asked, paid.and(`"decision":"approved","reviewer":{"id":"ana","at":"2026-03-10T` + answered + `"}`)}
	}

	s.Record(st.Event("early", "pix", "cli", `"decision":"approved","reviewer":{"id":"ana"}`))
	want(t, "with no grant in the trail", tell(s.Client, "early").Acts[0].Checks[0].Text, "Whether ana held pix:approve. The trail records no grant to anybody.")

	s.Record(
		authorityEvent("g-ana", "granted", "ana", "2026-01-01T00:00:00Z", limit),
		authorityEvent("g-cli", "granted", "cli", "2026-01-01T00:00:00Z", `"permissions":["pix:approve"]`),
		authorityEvent("g-gone", "granted", "gone", "2026-01-01T00:00:00Z", limit), authorityEvent("r-gone", "revoked", "gone", "2026-03-10T08:00:00-03:00", limit),
		authorityEvent("g-new", "granted", "new", "2026-03-10T08:00:00-03:00", limit),
		authorityEvent("g-soon", "granted", "soon", "2026-03-10T11:00:00.001Z", limit),
		authorityEvent("g-boss", "granted", "boss", "2026-01-01T00:00:00Z", `"role":"director"`),
		authorityEvent("g-usd", "granted", "usd", "2026-01-01T00:00:00Z", `"permissions":["pix:approve"],"limit":"9000","currency":"USD"`),
	)
	const rejection, order, asProposed, asShown, held, self = "executed_after_rejection", "approved_after_execution", "amount_proposed", "amount_shown", "authority", "self_approval"
	const ok, bad, open = trilha.Passed, trilha.Contradicted, trilha.NotChecked
	cases := []struct {
		name, action string
		steps        []step
		check        string
		// results are those of the checks of that name. says is in the last, which cites the events in cites.
		results, says, cites string
	}{
		{"in order", "pix", []step{asked, approved, paid}, order, ok, "no later than", "1 2"},
		{"never rejected", "pix", []step{asked, approved, paid}, rejection, "", "", ""},
		{"rejected", "pix", []step{asked, rejected}, rejection, ok, "no record says that it ran", "1"},
		{"rejected and ran", "pix", []step{asked, rejected, paid}, rejection, bad, "rejected on 10 Mar 2026 07:30:00 UTC-03:00, and ran anyway on 10 Mar 2026 09:00:00 UTC-03:00", "1 2"},
		{"rejected and ran, in one event", "pix", []step{paid.and(`"decision":"rejected"`)}, rejection, bad, "ran anyway", "0"},
		{"rejected and ran, recorded backwards", "pix", []step{paid, rejected}, rejection, bad, "ran anyway", "1 0"},
		{"rejected and started", "pix", []step{rejected, {"12:00:00", "core", `"execution":{"status":"started"}`}}, rejection, bad, "started anyway", "0 1"},
		{"rejected, then automatic", "pix", []step{rejected, paid.and(`"decision":"auto"`)}, rejection, bad, "ran anyway", "0 1"},
		{"rejected, then approved", "pix", []step{rejected, approved, paid}, rejection, ok, "then approved", "0 1 2"},
		{"approved, then rejected", "pix", []step{approved, decided("11:30:00", "rejected", "bia", ""), paid}, rejection, bad, "ran anyway", "1 2"},
		{"a tool's question", "mcp.call", []step{{"10:00:00", "u", `"execution":{"status":"started"}`}, rejected, {"12:00:00", "u", `"execution":{"status":"ok"}`}}, rejection, open, "already running", "1 2"},

		{"approved late", "pix", []step{asked, ran("10:59:59", "2300.00"), approved}, order, bad, "1s later", "2 1"},
		{"approved at the same instant", "pix", []step{asked, ran("11:00:00", "2300.00"), approved}, order, ok, "no later", "2 1"},
		{"approved late, and settled after", "pix", []step{asked, ran("10:30:00", "2300.00"), approved, paid}, order, bad, "30m0s later", "2 1"},
		{"approved in time, recorded late", "pix", []step{asked, paid, {"13:00:00", "app", `"decision":"approved","reviewer":{"id":"ana","at":"2026-03-10T08:59:00-03:00"}`}}, order, ok, "no later", "2 1"},
		{"a second approver after the run", "pix", []step{asked, approved, paid, decided("13:00:00", "approved", "new", "")}, order, ok + " " + bad, "1h0m0s later", "3 2"},
		{"the decision repeated afterwards", "pix", []step{asked, approved, paid, decided("13:00:00", "approved", "ana", "")}, order, ok, "no later", "1 2"},
		{"the approval of a new proposal", "pix", []step{asked, approved, paid, proposed("13:00:00", "1"), decided("14:00:00", "approved", "new", "")}, order, ok, "no later", "1 2"},
		{"sent to the bank before the approval", "pix", []step{asked, {"10:59:00", "core", `"execution":{"status":"started","external_id":"E12:00:00"}`}, approved, paid}, order, open, "1m0s after its start", "2 1"},
		{"an undated approval", "pix", []step{asked, paid, decided("", "approved", "ana", "")}, order, open, "does not say when", "2 1"},
		{"one event, no time of approval", "pix", []step{paid.and(`"decision":"approved"`)}, order, open, "One record holds both", "0"},
		{"one event, approved first", "pix", inOne("11:59:00Z"), order, ok, "no later", "1"},
		{"one event, approved just after", "pix", inOne("12:01:00Z"), order, open, "still have been waiting", "1"},
		{"one event, approved long after", "pix", inOne("12:01:01Z"), order, bad, "1m1s later", "1"},

		{"as proposed", "pix", []step{proposed("10:00:00", "2300.000"), approved, ran("12:00:00", "-2300")}, asProposed, ok, "is the one that was proposed", "0 2"},
		{"a cent more", "pix", []step{asked, approved, ran("12:00:00", "2300.01")}, asProposed, bad, "ran for BRL 2,300.01, but the amount proposed was 2,300.00", "0 2"},
		{"beyond a float", "pix", []step{proposed("10:00:00", "9007199254740992"), ran("12:00:00", "9007199254740993")}, asProposed, bad, "9,007,199,254,740,992", "0 1"},
		{"proposed again after the approval", "pix", []step{asked, approved, proposed("11:30:00", `"4000"`), ran("12:00:00", "4000")}, asProposed, bad, "proposed was 2,300.00", "0 3"},
		{"corrected", "pix", []step{asked, ran("12:00:00", "23000"), {"", "ops", `"corrects":"FLOW-1","execution":{"amount":"2300"}`}}, asProposed, ok, "BRL 2,300,", "0 1 2"},
		{"the amount at the start", "pix", []step{asked, {"11:00:00", "core", `"execution":{"status":"started","amount":"9"}`}, {"12:00:00", "core", `"execution":{"status":"ok"}`}}, asProposed, bad, "ran for 9,", "0 2 1"},
		{"failed", "pix", []step{asked, {"12:00:00", "core", `"execution":{"status":"error","amount":"9"}`}}, asProposed, "", "", ""},
		{"no amount ran", "pix", []step{asked, {"12:00:00", "core", `"execution":{"status":"ok"}`}}, asProposed, open, "No record gives a usable amount", "0 1"},
		{"nothing proposed", "pix", []step{paid}, asProposed, open, "has proposal.amount", "0"},
		{"a hostile number", "pix", []step{proposed("10:00:00", "1e99999"), paid}, asProposed, open, "does not hold an amount", "0 1"},
		{"amounts not configured", "loan", []step{asked, approved, paid}, asProposed, open, "no proposed_amount", "2"},
		{"as shown", "pix", []step{asked, approved, paid}, asShown, ok, "is the one that was shown", "1 2"},
		{"shown less", "pix", []step{asked, decided("11:00:00", "approved", "ana", "R$ 230,00"), paid.and(`"shown_to_human":{"amount":"2300.00"}`)}, asShown, bad, "shown was BRL 230.00", "1 2"},
		{"shown ambiguously", "pix", []step{asked, decided("11:00:00", "approved", "ana", "2.300"), paid}, asShown, open, "thousands or decimals", "1 2"},
		{"shown in reais, ran in dollars", "pix", []step{asked, approved, {"12:00:00", "core", `"execution":{"status":"ok","amount":"2300.00","currency":"usd"}`}}, asShown, bad, "usd 2,300.00, but the amount shown was BRL 2,300.00", "1 2"},
		{"proposed in euros", "pix", []step{proposed("10:00:00", `2300,"currency":"EUR"`), paid}, asProposed, bad, "proposed was EUR 2,300", "0 1"},
		{"a currency in the name", "schedule_pix", []step{{"10:00:00", "cli", `"proposal":{"amount_brl":"9"},"execution":{"status":"ok","amount":"9","currency":"USD"}`}}, asProposed, bad, "proposed was BRL 9", "0"},
		{"any dollar", "pix", []step{decided("11:00:00", "approved", "ana", "$2,300.00"), paid}, asShown, ok, "is the one", "0 1"},
		{"paid twice", "pix", []step{asked, approved, paid, ran("12:00:05", "2300.00")}, asShown, bad, "ran 2 times, for a total of BRL 4,600.00", "1 2 3"},
		{"in instalments", "pix", []step{asked, approved, ran("12:00:00", "2000"), ran("13:00:00", "300.00")}, asProposed, ok, "BRL 2,300.00 in 2 executions", "0 2 3"},
		{"reported twice", "pix", []step{asked, approved, paid, {"13:00:00", paid.actor, paid.members}}, asProposed, ok, "BRL 2,300.00, is", "0 2 3"},
		{"paid and reversed", "pix", []step{asked, approved, paid, ran("13:00:00", "-2300.00")}, asProposed, ok, "BRL 2,300.00, is", "0 2 3"},
		{"a batch at one instant", "pix", []step{whole("A", "1"), whole("B", "9000")}, asProposed, ok + " " + ok, "BRL 9,000, is", "1"},
		{"a batch under one approval", "pix", []step{
			proposed("10:00:00", "1").and(subject("payment", "a")), proposed("10:00:01", "2").and(subject("payment", "b")), approved,
			ran("12:00:00", "1").and(subject("payment", "a")), ran("12:00:01", "2").and(subject("payment", "b")),
		}, asProposed, ok + " " + ok, "BRL 2, is", "1 4"},
		{"shown less, yet to run", "pix", []step{proposed("10:00:00", "23000"), approved}, asShown, bad, "proposed was 23,000, but whoever approved it was shown BRL 2,300.00", "0 1"},
		{"shown as proposed, yet to run", "pix", []step{asked, approved}, asShown, "", "", ""},

		{"over the limit in instalments", "pix", []step{approved, ran("12:00:00", "3000"), ran("13:00:00", "3000")}, held, bad, "was for BRL 6,000", "0 g-ana 1 2"},
		{"each of a batch", "pix", []step{whole("A", "1"), whole("B", "9000")}, held, ok + " " + bad, "was for BRL 9,000", "1 g-ana"},
		{"at the limit", "pix", []step{approved, ran("12:00:00", "5000")}, held, ok, "up to BRL 5,000.00, granted by hr.", "0 g-ana 1"},
		{"over the limit", "pix", []step{approved, ran("12:00:00", "5000.01")}, held, bad, "only up to BRL 5,000.00", "0 g-ana 1"},
		{"over the limit, yet to run", "pix", []step{proposed("10:00:00", "6000"), approved}, held, bad, "was for 6,000", "1 g-ana 0"},
		{"a limit and no amount", "pix", []step{approved}, held, open, "No record gives the amount", "0 g-ana"},
		{"another currency", "pix", []step{by("usd"), paid}, held, open, "another currency", "0 g-usd 1"},
		{"revoked that instant", "pix", []step{by("gone"), paid}, held, bad, "held no grant of pix:approve on 10 Mar 2026 08:00:00 UTC-03:00", "0 g-gone r-gone 1"},
		{"granted that instant", "pix", []step{by("new"), paid}, held, ok, "new held", "0 g-new 1"},
		{"granted a moment later", "pix", []step{by("soon"), paid}, held, bad, "held no grant", "0 g-soon 1"},
		{"only claimed", "pix", []step{{"11:00:00", "app", `"decision":"approved","reviewer":{"id":"eve","permissions":["pix:approve"]}`}}, held, bad, "eve approved it", "0"},
		{"a role alone", "pix", []step{by("boss"), paid}, held, open, "names a role", "0 g-boss"},
		{"nobody named", "pix", []step{{"11:00:00", "app", `"decision":"approved"`}}, held, open, "does not identify", "0"},
		{"nobody approved", "pix", []step{paid.and(`"decision":"auto"`)}, held, open, "No approval by a person", "0"},
		{"permission not configured", "loan", []step{approved}, held, open, "no permission", "0"},

		{"by another", "pix", []step{asked, approved}, self, ok, "not the one who asked", "0 1"},
		{"by themselves", "pix", []step{asked, by("cli")}, self, bad, "forbids", "0 1"},
		{"through their agent", "pix", []step{{"10:00:00", `bot","type":"agent`, `"on_behalf_of":{"id":"cli"}`}, by("cli")}, self, bad, "forbids", "0 1"},
		{"asked by support", "pix", []step{{"10:00:00", "attendant", `"on_behalf_of":{"id":"cli"}`}, by("cli")}, self, ok, "not the one", "0 1"},
		{"only the review is recorded", "pix", []step{{"11:00:00", `ana","type":"reviewer`, `"decision":"approved"`}}, self, open, "do not identify both", "0"},
		{"no proposal says who asked", "pix", []step{{"09:00:00", "importer", `"source":"batch"`}, {"10:00:00", "ana", `"source":"web"`}, approved}, self, open, "acted earlier", "1 2"},
		{"allowed", "schedule_pix", []step{asked, by("cli")}, self, ok, "allows", "0 1"},
		{"no rule on it", "loan", []step{asked, by("cli")}, self, open, "no self_approval", "0 1"},
	}
	var events []string
	for i, c := range cases {
		for n, step := range c.steps {
			if step.time != "" {
				step = step.and(at("2026-03-10T" + step.time + "Z"))
			}
			event := fmt.Sprintf(`{"event_id":"FLOW-%d","action":%q,"correlation_id":"FLOW","actor":{"id":"%s"},%s}`, n, c.action, step.actor, step.members)
			events = append(events, strings.ReplaceAll(event, "FLOW", fmt.Sprint("f", i)))
		}
	}
	s.Record(events...)
	for i, c := range cases {
		story := tell(s.Client, fmt.Sprint("f", i))
		var results, cites []string
		var last trilha.Check
		for _, check := range story.Acts[0].Checks {
			if check.Name == c.check {
				results, last = append(results, check.Result), check
			}
		}
		for _, cited := range last.Records {
			cites = append(cites, strings.TrimPrefix(cited.EventID, fmt.Sprint("f", i, "-")))
		}
		want(t, c.name, strings.Join(results, " ")+" citing "+strings.Join(cites, " "), c.results+" citing "+c.cites)
		isCalledOut := slices.ContainsFunc(story.Contradictions, func(check trilha.Check) bool { return check.Name == c.check })
		if !strings.Contains(last.Text, c.says) || isCalledOut != strings.Contains(c.results, bad) {
			t.Errorf("%s says %q, and is called out: %v", c.name, last.Text, isCalledOut)
		}
	}

	s.Record(st.Event("run", "pix", "core", `"correlation_id":"too-late"`, paid.members), st.Event("no", "pix", "app", `"correlation_id":"too-late"`, rejected.members))
	want(t, "rejected too late", tell(s.Client, "too-late").Acts[0].Summary, "“pix” ran, for BRL 2,300.00. The last decision on it is a rejection.")

	s.Record(st.Event("late", "pix", "cli", at("2026-03-10T11:00:00Z"), `"decision":"approved","reviewer":{"id":"late"}`))
	s.Record(authorityEvent("g-late", "granted", "late", "2026-01-01T00:00:00Z", `"permissions":["pix:approve"]`))
	want(t, "a backdated grant", tell(s.Client, "late").Acts[0].Checks[0].Text,
		"late held pix:approve on 10 Mar 2026 08:00:00 UTC-03:00, with no limit, granted by hr. But that grant was recorded after the fact, and after this approval.")
}
