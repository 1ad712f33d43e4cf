package trilha

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"uuid"
)

// maxErrorBytes keeps a long error from making its outcome too large to record.
const maxErrorBytes = 8 << 10

// An OutcomeError says that an act ran, but its outcome is not known to be in
// the trail. Do not run the act again: record Outcome later.
type OutcomeError struct {
	Outcome Event
	Err     error
}

func (e *OutcomeError) Error() string {
	return "the act ran, but recording its outcome failed: " + e.Err.Error()
}

func (e *OutcomeError) Unwrap() error { return e.Err }

// Run records the event as started, calls act only if that succeeded, and then
// records the outcome under the same CorrelationID, even if ctx has ended or
// act panics.
//
// act may fill in what it learns, such as ExternalID. Unless it sets Status,
// that is ok or error, or unknown after a panic, a timeout or a cancellation,
// since the work may have been done all the same.
//
// Run returns act's error, joined with an [*OutcomeError] if the second record
// fails. If the first one does, it returns that [*RecordError].
func (c *Client) Run(ctx context.Context, event Event, act func(context.Context, *Execution) error) (err error) {
	event.CorrelationID = cmp.Or(event.CorrelationID, uuid.NewV7().String())
	event.Execution.Status = "started"
	if _, err := c.Record(ctx, event); err != nil {
		return err
	}
	// What the model saw and who approved are in the first record, once.
	outcome := Event{
		EventID: uuid.NewV7().String(), Action: event.Action, Source: event.Source, Execution: event.Execution,
		Actor: event.Actor, OnBehalfOf: event.OnBehalfOf, Agent: event.Agent, Subject: event.Subject, About: event.About,
		CorrelationID: event.CorrelationID, RequestID: event.RequestID, SessionID: event.SessionID, TraceID: event.TraceID,
	}
	status, start := "unknown", time.Now()
	defer func() {
		elapsed, ran := time.Since(start), &outcome.Execution
		if !event.OccurredAt.IsZero() {
			outcome.OccurredAt = event.OccurredAt.Add(elapsed) // By the caller's clock, so that it sorts after the start.
		}
		if ran.Status == "started" || ran.Status == "" {
			ran.Status = status
		}
		if err != nil && ran.Error == "" {
			text := err.Error()
			ran.Error = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "\uFFFD")
		}
		ran.DurationMS = cmp.Or(ran.DurationMS, new(float64(elapsed.Microseconds())/1000))
		if _, failure := c.Record(context.WithoutCancel(ctx), outcome); failure != nil {
			err = errors.Join(err, &OutcomeError{Outcome: outcome, Err: failure})
		}
	}()
	err = act(ctx, &outcome.Execution)
	status = statusOf(err)
	return err
}

func statusOf(err error) string {
	timeout, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, context.Canceled) || ok && timeout.Timeout():
		return "unknown"
	default:
		return "error"
	}
}
