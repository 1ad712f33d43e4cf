package trilha_test

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestRunRecordsBeforeAndAfter(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	client := clientOf(t, s.Client, trilha.Options{})
	for name, c := range map[string]struct {
		act            func(e *trilha.Execution, cancel func()) error
		status, reason string
	}{
		"success":   {func(*trilha.Execution, func()) error { return nil }, "ok", ""},
		"failure":   {func(*trilha.Execution, func()) error { return errors.New("no funds \xff") }, "error", "no funds \uFFFD"},
		"verbose":   {func(*trilha.Execution, func()) error { return errors.New(strings.Repeat("x", trilha.MaxEventBytes)) }, "error", strings.Repeat("x", 8<<10)},
		"timeout":   {func(*trilha.Execution, func()) error { return fmt.Errorf("bank: %w", os.ErrDeadlineExceeded) }, "unknown", "bank: i/o timeout"},
		"cancelled": {func(_ *trilha.Execution, cancel func()) error { cancel(); return context.Canceled }, "unknown", "context canceled"},
		"denied":    {func(e *trilha.Execution, _ func()) error { e.Status = "denied"; return errors.New("limit") }, "denied", "limit"},
		"panic":     {func(*trilha.Execution, func()) error { panic("bug") }, "unknown", ""},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			defer func() {
				found := s.In(t).Find("action=" + name)
				if panicked := recover() != nil; panicked != (name == "panic") || len(found) != 2 {
					t.Fatalf("panicked: %v, with %d records", panicked, len(found))
				}
				start, end, ran := found[0], found[1], found[1].Execution
				if ran.Status != c.status || ran.Error != c.reason || ran.ExternalID != "E1" || ran.Amount != "5.00" || ran.DurationMS == nil ||
					end.CorrelationID == "" || end.CorrelationID != start.CorrelationID || end.Actor.ID != "u1" || end.Input != nil {
					t.Errorf("%s\nended as %.900s", start.Text, end.Text)
				}
			}()
			event := trilha.Event{Action: name, Actor: trilha.Actor{ID: "u1"}, Input: jsontext.Value(`"pay"`), Execution: trilha.Execution{Amount: "5.00"}}
			var want error
			err := client.Run(ctx, event, func(_ context.Context, e *trilha.Execution) error {
				if s.IDs("action="+name, "status=started") == "" {
					t.Error("it runs unrecorded")
				}
				e.ExternalID = "E1"
				want = c.act(e, cancel)
				return want
			})
			if !errors.Is(err, want) {
				t.Errorf("got %.100v", err)
			}
		})
	}
}

func TestRunSaysWhetherItRan(t *testing.T) {
	for wantRun, script := range map[bool][]int{false: {503}, true: {200, 503}} {
		synctest.Test(t, func(t *testing.T) {
			server, ran := &fake{script: script}, false
			err := server.client(t, trilha.Options{RetryFor: -1}).Run(t.Context(), login(""), func(context.Context, *trilha.Execution) error {
				ran = true
				return nil
			})
			lost, saysItRan := errors.AsType[*trilha.OutcomeError](err)
			if ran != wantRun || saysItRan != ran || !errors.Is(err, trilha.ErrUnavailable) || ran && lost.Outcome.EventID != server.requests[1][0] {
				t.Errorf("ran: %v, and returned %v", ran, err)
			}
		})
	}
}
