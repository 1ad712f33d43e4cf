package checks_test

import (
	"context"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

type delivery struct {
	id, body string
	status   int
}

// A receiver checks each signature, and answers with a status that the test sets.
type receiver struct {
	checks.Webhook
	mu         sync.Mutex
	status     int
	deliveries []delivery
}

func newReceiver(t *testing.T, status int) *receiver {
	verifier, err := webhooks.NewWebhook(secret)
	st.Check(t, err)
	r := &receiver{status: status}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return // The sender is being stopped.
		}
		if err := verifier.Verify(body, req.Header); err != nil || req.URL.Path != "/hook/s3cr3t" {
			t.Errorf("a request for %s: %v", req.URL.Path, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.deliveries = append(r.deliveries, delivery{req.Header.Get("webhook-id"), string(body), r.status})
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.status)
	}))
	t.Cleanup(server.Close)
	r.Webhook = checks.Webhook{URL: server.URL + "/hook/s3cr3t", Secret: secret}
	return r
}

func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

func (r *receiver) got(status int) (with []delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.deliveries {
		if d.status == status {
			with = append(with, d)
		}
	}
	return with
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestAlertsOutlastAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	hook, cfg := newReceiver(t, http.StatusTemporaryRedirect), st.Config(t)
	cfg.Confidential, cfg.Checks.Every, cfg.Checks.Webhook = []string{"aml.*"}, 20*time.Millisecond, hook.Webhook
	s := st.Start(t, cfg)
	metric := func(line string) func() bool {
		return func() bool { return strings.Contains(s.Get("/metrics").OK(), "\n"+line+"\n") }
	}
	s.Record(st.Event("report-1", "aml.report", "ana@example.com", approved))
	eventually(t, "a second try", func() bool { return len(hook.got(http.StatusTemporaryRedirect)) >= 2 })
	s.Post("/v1/findings", `{"raise":[{"kind":"trigger_missing","key":"t","ref":"public.loans","detail":"Dropped."}]}`).OK()
	eventually(t, "the backlog", metric(`trilha_alerts_waiting{trail="main"} 2`))
	eventually(t, "the failure", metric(`trilha_check_failing{check="alerts",trail="main"} 1`))

	s.Stop()
	log := s.Log.String()
	hook.answer(http.StatusNoContent)
	s = s.Restart()
	eventually(t, "the deliveries", metric(`trilha_alerts_waiting{trail="main"} 0`))
	s = s.Restart()
	s.Post("/v1/findings", `{"raise":[{"kind":"outbox_refused","key":"7","detail":"Refused."}]}`).OK()
	eventually(t, "the next", func() bool { return len(hook.got(http.StatusNoContent)) >= 3 })

	accepted, open := hook.got(http.StatusNoContent), s.Get("/v1/findings").As[findings.Listing]().Findings
	if first := hook.got(http.StatusTemporaryRedirect)[0]; first.id != accepted[0].id || first.body != accepted[0].body || accepted[1].id == first.id {
		t.Errorf("a retry must be the same message, and another a new one: %v, then %v", first, accepted)
	}
	for i, d := range accepted {
		var alert checks.Alert
		st.Check(t, json.Unmarshal([]byte(d.body), &alert))
		if f := open[len(open)-1-i]; len(alert.Data.Findings) != 1 || alert.Data.Findings[0] != (checks.AlertFinding{ID: f.ID, Kind: f.Kind, Count: 1}) {
			t.Errorf("alert %d is %s, for %+v", i, d.body, f)
		}
		for _, hidden := range []string{"aml", "report-1", "example.com", "email", "loans", "s3cr3t"} {
			if strings.Contains(d.body+log+s.Get("/metrics").OK(), hidden) {
				t.Errorf("an alert, the log or the metrics have %q", hidden)
			}
		}
	}
	s.MustBeIntact()
}

func TestANewWebhookHearsOfWhatIsStillOpen(t *testing.T) {
	w, hook := newWorld(t, checks.Options{}), newReceiver(t, http.StatusOK)
	w.record(event("1", "old", approved))
	w.after(time.Minute)
	w.resolveAll()
	w.record(event("2", "new", approved))
	w.after(time.Minute)

	w.Settings.Webhook, w.Settings.Every = hook.Webhook, 10*time.Millisecond
	w.restart()
	// Two runners on one trail stand for two servers.
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.runner.Run(ctx) })
	running.Go(func() { checks.New(w.Options).Run(ctx) })
	w.record(many(50, "b", "new", approved)...)
	eventually(t, "the alert and the count", func() bool {
		waiting, err := w.runner.AlertBacklog(ctx)
		return err == nil && waiting == 0 && w.list(findings.Open)[0].Count > 1
	})
	stop()
	running.Wait()
	w.want("incomplete new reviewer,shown_to_human x51")
	if got := hook.got(http.StatusOK); len(got) != 1 || !strings.Contains(got[0].body, w.list(findings.Open)[0].ID) {
		t.Errorf("the webhook got %v", got)
	}
}
