package checks

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// An Alert is the body of a webhook. It says no more of one finding than of
// another, so that nothing shows which are about a confidential action.
type Alert struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Trail    string         `json:"trail"`
		Findings []AlertFinding `json:"findings"`
	} `json:"data"`
}

// An AlertFinding is all that an Alert says of a finding.
type AlertFinding struct {
	ID    string        `json:"id"`
	Kind  findings.Kind `json:"kind"`
	Count int64         `json:"count"`
}

const (
	alertsName    = "alerts"
	alertInterval = 10 * time.Second
	alertTimeout  = 15 * time.Second
)

// alertsJob sends one alert for each record that raised findings, in order.
func (r *Runner) alertsJob() *job {
	return &job{name: alertsName, every: min(r.Settings.Every, alertInterval), plan: func(ctx context.Context, _ bool) (work, error) {
		waiting, err := r.waitingAlerts(ctx, 1)
		if len(waiting) == 0 || err != nil {
			return nil, err
		}
		return func(ctx context.Context) error { return r.alert(ctx, waiting[0]) }, nil
	}}
}

// AlertBacklog returns how many alerts the webhook has yet to accept.
func (r *Runner) AlertBacklog(ctx context.Context) (int, error) {
	if r.alerts == nil {
		return 0, nil
	}
	waiting, err := r.waitingAlerts(ctx, maxStretch)
	return len(waiting), err
}

func (r *Runner) waitingAlerts(ctx context.Context, limit int) ([]int64, error) {
	sent, hasSent, err := r.progressOf(ctx, alertsName)
	if err == nil && !hasSent {
		// A new webhook is spared the findings that were dealt with before it.
		sent.Next, err = r.Book.OldestOpen(ctx)
		sent.Next = min(sent.Next, r.startedWith)
	}
	if err != nil {
		return nil, err
	}
	return r.Trail.Between(ctx, sent.Next, index.Query{All: [][]index.Term{{record.Action.Term(findings.ActionRaised)}}}, limit)
}

func (r *Runner) alert(ctx context.Context, at int64) error {
	for raising, err := range r.Trail.State(ctx, at, at+1, findings.ActionRaised) {
		if err == nil {
			err = r.send(ctx, raising)
		}
		if err != nil {
			return err
		}
	}
	_, err := r.Trail.Record(ctx, progress{Next: at + 1}.act(alertsName))
	return err
}

func (r *Runner) send(ctx context.Context, raising *trail.Stored) error {
	raised, err := findings.Raised(raising)
	if err != nil {
		return err
	}
	alert := Alert{Type: "trilha.findings.raised", Timestamp: raising.Seal.RecordedAt}
	alert.Data.Trail = r.Trail.Name()
	for _, f := range raised {
		alert.Data.Findings = append(alert.Data.Findings, AlertFinding{f.ID, f.Kind, f.Count})
	}
	body, err := json.Marshal(alert)
	if err != nil {
		return err
	}
	hash := proof.EntryHash(raising.Entry.Seal)
	// The same at every try, on every server, so that the receiver can drop a repeat.
	return r.Settings.Webhook.post(ctx, "msg_"+hex.EncodeToString(hash[:16]), body)
}

var webhookClient = &http.Client{
	Timeout:       alertTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (w Webhook) post(ctx context.Context, id string, body []byte) error {
	signer, err := webhooks.NewWebhook(w.Secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(webhooks.HeaderWebhookID, id)
	req.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(webhooks.HeaderWebhookSignature, signature)
	answer, err := webhookClient.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	_ = answer.Body.Close() // Only the status matters.
	if answer.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered with status %d", answer.StatusCode)
	}
	return nil
}

// withoutURL keeps out of the log an address that may be a credential.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("call the webhook: %w", err)
}
