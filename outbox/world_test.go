package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A database has a table of payments, and a role each for its owner, the application and the relay.
type database struct {
	t testing.TB
	pgtest.Database
	appRole, relayRole string
	owner, app, relay  *pgxpool.Pool
}

func newBareDatabase(t *testing.T) *database {
	t.Parallel()
	return withRoles(t, pgtest.New(t))
}

func withRoles(t testing.TB, empty pgtest.Database) *database {
	d := &database{t: t, Database: empty}
	d.appRole, d.relayRole = d.Name+"_App", d.Name+"_relay"
	d.owner, d.app, d.relay = d.connect(d.URL), d.connect(d.newRole(d.appRole)), d.connect(d.newRole(d.relayRole))
	d.exec(d.owner, `CREATE TABLE payments (id bigserial PRIMARY KEY, payee text);
		GRANT ALL ON payments, payments_id_seq TO PUBLIC`)
	return d
}

func newDatabase(t *testing.T) *database { return newBareDatabase(t).install() }

func (d *database) install() *database {
	_, err := Install(d.t.Context(), d.owner, d.roles())
	st.Check(d.t, err)
	return d
}

func (d *database) roles() Roles {
	return Roles{Apps: []string{d.appRole}, Relays: []string{d.relayRole}}
}

// newRole returns its URL.
func (d *database) newRole(name string) string {
	pgtest.Exec(d.t, d.SuperuserURL, fmt.Sprintf("CREATE ROLE %q LOGIN PASSWORD 'test'", name))
	u, err := url.Parse(d.URL)
	st.Check(d.t, err)
	u.User = url.UserPassword(name, "test")
	return u.String()
}

func (d *database) connect(url string) *pgxpool.Pool {
	pool, err := pgxpool.New(context.Background(), url)
	st.Check(d.t, err)
	d.t.Cleanup(pool.Close)
	return pool
}

// exec runs statements in one transaction, unless they say otherwise.
func (d *database) exec(as *pgxpool.Pool, statements string, args ...any) {
	d.t.Helper()
	_, err := as.Exec(d.t.Context(), statements, args...)
	st.Check(d.t, err)
}

func (d *database) value[T any](query string, args ...any) (value T) {
	d.t.Helper()
	st.Check(d.t, d.owner.QueryRow(d.t.Context(), query, args...).Scan(&value))
	return value
}

func (d *database) begin() pgx.Tx {
	d.t.Helper()
	tx, err := d.app.Begin(d.t.Context())
	st.Check(d.t, err)
	d.t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	return tx
}

// write records events as an application in another language does, and returns their ids.
func (d *database) write(events ...string) []string {
	d.t.Helper()
	result, _ := d.app.Query(d.t.Context(), "SELECT trilha_outbox.record(event) FROM unnest($1::text[]) event", events)
	ids, err := pgx.CollectRows(result, pgx.RowTo[string])
	st.Check(d.t, err)
	return ids
}

func (d *database) wantStatus(want Status) {
	d.t.Helper()
	got, err := ReadStatus(d.t.Context(), d.relay)
	st.Check(d.t, err)
	if got.OldestSeconds = 0; got != want {
		d.t.Fatalf("the outbox has %+v, want %+v", got, want)
	}
}

// A world adds a server, and a relay to it.
type world struct {
	*database
	server *st.Server
	writer st.Client
	Relay
	log *st.Log
}

func newWorld(t *testing.T) *world { return newDatabase(t).withServer() }

func (d *database) withServer() *world {
	w := &world{database: d, server: st.Start(d.t, st.Config(d.t)), log: new(st.Log)}
	w.writer = w.server.Mint(api.TokenRequest{Name: "relay", Roles: []string{"writer"}})
	w.Relay = Relay{DB: w.relay, Log: slog.New(slog.NewTextHandler(w.log, nil))}
	w.sendTo(w.server.URL, w.writer.Token)
	return w
}

func (w *world) sendTo(url, token string) {
	client, err := trilha.NewClient(trilha.Options{URL: url, Token: token, RetryFor: -1})
	st.Check(w.t, err)
	w.t.Cleanup(client.Close)
	w.Client = client
}

func (w *world) drain() int {
	w.t.Helper()
	delivered, err := w.Drain(w.t.Context())
	st.Check(w.t, err)
	return delivered
}

// run relays until the test ends.
func (w *world) run() {
	relay, ended := w.Relay, make(chan error)
	go func() { ended <- relay.Run(w.t.Context()) }()
	w.t.Cleanup(func() { st.Check(w.t, <-ended) })
}

// takeFindings returns the open findings that a relay has raised, and resolves them.
func (w *world) takeFindings() (raised []findings.Finding) {
	w.t.Helper()
	var ids []string
	for _, f := range w.server.Get("/v1/findings").As[findings.Listing]().Findings {
		if f.RaisedBy != "trilha" {
			raised, ids = append(raised, f), append(ids, f.ID)
		}
	}
	if len(ids) > 0 {
		w.server.Post("/v1/findings/resolve", st.JSON(map[string]any{"ids": ids, "note": "seen"})).OK()
	}
	return raised
}

// wantFinding drains the outbox, which must raise exactly one finding.
func (w *world) wantFinding(kind findings.Kind, rows int64, detail ...string) findings.Finding {
	w.t.Helper()
	w.drain()
	raised := w.takeFindings()
	if len(raised) != 1 || raised[0].Kind != kind || rows > 0 && raised[0].Count != rows {
		w.t.Fatalf("got the findings %+v, want one of the kind %s for %d rows", raised, kind, rows)
	}
	wantText(w.t, raised[0].Detail, detail...)
	return raised[0]
}

func (w *world) wantNoFinding() {
	w.t.Helper()
	w.drain()
	if raised := w.takeFindings(); len(raised) > 0 {
		w.t.Fatalf("got the findings %+v, want none", raised)
	}
}

// wantNowhere fails if any of texts is in the trail's log or the relay's.
func (w *world) wantNowhere(texts ...string) {
	w.t.Helper()
	all := w.server.Get("/v1/export?format=jsonl&system=true").OK() + w.log.String()
	for _, text := range texts {
		if strings.Contains(all, text) {
			w.t.Errorf("%q has leaked:\n%s", text, all)
		}
	}
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want it to have %q", got, part)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func await(t testing.TB, what string, isDone func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !isDone(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func payment(id string, members ...string) string { return st.Event(id, "pay", "cli_1", members...) }

func payments(prefix string, n int, members ...string) (events []string) {
	for i := range n {
		events = append(events, payment(fmt.Sprint(prefix, i), members...))
	}
	return events
}
