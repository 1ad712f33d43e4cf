package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// A world is a trail with no server, so that nothing rechecks but the test.
type world struct {
	*testing.T
	*access.Gate
}

func newWorld(t *testing.T, events ...string) world {
	t.Parallel()
	gate, err := access.NewGate(t.Context(), trailtest.Create(t, trailtest.Options(t)), access.Settings{Zone: time.UTC})
	trailtest.Must(t, err)
	trailtest.Append(t, gate.Trail, events...)
	return world{t, gate}
}

func (w world) run(file string, layout statement.Layout) reconcile.Result {
	w.Helper()
	result, err := w.Operator().Reconcile(w.Context(), reconcile.Request{Actions: []string{"pa*", "ted"}, Layout: layout}, strings.NewReader(file))
	trailtest.Must(w, err)
	return *result
}

// after records events, rechecks, and wants these findings open.
func (w world) after(open string, events ...string) {
	w.Helper()
	if len(events) > 0 {
		trailtest.Append(w, w.Trail, events...)
	}
	size := w.Trail.Head().Size
	trailtest.Must(w, reconcile.Recheck(w.Context(), w.Trail, w.Findings))
	all, err := w.Findings.Open(w.Context())
	trailtest.Must(w, err)
	if got := spell(all); got != open {
		w.Errorf("got  %s\nwant %s", got, open)
	}
	if len(events) == 0 && w.Trail.Head().Size != size {
		w.Error("a recheck that found nothing new recorded something")
	}
}

func TestLateEventsSettleFindings(t *testing.T) {
	w := newWorld(t, paid("AMOUNT", "1"), event("start", "flow=f status=started id=OPEN amount=1"), paid("LOST", "1", "flow=g"), paid("TYPO", "1"),
		paid("ROWS", "1"), paid("ACTS", "1"), event("again", "status=ok id=ACTS amount=1"))
	w.run("id;valor\nAMOUNT;2\nOPEN;1\nLATE;1\nv1.WRONG;1\nTYPE;1\nROWS;1\nROWS;1\nACTS;1\n", statement.Layout{IDColumn: "id", AmountColumn: "valor"})
	const all = "duplicated:ACTS duplicated:ROWS mismatched:AMOUNT mismatched:OPEN without_event:LATE without_event:TYPE without_event:v1.WRONG without_execution:LOST without_execution:TYPO"
	w.after(all)
	w.after(all, event("unrelated", "action=refund status=ok id=LATE amount=1"), paid("WRONG", "1"))
	w.after("duplicated:ROWS mismatched:v1.WRONG",
		paid("LATE", "1.00"), paid("v1.WRONG", "9"), event("end", "flow=f status=ok"), event("returned", "flow=g status=error"),
		event("fix1", "corrects=e-AMOUNT amount=2"), event("fix2", "corrects=e-TYPO id=TYPE"), event("fix3", "corrects=again status=cancelled at=01-01T00:00 id=NONE"))
	w.after("duplicated:ROWS mismatched:v1.WRONG")
}

func job(id, account string, bytes int, more string) string {
	return fmt.Sprintf(`{"job_id":%q,"user_email":%q,"total_bytes_billed":"%d","referenced_tables":[{"project_id":"p","dataset_id":"d","table_id":"t_%s"}]%s}`+"\n", id, account, bytes, id, more)
}

func TestBigQueryJobs(t *testing.T) {
	const bot = "agent@p.iam.gserviceaccount.com"
	label := func(call string) string { return `,"labels":[{"key":"trilha_call","value":"` + call + `"}]` }
	w := newWorld(t,
		event("1", "flow=c1 status=started"), event("2", "flow=c1 status=ok"),
		event("3", "flow=c2 status=ok job_id=p:US.script"),
		event("4", "flow=c3 status=ok job_id=nobodys actor=service"),
		event("5", "flow=c4 status=error"), event("6", "flow=c5 status=denied"),
		event("7", "flow=c6 status=ok job_id=lost"), event("8", "flow=c7 status=ok"))
	export := job("a", bot, 1, label("c1")) + job("b", bot, 2, label("c1")) +
		job("part", bot, 4, `,"parent_job_id":"script"`) + job("script", bot, 4, "") + job("nobodys", bot, 8, "") +
		job("failed", bot, 0, label("c4")+`,"error_result":{"reason":"invalidQuery"}`) + job("denied", bot, 16, label("c5")) +
		job("rogue", bot, 32, label("c9")) + job("own", "ana@example.com", 64, "")
	for range 2 {
		r := w.run(export, statement.Layout{})
		want(t, r, "6 without_event[rogue] without_execution[lost] mismatched[denied]")
		if got := fmt.Sprint(*r.Jobs); got != "{127 [nobodys rogue] 40 1}" {
			t.Errorf("the jobs are %s", got)
		}
	}
	w.after("mismatched:denied unaccounted_job:nobodys without_event:rogue without_execution:lost")
	w.after("mismatched:denied without_execution:lost", event("9", "status=ok job_id=rogue"), event("10", "flow=c3 decision=approved"))
	want(t, w.run(export, statement.Layout{Accounts: []string{"Ana@example.com"}}), "7 without_event[own] without_execution[lost] mismatched[denied]")

	costs, err := reconcile.LoadCosts(t.Context(), w.Trail)
	trailtest.Must(t, err)
	for call, cost := range map[[2]string]string{
		{"c1", ""}: "3 [p.d.t_a p.d.t_b] true", {"c1", "a"}: "3 [p.d.t_a p.d.t_b] true", {"c2", "p:US.script"}: "4 [p.d.t_part p.d.t_script] true", {"c7", ""}: "0 [] false",
	} {
		if got := fmt.Sprint(costs.Of(call[0], call[1])); got != cost {
			t.Errorf("%v costs %s, want %s", call, got, cost)
		}
	}
}
