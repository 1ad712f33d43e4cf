package outbox

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func paid(id string) trilha.Event {
	return trilha.Event{EventID: id, Action: "pay", Actor: trilha.Actor{ID: "cli_1"}}
}

func TestAnEventExistsExactlyIfItsTransactionCommits(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	std := stdlib.OpenDBFromPool(w.app)
	for _, ending := range []string{"commit", "rollback"} {
		tx := w.begin()
		st.Check(t, Record(ctx, tx, paid("pgx-"+ending)))
		savepoint, err := tx.Begin(ctx)
		st.Check(t, err)
		st.Check(t, Record(ctx, savepoint, paid("savepoint-"+ending)))
		st.Check(t, savepoint.Rollback(ctx))

		stdTx, err := std.BeginTx(ctx, nil)
		st.Check(t, err)
		st.Check(t, Record(ctx, stdTx, paid("sql-"+ending)))
		if ending == "commit" {
			st.Check(t, errors.Join(tx.Commit(ctx), stdTx.Commit()))
		} else {
			st.Check(t, errors.Join(tx.Rollback(ctx), stdTx.Rollback()))
		}
	}
	for _, notTx := range []Tx{w.app, std, nil} {
		wantError(t, Record(ctx, notTx, paid("outside")), "is not a transaction")
	}
	if delivered, got := w.drain(), w.server.IDs(); delivered != 2 || got != "pgx-commit sql-commit" {
		t.Errorf("delivered %d, and the trail has %q", delivered, got)
	}
	w.wantStatus(Status{})
}

func TestRecordValidatesFirst(t *testing.T) {
	d := newDatabase(t)
	tx := d.begin()
	for want, spoil := range map[string]func(*trilha.Event){
		"actor.id is required": func(e *trilha.Event) { e.Actor.ID = "" },
		"execution.amount":     func(e *trilha.Event) { e.Execution.Amount = "2.300,00" },
		"reserved":             func(e *trilha.Event) { e.Action = "trilha.erased" },
		"personal or secret":   func(e *trilha.Event) { e.EventID = "ana@example.com" },
		"written as JSON":      func(e *trilha.Event) { e.Metadata = jsontext.Value(`{"ana@example.com": }`) },
		"larger than 4 MiB":    func(e *trilha.Event) { e.Rationale = strings.Repeat("x", trilha.MaxEventBytes-90) },
	} {
		e := paid("p")
		spoil(&e)
		err := Record(t.Context(), tx, e)
		if wantError(t, err, want); !errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), "ana@") {
			t.Errorf("%s: got %v", want, err)
		}
	}
	st.Check(t, tx.Commit(t.Context()))
	d.wantStatus(Status{})
}

func TestTheFunctionRefusesWithoutQuoting(t *testing.T) {
	d := newDatabase(t)
	for want, events := range map[string][]any{
		"not valid JSON":     {``, `{"ana@example.com`, `["ana@example.com"]`, `"ana@example.com"`, payment("a") + "x", payment("a", `"input":"ana@ \ud800"`), `{"ana@":` + strings.Repeat("[", 1<<20)},
		"action is required": {nil, `{"actor":{"id":"ana@"}}`, `{"action":" ","actor":{"id":"ana@"}}`, `{"action":7,"actor":{"id":"ana@"}}`, st.Event("a", strings.Repeat("é", 257), "ana@")},
		"actor.id is required": {
			`{"action":"pay"}`, `{"action":"pay","actor":"ana@"}`, `{"action":"pay","actor":{"id":7}}`, `{"action":"pay","actor":{"id":null}}`, `{"action":"pay","actor":["ana@"]}`,
		},
		"larger than 4 MiB": {padded(MaxEventBytes + 1)},
	} {
		for _, event := range events {
			_, err := d.app.Exec(t.Context(), "SELECT trilha_outbox.record($1)", event)
			failure, _ := errors.AsType[*pgconn.PgError](err)
			if failure == nil || !strings.Contains(failure.Message, want) || strings.Contains(fmt.Sprintf("%#v", failure), "ana@") {
				t.Errorf("%.60v: got %#v, want %q", event, failure, want)
			}
		}
	}
	d.wantStatus(Status{})
}

// padded is an event of that size, with neither an id nor a time.
func padded(size int) string {
	const start, end = `{"action":"pay","actor":{"id":"cli_1"},"rationale":"`, `"}`
	return start + strings.Repeat(" ", size-len(start)-len(end)) + end
}

func TestStampsAreAddedAndNothingElseChanges(t *testing.T) {
	w := newWorld(t)
	const metadata = `{"a":[2300.10,1E3,9007199254740993,1e999999],"b":"\u0000 \\u0000 ação 😀"}`
	const rest = `"action":"pay",` + "\r\n" + `"actor":{"id":"cli_1"},"metadata":` + metadata + "}\n"
	before := time.Now().Add(-time.Millisecond)
	ids := w.write(" {"+rest, `{"event_id":null,"occurred_at":null,`+rest, `{"event_id":"",`+rest, `{"event_id":"own","occurred_at":"2026-01-12T11:32:11-03:00",`+rest)
	after := time.Now()
	w.drain()

	uuidV7 := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	for i, id := range ids {
		record := w.server.Get("/v1/events/" + id).As[trilha.Entry]().Record
		wantText(t, string(record), metadata)
		at := st.Decode[trilha.Event](t, record).OccurredAt
		if i == 3 {
			wantText(t, string(record), `"event_id":"own"`, `"occurred_at":"2026-01-12T14:32:11Z"`)
		} else if !uuidV7.MatchString(id) || !strings.HasPrefix(strings.ReplaceAll(id, "-", ""), fmt.Sprintf("%012x", at.UnixMilli())) || at.Before(before) || at.After(after) {
			t.Errorf("event %d was stamped %s at %v", i, id, at)
		}
	}
}

func TestApplicationsLinkNoStorageEngine(t *testing.T) {
	t.Parallel()
	output, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output()
	st.Check(t, err)
	allowed := regexp.MustCompile(`^(github.com/trilha-audit/trilha(/outbox|/internal/(event|eventid|jsontree|keychain|loopback|mask|pgurl|refusal))?$|github.com/jackc/|github.com/agnivade/|golang.org/x/)`)
	for path := range strings.FieldsSeq(string(output)) {
		if !allowed.MatchString(path) {
			t.Errorf("an application that imports outbox links %s", path)
		}
	}
}
