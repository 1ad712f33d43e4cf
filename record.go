package trilha

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"net/http"
	"slices"
	"uuid"

	"github.com/trilha-audit/trilha/internal/eventid"
)

// Record returns once the event is durable and searchable. An event without an
// EventID gets one before the first try, so that retries record it only once.
// An error is a [*RecordError].
func (c *Client) Record(ctx context.Context, event Event) (Receipt, error) {
	answer, err := c.RecordAll(ctx, event)
	if err != nil {
		return Receipt{}, err
	}
	return answer.Receipts[0], nil
}

// RecordAll is [Client.Record] for up to [MaxRequestEvents] events and
// [MaxRequestBytes], which are recorded in order, all or none.
func (c *Client) RecordAll(ctx context.Context, events ...Event) (Receipts, error) {
	var b batch
	for i, event := range events {
		if event.EventID == "" {
			event.EventID = uuid.NewV7().String()
		}
		line, err := json.Marshal(&event)
		if err != nil {
			// The encoder's own message may quote the event.
			return Receipts{}, refuseEvent(i, http.StatusBadRequest, "it cannot be written as JSON; "+
				"check that its text is UTF-8, that each raw value is valid JSON with each key once, and that its times and numbers are in range")
		}
		if err := b.add(event.EventID, line); err != nil {
			return Receipts{}, err
		}
	}
	return c.record(ctx, b)
}

// RecordJSON is [Client.RecordAll] for events that are each one JSON object.
// They are sent as written, apart from a missing event_id.
func (c *Client) RecordJSON(ctx context.Context, events ...[]byte) (Receipts, error) {
	var b batch
	for i, event := range events {
		line, id, err := eventid.Ensure(bytes.TrimPrefix(event, []byte("\uFEFF")), uuid.NewV7().String())
		if err != nil {
			return Receipts{}, refuseEvent(i, http.StatusBadRequest, "not valid JSON; send each event as one JSON object")
		}
		if err := b.add(id, line); err != nil {
			return Receipts{}, err
		}
	}
	return c.record(ctx, b)
}

// A batch is events as JSON Lines.
type batch struct {
	ids   []string
	lines []byte
}

// add takes valid JSON, in which a line break can only be blank space.
func (b *batch) add(id string, event []byte) error {
	if event = bytes.TrimSpace(event); len(event) > MaxEventBytes {
		return refuseEvent(len(b.ids), http.StatusRequestEntityTooLarge, "the event is larger than 4 MiB; keep the large part elsewhere and name it in input_ref")
	}
	if bytes.Contains(event, []byte("\n")) {
		event = bytes.ReplaceAll(event, []byte("\n"), []byte(" "))
	}
	b.extend(batch{[]string{id}, event})
	return nil
}

func (b *batch) extend(more batch) {
	if len(b.ids) > 0 {
		b.lines = append(b.lines, '\n')
	}
	b.ids, b.lines = append(b.ids, more.ids...), append(b.lines, more.lines...)
}

func (c *Client) record(ctx context.Context, b batch) (answer Receipts, err error) {
	if len(b.ids) == 0 {
		return Receipts{}, nil
	}
	// A refusal speaks only for its own try, so doubt is never taken back.
	maybeRecorded := false
	err = c.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, c.opts.TryTimeout)
		defer cancel()
		result, ok := c.queue.send(ctx, b)
		if !ok {
			result.err = c.broken(ctx, result.maybeRecorded, nil)
		}
		answer, maybeRecorded = result.Receipts, maybeRecorded || result.maybeRecorded
		return result.err
	})
	if err != nil {
		return Receipts{}, &RecordError{EventIDs: b.ids, MaybeRecorded: maybeRecorded, Err: err}
	}
	return answer, nil
}

// postEvents makes one request, and believes only receipts for its very events.
func (c *Client) postEvents(ctx context.Context, b batch) (Receipts, error) {
	handovers := c.handovers.Load()
	answer, err := c.callOnce[Receipts](ctx, Request{Method: http.MethodPost, Path: "/v1/events", Body: b.lines})
	position, isRefused := RefusedEvent(err)
	switch {
	case isRefused && (position < 0 || position >= len(b.ids)):
		return Receipts{}, c.errNotTrilha()
	case err != nil:
		return Receipts{}, err
	case !slices.EqualFunc(answer.Receipts, b.ids, func(r Receipt, id string) bool { return r.EventID == id }):
		return Receipts{}, c.errNotTrilha()
	case c.key != nil:
		return answer, c.checkReceipts(ctx, handovers, answer)
	}
	return answer, nil
}
