package outbox

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// intercept puts a proxy before the server. It gives handle each request to record, and a way to pass it on.
func (w *world) intercept(handle func(answer http.ResponseWriter, events []byte, pass func(http.ResponseWriter))) {
	target, err := url.Parse(w.server.URL)
	st.Check(w.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if pass := func(answer http.ResponseWriter) { forward.ServeHTTP(answer, r) }; r.URL.Path == "/v1/events" {
			handle(answer, body, pass)
		} else {
			pass(answer)
		}
	}))
	w.t.Cleanup(proxy.Close)
	w.sendTo(proxy.URL, w.writer.Token)
}

func (w *world) wantEvents(n int) {
	w.t.Helper()
	if got := len(w.server.Find("actor=cli_1", "limit=1000")); got != n {
		w.t.Fatalf("the trail has %d events, want %d", got, n)
	}
}

func TestACommitOutOfOrderIsDelivered(t *testing.T) {
	w := newWorld(t)
	w.run()
	late := w.begin()
	st.Check(t, Record(t.Context(), late, paid("late")))
	w.write(payment("early"))
	await(t, "the early commit", func() bool { return w.server.IDs() == "early" })
	st.Check(t, late.Commit(t.Context()))
	await(t, "the late commit", func() bool { return w.server.IDs() == "late early" })
}

func TestARelayOutlastsACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	w := withRoles(t, cluster.NewDatabase(t)).install().withServer()
	hasReceipt, hasCrashed := make(chan struct{}, 2), make(chan struct{})
	w.intercept(func(answer http.ResponseWriter, _ []byte, pass func(http.ResponseWriter)) {
		pass(answer)
		hasReceipt <- struct{}{}
		<-hasCrashed
	})
	w.write(payments("p", 3)...)
	w.run()
	<-hasReceipt
	cluster.Stop(t)
	close(hasCrashed)
	cluster.Start(t)
	await(t, "an empty outbox", func() bool {
		status, err := ReadStatus(t.Context(), w.owner)
		return err == nil && status.Waiting == 0
	})
	w.wantEvents(3)
}

func TestRelaysShareTheRows(t *testing.T) {
	w := newWorld(t)
	const rows = 2*maxBatchRows + 1
	w.write(payments("p", rows)...)
	// Each relay's request waits for the others', so all three hold rows at once.
	var arrived, relays sync.WaitGroup
	var sent atomic.Int64
	arrived.Add(3)
	w.intercept(func(answer http.ResponseWriter, events []byte, pass func(http.ResponseWriter)) {
		sent.Add(int64(bytes.Count(events, []byte("\n")) + 1))
		arrived.Done()
		arrived.Wait()
		pass(answer)
	})
	for range 3 {
		relays.Go(func() {
			if _, err := w.Drain(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	relays.Wait()
	if sent.Load() != rows {
		t.Errorf("%d events were sent, want %d", sent.Load(), rows)
	}
	w.wantEvents(rows)
	w.wantStatus(Status{})
}

func TestALostReceiptKeepsTheRow(t *testing.T) {
	w := newWorld(t)
	w.write(`{"action":"pay","actor":{"id":"cli_1"},"input":"ana@example.com"}`, payment("own"))
	w.intercept(func(answer http.ResponseWriter, _ []byte, pass func(http.ResponseWriter)) {
		pass(httptest.NewRecorder())
		answer.WriteHeader(http.StatusGatewayTimeout)
	})
	_, err := w.Drain(t.Context())
	wantError(t, err, "504")
	w.wantStatus(Status{Waiting: 2})

	w.sendTo(w.server.URL, w.writer.Token)
	w.wantNoFinding()
	w.wantEvents(2)
	w.wantStatus(Status{})
}

func TestRefusedRowsAreSetAside(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.server.Record(payment("taken", `"source":"web"`))
	refused := []struct{ event, cause string }{
		{payment("taken"), "already in the trail with other content"},
		{payment("a0", `"source":"web"`), "event_id is"},
		{payment("unknown", `"ts":"ana@example.com"`), "ts is not a known field"},
		{payment("twice", `"metadata":{"ana@example.com":1,"ana@example.com":2}`), "the same key twice"},
		{payment("deep", `"metadata":`+strings.Repeat("[", 99)+strings.Repeat("]", 99)), "nested"},
		{payment("ana@example.com"), "personal or secret"},
		{`{"event_id":7,"action":"pay","actor":{"id":"cli_1"}}`, "must be a string"},
	}
	for i, row := range refused {
		w.write(payment(fmt.Sprint("a", i)), row.event)
	}
	w.write(payment("last"))
	if delivered := w.drain(); delivered != len(refused)+1 {
		t.Errorf("delivered %d", delivered)
	}
	w.wantEvents(len(refused) + 2)
	w.wantStatus(Status{SetAside: int64(len(refused))})
	w.wantNowhere("ana@")

	rows, err := ListRows(ctx, w.relay, 100)
	st.Check(t, err)
	raised := w.takeFindings()
	for i, row := range rows {
		event, err := ReadRow(ctx, w.relay, row.ID)
		st.Check(t, err)
		isRaised := slices.ContainsFunc(raised, func(f findings.Finding) bool {
			return f.Kind == findings.OutboxRefused && strings.Contains(f.Detail, row.Cause)
		})
		if wantText(t, row.Cause, refused[i].cause); string(event) != refused[i].event || !isRaised {
			t.Errorf("row %+v holds %s, and the findings are %+v", row, event, raised)
		}
	}
	w.wantNoFinding()

	// One is mended, and one given up.
	w.exec(w.relay, "UPDATE trilha_outbox.events SET event = $1 WHERE id = $2", payment("mended"), rows[2].ID)
	_, err = Retry(ctx, w.relay, Selection{IDs: []int64{rows[2].ID}})
	st.Check(t, err)
	_, err = Discard(ctx, w.relay, Selection{IDs: []int64{rows[0].ID, rows[2].ID}}, "ticket 1")
	wantError(t, err, "neither set aside nor failing")
	_, err = Discard(ctx, w.relay, Selection{IDs: []int64{rows[0].ID}}, "ticket 2")
	st.Check(t, err)
	w.wantFinding(findings.OutboxRefused, 1, "discarded", w.relayRole, "ticket 2")
	w.server.Get("/v1/events/mended").OK()
	w.wantStatus(Status{SetAside: int64(len(refused)) - 2})
}

func TestAFindingLastsUntilItsRowsAreDelivered(t *testing.T) {
	w := newWorld(t)
	want := func(statuses string) {
		t.Helper()
		w.drain()
		var got []string
		for _, f := range slices.Backward(w.server.Get("/v1/findings?kind=outbox_refused&status=all").As[findings.Listing]().Findings) {
			got = append(got, string(f.Status))
		}
		if strings.Join(got, " ") != statuses {
			t.Fatalf("the findings are %v, want %s", got, statuses)
		}
	}
	mend := func(row int) {
		w.exec(w.relay, "UPDATE trilha_outbox.events SET event = $1 WHERE id = $2", payment(fmt.Sprint("mended", row)), row)
		_, err := Retry(t.Context(), w.relay, Selection{AllSetAside: true})
		st.Check(t, err)
	}
	w.write(payments("bad", 2, `"ts":1`)...)
	want("open")
	mend(1) // The other is refused again, which is the same problem.
	want("open")
	w.exec(w.owner, "UPDATE trilha_outbox.reports SET made_at = now() - interval '2 days'")
	w.write(payment("later", `"ts":1`))
	want("open open")
	mend(2)
	want("settled open")

	// A discard has a finding of its own. A row that just vanishes keeps the one it had.
	_, err := Discard(t.Context(), w.relay, Selection{AllSetAside: true}, "ticket 1")
	st.Check(t, err)
	want("settled settled open")
	w.write(payment("vanishes", `"ts":1`))
	want("settled settled open open")
	w.exec(w.relay, "DELETE FROM trilha_outbox.events")
	want("settled settled open open")

	w.write(st.Event("r", "refund", "cli_1"))
	w.sendTo(w.server.URL, w.server.Mint(api.TokenRequest{Name: "narrow", Roles: []string{"writer"}, Actions: []string{"pay"}}).Token)
	want("settled settled open open open")
	want("settled settled open open open")
	w.sendTo(w.server.URL, w.writer.Token)
	want("settled settled open open settled")
}

func TestARunningRelayIsKnownToTheServer(t *testing.T) {
	w := newWorld(t)
	w.run()
	await(t, "the relay's word", func() bool {
		return strings.Contains(w.server.Get("/v1/events?action=trilha.relays_heard").OK(), `"database":"`+w.Name+`"`)
	})
}

func TestManyRefusalsAreOneFindingAndFewResends(t *testing.T) {
	w := newWorld(t)
	const rows = 256
	w.write(append(payments("bad", rows, `"ts":1`), payment("good"))...)
	var sent atomic.Int64
	w.intercept(func(answer http.ResponseWriter, events []byte, pass func(http.ResponseWriter)) {
		sent.Add(int64(bytes.Count(events, []byte("\n")) + 1))
		pass(answer)
	})
	w.wantFinding(findings.OutboxRefused, rows, "256 rows set aside (1, 2, 3, ")
	if w.wantEvents(1); sent.Load() > rows*9 {
		t.Errorf("%d events were sent", sent.Load())
	}
	if n, err := Retry(t.Context(), w.relay, Selection{AllSetAside: true}); n != rows || err != nil {
		t.Errorf("retried %d rows: %v", n, err)
	}
	w.wantStatus(Status{Waiting: rows})
}

func TestAFaultOfTheSetupSetsNothingAside(t *testing.T) {
	w := newWorld(t)
	w.write(payments("p", 40)...)
	var status atomic.Int64
	w.intercept(func(answer http.ResponseWriter, _ []byte, _ func(http.ResponseWriter)) {
		answer.WriteHeader(int(status.Load()))
	})
	for _, code := range []int64{200, 301, 400, 401, 403, 404, 409, 413, 422, 429, 500, 502, 503} {
		status.Store(code)
		w.exec(w.owner, "UPDATE trilha_outbox.events SET retry_at = '-infinity', failures = 0")
		if _, err := w.Drain(t.Context()); err == nil {
			t.Errorf("%d: got no error", code)
		}
		if got, err := ReadStatus(t.Context(), w.relay); err != nil || got.Waiting != 40 || got.SetAside != 0 {
			t.Fatalf("%d: the outbox has %+v, %v", code, got, err)
		}
	}
	w.sendTo(w.server.URL, w.server.As("auditor").Token)
	wantError(t, w.Run(t.Context()), "may not record")
	w.sendTo(w.server.URL, w.writer.Token)
	w.wantNoFinding()
	w.wantEvents(40)
}

func TestARevokedTokenLeavesTheRowsForTheNext(t *testing.T) {
	w := newWorld(t)
	w.run()
	w.write(payment("first"))
	await(t, "the first event", func() bool { return w.server.IDs() == "first" })
	w.server.Do(http.MethodDelete, "/v1/tokens/relay", "").OK()
	w.write(payments("p", 3)...)
	await(t, "four failures", func() bool { return strings.Count(w.log.String(), "was revoked") >= 4 })
	w.wantStatus(Status{Waiting: 3})
	wantError(t, w.Run(t.Context()), "was revoked")

	w.sendTo(w.server.URL, w.server.As("writer").Token)
	w.run()
	await(t, "the other events", func() bool { return w.server.IDs() == "first p0 p1 p2" })
}

func TestAnActionThatTheTokenLacksWaits(t *testing.T) {
	w := newWorld(t)
	for i := range 50 {
		w.write(st.Event(fmt.Sprint("r", i), "refund", "cli_1"), payment(fmt.Sprint("p", i)))
	}
	w.sendTo(w.server.URL, w.server.Mint(api.TokenRequest{Name: "narrow", Roles: []string{"writer"}, Actions: []string{"pay"}}).Token)
	w.wantFinding(findings.OutboxRefused, 0, "Events of refund wait", "only these actions: pay")
	w.wantEvents(50)
	w.wantStatus(Status{Waiting: 50})
	if denied := w.server.Find("action=trilha.denied"); len(denied) != 1 {
		t.Errorf("the relay was denied %d times", len(denied))
	}
	w.sendTo(w.server.URL, w.writer.Token)
	w.wantNoFinding()
	w.wantEvents(100)
}

func TestAPoisonRowBlocksNoOther(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"failure":    func(answer http.ResponseWriter) { answer.WriteHeader(http.StatusInternalServerError) },
		"size limit": func(answer http.ResponseWriter) { answer.WriteHeader(http.StatusRequestEntityTooLarge) },
		"no answer":  func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(slices.Concat([]string{payment("poison1")}, payments("a", 70), []string{payment("poison2")}, payments("b", 30))...)
			w.intercept(func(answer http.ResponseWriter, events []byte, pass func(http.ResponseWriter)) {
				if bytes.Contains(events, []byte("poison")) {
					fail(answer)
				} else {
					pass(answer)
				}
			})
			w.wantNoFinding()
			w.wantEvents(100)
			w.wantStatus(Status{Waiting: 2, Failing: 2})

			w.exec(w.owner, "UPDATE trilha_outbox.events SET retry_at = now(), failures = $1", stuckAfter-1)
			w.wantFinding(findings.OutboxRefused, 2, "keeps failing (1, 72 in")

			w.exec(w.owner, "UPDATE trilha_outbox.events SET retry_at = now()")
			w.sendTo(w.server.URL, w.writer.Token)
			w.drain()
			w.wantEvents(102)
		})
	}
}

func TestTheLargestRowsGoInSmallBatches(t *testing.T) {
	w := newWorld(t)
	w.write(payment("small"), padded(MaxEventBytes), padded(MaxEventBytes), padded(MaxEventBytes), payment("last"))
	w.intercept(func(answer http.ResponseWriter, events []byte, pass func(http.ResponseWriter)) {
		if len(events) >= 3*MaxEventBytes {
			t.Errorf("a request has %d bytes", len(events))
		}
		pass(answer)
	})
	if delivered := w.drain(); delivered != 5 {
		t.Errorf("delivered %d", delivered)
	}
	w.wantStatus(Status{})
}
