package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"sync"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/cli/eventfile"
)

var (
	errNoEvents   = errors.New("the input has no events; give one JSON object, an array of them, or one on each line")
	errOtherInput = errors.New("the input does not start with the events that the earlier run recorded, so nothing was sent; " +
		"--resume needs the same input from its start, changed only after those events")
)

// A recorder sends an input's events in order, one batch at a time, so that
// what is recorded is always a prefix of the input. It reads the next batch
// while the server works on the last.
type recorder struct {
	courier courier
	// beforeMore is called when a batch with made-up ids goes out ahead of the
	// rest of the input, from which point a killed run needs its resume point.
	beforeMore func()
	onReceipts func(trilha.Receipts) error

	done   resumePoint        // what is known to be recorded
	last   eventfile.Position // of the last event in done
	digest hash.Hash          // of every event read

	filling, sent batch
	// outcome waits for the answer to sent. It is nil when none is due.
	outcome func() (trilha.Receipts, error)
}

type batch struct {
	events  []eventfile.Position
	lines   [][]byte
	size    int // of the lines, each with its line break
	madeIDs bool
	digest  string // of the input up to its last event
}

func newRecorder(c *client, from resumePoint) *recorder {
	r := &recorder{courier: courier{client: c}, done: from, digest: sha256.New()}
	r.digest.Write(from.run[:])
	if from.digest == "" {
		r.done.digest = r.sum()
	}
	return r
}

func (r *recorder) sum() string { return hex.EncodeToString(r.digest.Sum(nil))[:digestLen] }

func (r *recorder) record(ctx context.Context, input *eventfile.Reader) error {
	err := r.sendAll(ctx, input)
	// A failure of the batch on its way comes earlier in the input.
	if err := cmp.Or(r.settle(), err); err != nil {
		return err
	}
	if r.done.count == 0 {
		return errNoEvents
	}
	return nil
}

func (r *recorder) sendAll(ctx context.Context, input *eventfile.Reader) error {
	if err := r.skipDone(ctx, input); err != nil {
		return err
	}
	for {
		event, err := next(ctx, input)
		if errors.Is(err, io.EOF) {
			return r.send(ctx)
		}
		if err != nil {
			return err
		}
		if err := r.add(ctx, event); err != nil {
			return err
		}
	}
}

func next(ctx context.Context, input *eventfile.Reader) (eventfile.Event, error) {
	if ctx.Err() != nil {
		return eventfile.Event{}, errInterrupted
	}
	return input.Next()
}

func (r *recorder) skipDone(ctx context.Context, input *eventfile.Reader) error {
	for range r.done.count {
		event, err := next(ctx, input)
		if errors.Is(err, io.EOF) {
			return errOtherInput
		}
		if err != nil {
			return err
		}
		r.digest.Write(event.JSON)
		r.last = event.Position
	}
	if r.sum() != r.done.digest {
		return errOtherInput
	}
	return nil
}

func (r *recorder) add(ctx context.Context, event eventfile.Event) error {
	asWritten := event.JSON
	madeID, err := event.EnsureID(r.done.eventID(event.Number))
	if err != nil {
		return err
	}
	b := &r.filling
	if len(b.events) == trilha.MaxRequestEvents || b.size+len(event.JSON) > trilha.MaxRequestBytes {
		if err := r.sendEarly(ctx); err != nil {
			return err
		}
	}
	b.lines, b.size = append(b.lines, event.JSON), b.size+len(event.JSON)+len("\n")
	b.events = append(b.events, event.Position)
	b.madeIDs = b.madeIDs || madeID
	r.digest.Write(asWritten)
	return nil
}

// sendEarly sends the batch although the input has not ended.
func (r *recorder) sendEarly(ctx context.Context) error {
	if r.filling.madeIDs {
		r.beforeMore()
	}
	return r.send(ctx)
}

// send starts the batch on its way, once the one before it is recorded.
func (r *recorder) send(ctx context.Context) error {
	if err := r.settle(); err != nil || len(r.filling.events) == 0 {
		return err
	}
	b := r.filling
	b.digest = r.sum()
	r.filling, r.sent = batch{}, b
	r.outcome = sync.OnceValues(func() (trilha.Receipts, error) { return r.courier.deliver(ctx, b.lines) })
	go r.outcome() //nolint:errcheck // settle gets the same result.
	return nil
}

// settle waits for the batch that is on its way, if one is.
func (r *recorder) settle() error {
	if r.outcome == nil {
		return nil
	}
	answer, err := r.outcome()
	if r.outcome = nil; err != nil {
		return err
	}
	r.last = r.sent.events[len(r.sent.events)-1]
	r.done.count, r.done.digest = r.last.Number, r.sent.digest
	return r.onReceipts(answer)
}
