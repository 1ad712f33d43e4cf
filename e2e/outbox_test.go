//go:build unix

package e2e

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/outbox"
	"github.com/trilha-audit/trilha/proof"
)

// pay makes one payment and its event, in a transaction that it may be slow to end, or roll back.
func pay(ctx context.Context, conn *pgx.Conn, random *rand.Rand) error {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return err
	}
	var id string
	if err := tx.QueryRow(ctx, "INSERT INTO payments DEFAULT VALUES RETURNING id::text").Scan(&id); err != nil {
		return err
	}
	// It has no event_id, so only the outbox's stamp keeps a resend from being a second event.
	e := trilha.Event{Action: "pay", Actor: trilha.Actor{ID: "cli_1"}, Subject: trilha.Ref{Type: "payment", ID: id}, Rationale: "for " + id + "@example.com"}
	if err := outbox.Record(ctx, tx, e); err != nil {
		return err
	}
	time.Sleep(time.Duration(random.ExpFloat64() * float64(20*time.Millisecond)))
	if random.IntN(4) == 0 {
		return tx.Rollback(ctx)
	}
	return tx.Commit(ctx)
}

// A frontDoor is one address for a server that is started again and again.
type frontDoor struct {
	*httptest.Server
	target atomic.Pointer[url.URL]
	// moments gets the start and the answer of each request to record, if someone is waiting, and then waits for resume.
	moments chan string
	resume  chan struct{}
}

func newFrontDoor(t *testing.T) *frontDoor {
	d := &frontDoor{moments: make(chan string), resume: make(chan struct{})}
	offer := func(r *http.Request, moment string) {
		if r.URL.Path == "/v1/events" {
			select {
			case d.moments <- moment:
				<-d.resume
			default:
			}
		}
	}
	d.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target := d.target.Load()
			if target == nil {
				panic(http.ErrAbortHandler)
			}
			r.SetURL(target)
			offer(r.In, "request")
		},
		ModifyResponse: func(r *http.Response) error { offer(r.Request, "receipts"); return nil },
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:       log.New(new(st.Log), "", 0),
	})
	t.Cleanup(d.Close)
	return d
}

func (d *frontDoor) leadTo(server *process) {
	target, err := url.Parse(server.URL)
	st.Check(server.T, err)
	d.target.Store(target)
}

// during runs strike at the next such moment of a delivery.
func (d *frontDoor) during(t *testing.T, want string, strike func()) {
	for isDone, deadline := false, time.After(2*time.Minute); !isDone; d.resume <- struct{}{} {
		select {
		case moment := <-d.moments:
			if isDone = moment == want; isDone {
				strike()
			}
		case <-deadline:
			t.Fatal("no relay is delivering")
		}
	}
}

func TestTheTrailHasExactlyTheCommittedPayments(t *testing.T) {
	const payers, rounds = 16, 18
	db, w := pgtest.New(t), newWorkplace(t)
	pgtest.Exec(t, db.URL, "CREATE TABLE payments (id bigserial PRIMARY KEY)")
	w.run(0, "relay", "install", "--database", db.URL)
	w.run(0, "watch", "add", "payments", "--database", db.URL)
	server, door := w.serve(), newFrontDoor(t)
	door.leadTo(server)
	environ := []string{"TRILHA_URL=" + door.URL, "TRILHA_TOKEN=" + server.As("writer").Token, "TRILHA_OUTBOX_URL=" + db.URL}

	relays := make([]*exec.Cmd, 3)
	restart := func(relays []*exec.Cmd) {
		for i, old := range relays {
			if old != nil {
				st.Check(t, old.Process.Kill())
				if err := old.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
					t.Errorf("a relay had ended by itself: %v\n%s", err, w.log)
				}
			}
			relays[i] = w.command("relay")
			relays[i].Env, relays[i].Stderr = environ, w.log
			st.Check(t, relays[i].Start())
		}
	}
	restart(relays)

	var paying sync.WaitGroup
	var isOver atomic.Bool
	stopPaying := func() { isOver.Store(true); paying.Wait() }
	defer stopPaying()
	for payer := range uint64(payers) {
		conn := pgtest.Connect(t, db.URL)
		paying.Go(func() {
			for random := rand.New(rand.NewPCG(1, payer)); !isOver.Load(); {
				if err := pay(t.Context(), conn, random); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}

	random := rand.New(rand.NewPCG(2, 2))
	for round := range rounds {
		switch round % 3 {
		case 0: // The worst moment: the server has the events, and no relay will know.
			door.during(t, "receipts", func() { restart(relays) })
		case 1:
			door.during(t, "request", func() {})
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			restart(relays[random.IntN(len(relays)):])
		case 2:
			door.during(t, "request", func() { door.target.Store(nil) })
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			server.kill()
			server = w.serve()
			door.leadTo(server)
		}
	}
	stopPaying()

	conn := pgtest.Connect(t, db.URL)
	for left, deadline := 1, time.Now().Add(2*time.Minute); left > 0; time.Sleep(20 * time.Millisecond) {
		st.Check(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM trilha_outbox.events").Scan(&left))
		if time.Now().After(deadline) {
			t.Fatalf("%d rows are left\n%s", left, w.log)
		}
	}
	for _, relay := range relays {
		st.Check(t, relay.Process.Signal(syscall.SIGKILL))
		_ = relay.Wait()
	}
	w.run(0, "relay", "--once", "--database", db.URL)

	var committed, recorded []string
	var begun int
	st.Check(t, conn.QueryRow(t.Context(), "SELECT array_agg(id::text), max(id) FROM payments").Scan(&committed, &begun))
	for _, found := range server.Find("action=pay", "limit=1000") {
		recorded = append(recorded, found.Subject.ID)
	}
	slices.Sort(committed)
	slices.Sort(recorded)
	if t.Logf("%d of %d payments were committed", len(committed), begun); !slices.Equal(committed, recorded) || len(committed) == begun {
		t.Errorf("the trail has %d payments, which are not those", len(recorded))
	}
	if open := server.Get("/v1/findings?kind=unaudited_change&kind=outbox_refused&kind=trigger_missing").As[findings.Listing](); open.Total > 0 {
		t.Errorf("got the findings %+v", open.Findings)
	}
	w.verify(proof.Intact)
}

func TestOperatingAnOutbox(t *testing.T) {
	db, w := pgtest.New(t), newWorkplace(t)
	server := w.serve()
	want := func(exitCode int, command string, texts ...string) {
		t.Helper()
		stdout, stderr := w.run(exitCode, append(strings.Fields(command), "--database", db.URL)...)
		for _, text := range texts {
			if !strings.Contains(stdout+stderr, text) {
				t.Errorf("trilha %s printed no %q:\n%s%s", command, text, stdout, stderr)
			}
		}
	}
	want(2, "relay", "has no outbox")
	want(0, "relay install", "only its owner")
	pgtest.Exec(t, db.URL, "CREATE TABLE payments (id serial PRIMARY KEY)")
	want(0, "watch add payments", "Watching public.payments.")
	want(0, "watch list --json", `{"watched":[{"table":"public.payments"}]}`)

	refused := st.Event("bad", "pay", "cli_1", `"ts": 1`)
	pgtest.Exec(t, db.URL, "SELECT trilha_outbox.record('"+refused+"'), trilha_outbox.record('"+st.Pix+"')", "INSERT INTO payments DEFAULT VALUES")
	want(0, "relay status", "2 rows waiting")
	want(1, "relay status --max-age 0s")
	want(1, "relay --once", "Delivered 1 event.", "1 row set aside")
	want(0, "relay list", "set aside", "did you mean occurred_at?")
	want(0, "relay show 1", refused)
	want(2, "relay retry", "or --all")
	want(0, "relay retry --all --json", `{"rows":1}`)
	want(1, "relay --once --json", `"delivered":0`, `"set_aside":1`)
	want(2, "relay discard 1", "--reason")
	want(0, "relay discard 1 --reason ticket-7", "Discarded 1 row.")

	pgtest.Exec(t, db.URL, "ALTER TABLE payments DISABLE TRIGGER USER")
	want(1, "watch list", "a trigger is disabled")
	want(0, "watch remove payments", "No longer watching public.payments.")
	want(0, "relay --once", "No row is waiting.")
	if settled := server.Get("/v1/findings?status=settled").OK(); !strings.Contains(settled, "1 row set aside") {
		t.Errorf("the discard's finding should have replaced the refusal's: %s", settled)
	}
	open := server.Get("/v1/findings").OK()
	for _, text := range []string{"ran INSERT on public.payments", "ticket-7", "a trigger is disabled", "stopped the watch"} {
		if !strings.Contains(open, text) {
			t.Errorf("no finding has %q: %s", text, open)
		}
	}

	if _, stderr := w.run(2, "relay", "--database", "postgres://relay:s3cret/%@127.0.0.1/x"); strings.Contains(stderr, "s3cret") {
		t.Errorf("a password was printed: %s", stderr)
	}
}
