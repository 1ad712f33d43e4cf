package outbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const (
	recordSQL = `SELECT trilha_outbox.record('{"action":"pay","actor":{"id":"cli_1"}}');`
	changeSQL = `INSERT INTO payments (payee) VALUES ('Ana Souza');`
)

func newWatchedWorld(t *testing.T) *world {
	w := newWorld(t)
	w.watch("payments")
	return w
}

func (w *world) watch(tables ...string) {
	w.t.Helper()
	_, err := Watch(w.t.Context(), w.owner, WatchOptions{}, tables...)
	st.Check(w.t, err)
}

func TestAChangeCountsOnlyWithoutAnEvent(t *testing.T) {
	w := newWatchedWorld(t)
	for _, audited := range []string{
		recordSQL + changeSQL,
		changeSQL + recordSQL,
		changeSQL + "SAVEPOINT s;" + recordSQL + "RELEASE s;",
		"SAVEPOINT s;" + changeSQL + "RELEASE s;" + recordSQL,
		"SAVEPOINT s;" + changeSQL + "ROLLBACK TO s;",
		"UPDATE payments SET payee = '' WHERE false;",
		"TRUNCATE payments;" + recordSQL,
		changeSQL + "ROLLBACK; BEGIN;",
	} {
		w.exec(w.app, "BEGIN;"+audited+"COMMIT")
	}
	// Before the events are delivered, and after.
	_, err := w.report(t.Context(), true)
	st.Check(t, err)
	w.wantNoFinding()

	for _, unaudited := range []string{
		changeSQL,
		changeSQL + "SAVEPOINT s;" + recordSQL + "ROLLBACK TO s;",
		"SAVEPOINT s;" + recordSQL + "ROLLBACK TO s;" + changeSQL,
		recordSQL + "COMMIT AND CHAIN;" + changeSQL,
	} {
		w.exec(w.app, "BEGIN;"+unaudited+"COMMIT")
		w.wantFinding(findings.UnauditedChange, 1, w.appRole, "INSERT on public.payments", fmt.Sprintf(`{"id": "%d"}`, w.value[int]("SELECT max(id) FROM payments")))
	}
	w.wantNowhere("Souza")
	if left := w.value[int]("SELECT count(*) FROM trilha_outbox.notes"); left != 0 {
		t.Errorf("%d notes are left", left)
	}
}

func TestEveryKindOfChangeIsNoticed(t *testing.T) {
	w := newWorld(t)
	w.exec(w.owner, "CREATE TABLE payees (name text PRIMARY KEY); ALTER TABLE payments ADD FOREIGN KEY (payee) REFERENCES payees ON DELETE CASCADE;"+
		"INSERT INTO payees VALUES ('Ana Souza');"+changeSQL+changeSQL+changeSQL)
	w.watch("payments")
	for _, change := range []struct {
		statements string
		rows       int64
		want       string
	}{
		{"UPDATE payments SET payee = NULL WHERE id = 1", 1, `UPDATE on public.payments`},
		{"UPDATE payments SET payee = NULL WHERE id = 2; DELETE FROM payments WHERE id = 2", 2, `Keys: {"id": "2"}.`},
		{"INSERT INTO payments VALUES (1), (7) ON CONFLICT (id) DO UPDATE SET payee = NULL", 2, "INSERT, UPDATE"},
		{"MERGE INTO payments USING (SELECT 7 AS n) s ON id = n WHEN MATCHED THEN DELETE", 1, `Keys: {"id": "7"}`},
		{"DELETE FROM payees", 1, `Keys: {"id": "3"}`},
		{"TRUNCATE payees CASCADE", 0, "TRUNCATE on public.payments"},
		{"SET session_replication_role = replica; INSERT INTO payments VALUES (8)", 1, "user postgres ran INSERT"},
		{fmt.Sprintf("SET ROLE %q; DELETE FROM payments", w.appRole), 1, "user postgres as " + w.appRole},
	} {
		pgtest.Exec(t, w.SuperuserURL, change.statements)
		w.wantFinding(findings.UnauditedChange, change.rows, change.want)
	}
}

func TestAMigrationIsOneFinding(t *testing.T) {
	w := newWatchedWorld(t)
	w.exec(w.owner, "INSERT INTO payments (payee) SELECT 'x' FROM generate_series(1, 10000)")
	if notes, keys := w.value[int]("SELECT count(*) FROM trilha_outbox.notes"), w.value[int]("SELECT sum(jsonb_array_length(keys)) FROM trilha_outbox.notes"); notes != 1 || keys != 100 {
		t.Errorf("one statement left %d notes with %d keys", notes, keys)
	}
	w.wantFinding(findings.UnauditedChange, 10000, "in 1 transaction with", `{"id": "1"}, {"id": "2"}`, "…")

	w.exec(w.owner, "DO $$ BEGIN FOR i IN 1..10000 LOOP UPDATE payments SET payee = 'y' WHERE id = i; COMMIT; END LOOP; END $$")
	f := w.wantFinding(findings.UnauditedChange, 10000, "in 10000 transactions")
	wantText(t, w.server.Get("/v1/events/"+f.Events[0].EventID).OK(), `{"id":"100"}]`, `"database_user":"`+w.Name+`"`, `"table":"public.payments"`)
}

func TestReportsArePacedAndSentOnce(t *testing.T) {
	w := newWatchedWorld(t)
	want := func(n int) {
		t.Helper()
		_, err := w.report(t.Context(), false)
		if raised := w.takeFindings(); err != nil || len(raised) != n {
			t.Fatalf("got %+v, %v; want %d findings", raised, err, n)
		}
	}
	// Times are set, not waited for: one in the future has surely not passed.
	w.exec(w.app, changeSQL)
	w.exec(w.owner, "UPDATE trilha_outbox.notes SET noted_at = now() + interval '1 hour'")
	want(0)
	w.exec(w.app, changeSQL)
	w.exec(w.owner, "UPDATE trilha_outbox.notes SET noted_at = now() - interval '5 minutes' WHERE id = 2")
	want(1)

	// The relay died before it could mark the report.
	w.exec(w.owner, "UPDATE trilha_outbox.reports SET is_sent = false, made_at = now() + interval '1 hour'")
	w.exec(w.app, changeSQL)
	w.exec(w.owner, "UPDATE trilha_outbox.notes SET noted_at = now() - interval '10 seconds'")
	want(0)
	w.exec(w.owner, "UPDATE trilha_outbox.reports SET made_at = now() - interval '10 seconds'")
	want(1)
}

func TestPersonalKeysGoToTheVault(t *testing.T) {
	w := newWorld(t)
	w.exec(w.owner, `CREATE TABLE "Client's %s" (id serial, "Doc %I" bigint DEFAULT 0, login text, secret text, PRIMARY KEY (id, "Doc %I", login) INCLUDE (secret));
		CREATE TABLE orders (code text PRIMARY KEY); CREATE TABLE keyless (name text)`)
	w.watch(`"Client's %s"`, "KEYLESS")
	_, err := Watch(t.Context(), w.owner, WatchOptions{PlainKeys: true}, "orders")
	st.Check(t, err)

	w.exec(w.owner, `INSERT INTO "Client's %s" VALUES (1, 52998224725, 'ana.souza', 'covered')`)
	f := w.wantFinding(findings.UnauditedChange, 1, "may be personal")
	revealed := w.server.Post("/v1/events/"+f.Events[0].EventID+"/reveal", `{"reason":"ticket 1"}`).OK()
	wantText(t, revealed, `"keys":[{"Doc %I":"52998224725","id":"1","login":"ana.souza"}]`)

	w.exec(w.owner, "INSERT INTO keyless VALUES ('ana.souza')")
	w.wantFinding(findings.UnauditedChange, 1, "public.keyless")

	// Plain keys are still masked, and the word holds only for the column that it was given for.
	w.exec(w.owner, "INSERT INTO orders VALUES ('ord_7'), ('ana.souza@example.com')")
	w.wantFinding(findings.UnauditedChange, 2, `{"code": "ord_7"}`, "[email:")
	w.exec(w.owner, "ALTER TABLE orders RENAME code TO login; INSERT INTO orders VALUES ('ana.souza')")
	w.wantFinding(findings.UnauditedChange, 1, "may be personal")

	w.wantNowhere("52998224725", "ana.souza", "covered")
	if kept := w.value[int]("SELECT count(keys) FROM trilha_outbox.reports"); kept != 0 {
		t.Errorf("%d sent reports still have their keys", kept)
	}
}

func TestPartitionsAreWatchedWithTheirTable(t *testing.T) {
	w := newWorld(t)
	w.exec(w.owner, `CREATE TABLE ledger (id serial PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF ledger FOR VALUES FROM (0) TO (10);
		CREATE TABLE high PARTITION OF ledger FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (id);
		CREATE TABLE nested PARTITION OF high DEFAULT`)
	_, err := Watch(t.Context(), w.owner, WatchOptions{}, "payments", "low")
	wantError(t, err, "public.low can be changed through public.ledger")
	w.watch("ledger")
	for _, change := range []string{"INSERT INTO ledger VALUES (1), (11)", "INSERT INTO nested VALUES (12), (13)", "UPDATE ledger SET id = 15 - id WHERE id IN (1, 13)"} {
		w.exec(w.owner, change)
		w.wantFinding(findings.UnauditedChange, 2, "on public.ledger", "Keys: ")
	}
	for _, table := range []string{"low", "ledger"} {
		w.exec(w.owner, "TRUNCATE "+table)
		w.wantFinding(findings.UnauditedChange, 0, "TRUNCATE on public.ledger")
	}

	w.exec(w.owner, "CREATE TABLE prompt PARTITION OF ledger FOR VALUES FROM (20) TO (30); SELECT trilha_outbox.watch('ledger')")
	w.wantNoFinding()
	w.exec(w.owner, "DROP TABLE low")
	w.wantFinding(findings.TriggerMissing, 0, "public.low", "dropped")
	watched, err := ListWatched(t.Context(), w.relay)
	if err != nil || len(watched) != 4 || slices.ContainsFunc(watched, func(w Watched) bool { return w.Table != "public.ledger" || w.Problem != "" }) {
		t.Errorf("got %+v, %v", watched, err)
	}
}

func TestANewPartitionGetsItsTriggers(t *testing.T) {
	w := newWorld(t)
	w.exec(w.owner, `CREATE TABLE "razão's" (código int PRIMARY KEY) PARTITION BY LIST (código)`)
	_, err := Watch(t.Context(), w.owner, WatchOptions{PlainKeys: true}, `"razão's"`)
	st.Check(t, err)
	add := func(n int, then string) {
		w.exec(w.owner, fmt.Sprintf(`CREATE TABLE p%d PARTITION OF "razão's" FOR VALUES IN (%[1]d);`, n)+then)
	}
	add(1, `CREATE TABLE p2 (LIKE p1); ALTER TABLE "razão's" ATTACH PARTITION p2 FOR VALUES IN (2)`)
	w.wantNoFinding()
	w.exec(w.owner, "INSERT INTO p1 VALUES (1); INSERT INTO p2 VALUES (2)")
	w.wantFinding(findings.UnauditedChange, 2, `on public."razão's" `, `{"código": "2"}`)

	// What is done before a relay has looked is not seen, but leaves a trace.
	for i, then := range []string{"", "DELETE FROM p#", "TRUNCATE p#"} {
		add(3+i, "")
		w.exec(w.owner, strings.ReplaceAll("INSERT INTO p# VALUES (#);"+then, "#", fmt.Sprint(3+i)))
		w.wantFinding(findings.TriggerMissing, 0, fmt.Sprint("public.p", 3+i), triggerProblems["late"])
		w.wantNoFinding()
	}

	add(6, "")
	busy, err := w.owner.Begin(t.Context())
	st.Check(t, err)
	_, err = busy.Exec(t.Context(), "INSERT INTO p6 VALUES (6)")
	st.Check(t, err)
	w.wantNoFinding()
	st.Check(t, busy.Commit(t.Context()))
	_, err = Watch(t.Context(), w.owner, WatchOptions{}, `"razão's"`)
	st.Check(t, err)
	w.wantFinding(findings.TriggerMissing, 0, "public.p6", triggerProblems["late"])

	pgtest.Exec(t, w.SuperuserURL, `CREATE TABLE anothers PARTITION OF "razão's" FOR VALUES IN (7)`)
	w.wantFinding(findings.TriggerMissing, 0, "public.anothers", triggerProblems["missing"])
	w.wantNoFinding()
}

func TestARelayCannotWatchATableOfItsChoice(t *testing.T) {
	w := newWorld(t)
	w.exec(w.owner, "CREATE TABLE secrets (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF secrets DEFAULT")
	w.exec(w.relay, "INSERT INTO trilha_outbox.watched VALUES ('public.secrets', 'public.secrets', 'on', '')")
	if w.drain(); w.value[int]("SELECT count(*) FROM pg_trigger") != 0 {
		t.Error("it got triggers")
	}
}

func TestTamperingWithTriggersIsOneFinding(t *testing.T) {
	w := newWatchedWorld(t)
	const disable = "ALTER TABLE payments DISABLE TRIGGER trilha_watch_insert;"
	for _, tampering := range []struct{ statements, state, undo string }{
		{statements: "DROP TRIGGER trilha_watch_truncate ON payments", state: "missing"},
		{statements: disable, state: "disabled"},
		{statements: "ALTER TABLE payments ENABLE REPLICA TRIGGER trilha_watch_delete", state: "disabled"},
		{statements: disable + "ALTER TABLE payments ENABLE TRIGGER trilha_watch_insert", state: "weakened"},
		{statements: disable + changeSQL + "ALTER TABLE payments ENABLE ALWAYS TRIGGER trilha_watch_insert", state: "altered"},
		{"CREATE TABLE parent (); ALTER TABLE payments INHERIT parent", "attached", "ALTER TABLE payments NO INHERIT parent"},
		{"ALTER TABLE payments RENAME TO old", "gone", "ALTER TABLE old RENAME TO payments"},
	} {
		w.exec(w.owner, tampering.statements)
		w.wantFinding(findings.TriggerMissing, 0, "public.payments", triggerProblems[tampering.state])
		w.wantNoFinding()
		watched, err := ListWatched(t.Context(), w.relay)
		if err != nil || len(watched) != 1 || tampering.state != "altered" && watched[0].Problem != triggerProblems[tampering.state] {
			t.Errorf("%s: got %+v, %v", tampering.statements, watched, err)
		}
		w.exec(w.owner, tampering.undo)
		w.watch("payments")
		w.wantNoFinding()
	}

	// Repaired before any relay has looked.
	w.exec(w.owner, disable)
	w.watch("payments")
	w.wantFinding(findings.TriggerMissing, 0, "disabled")

	w.exec(w.owner, "ALTER TABLE payments ADD note text, ALTER payee TYPE varchar(50); CREATE INDEX ON payments (payee)")
	pgtest.Exec(t, w.SuperuserURL, "VACUUM (FULL, FREEZE) payments, pg_trigger")
	w.wantNoFinding()

	w.exec(w.owner, "DROP FUNCTION trilha_outbox.note_change CASCADE")
	w.wantFinding(findings.TriggerMissing, 0, "was dropped")
	w.exec(w.owner, "DROP SCHEMA trilha_outbox CASCADE")
	_, err := w.report(t.Context(), false)
	wantError(t, err, "has no outbox")
	if raised := w.takeFindings(); len(raised) != 1 || raised[0].Ref != "trilha_outbox" {
		t.Errorf("got %+v", raised)
	}
}

func TestUnwatchLeavesATraceAndNoTrigger(t *testing.T) {
	w, ctx := newWatchedWorld(t), t.Context()
	w.exec(w.owner, "CREATE TABLE payments_2 (); CREATE VIEW recent AS TABLE payments")
	w.watch("payments_2")
	for table, want := range map[string]string{"nothing": "there is no table", "no.where": "there is no table", "a b": "there is no table", "recent": "is not a table", "trilha_outbox.notes": "part of the outbox"} {
		_, err := Watch(ctx, w.owner, WatchOptions{}, table)
		wantError(t, err, want)
	}
	_, err := Unwatch(ctx, w.relay, "payments")
	wantError(t, err, "owns both")
	_, err = Unwatch(ctx, w.owner, "payments", "recent")
	wantError(t, err, "public.recent is not watched")

	_, err = Unwatch(ctx, w.owner, "payments")
	st.Check(t, err)
	w.exec(w.app, changeSQL)
	w.wantFinding(findings.TriggerMissing, 0, w.Name+" stopped the watch on public.payments ")
	w.exec(w.owner, "TRUNCATE payments_2")
	w.wantFinding(findings.UnauditedChange, 0, "payments_2")

	w.exec(w.owner, "ALTER TABLE payments_2 RENAME TO other")
	_, err = Unwatch(ctx, w.owner, "public.payments_2")
	if left := w.value[int]("SELECT count(*) FROM pg_trigger"); err != nil || left != 0 {
		t.Errorf("%d triggers are left: %v", left, err)
	}
}

func TestADiscardedEventAccountsForNothing(t *testing.T) {
	w := newWatchedWorld(t)
	w.exec(w.app, changeSQL+"SELECT trilha_outbox.record('"+payment("bad", `"ts":1`)+"')")
	w.wantFinding(findings.OutboxRefused, 1)
	_, err := Discard(t.Context(), w.relay, Selection{AllSetAside: true}, "ticket 1")
	st.Check(t, err)
	w.drain()
	if raised := w.takeFindings(); len(raised) != 2 || !slices.ContainsFunc(raised, func(f findings.Finding) bool { return f.Kind == findings.UnauditedChange }) {
		t.Errorf("got %+v", raised)
	}
}

func TestSerializableTransactionsDoNotConflict(t *testing.T) {
	w := newWatchedWorld(t)
	first, second := w.begin(), w.begin()
	for _, statement := range []string{"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", changeSQL, recordSQL, changeSQL} {
		_, firstErr := first.Exec(t.Context(), statement)
		_, secondErr := second.Exec(t.Context(), statement)
		st.Check(t, errors.Join(firstErr, secondErr))
	}
	st.Check(t, errors.Join(first.Commit(t.Context()), second.Commit(t.Context())))
	w.wantNoFinding()
}
