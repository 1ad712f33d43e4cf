package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/cli/eventfile"
)

var (
	errNoEvents   = errors.New("the input has no events; give one JSON object, an array of them, or one on each line")
	errOtherInput = errors.New("the input does not start with the events that the earlier run recorded, so nothing was sent; " +
		"--resume needs the same input from its start, changed only after those events")
)

// A recorder sends an input's events in order, one batch at a time, so that
// what is recorded is always a prefix of the input.
type recorder struct {
	courier courier
	// beforeMore is called when a batch with made-up ids goes out ahead of the
	// rest of the input, from which point a killed run needs its resume point.
	beforeMore func()
	onReceipts func(trilha.Receipts) error

	done   resumePoint        // what is known to be recorded
	last   eventfile.Position // of the last event in done
	digest hash.Hash          // of done and the batch

	batch   []eventfile.Position
	lines   []byte
	madeIDs bool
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
	if err := r.skipDone(ctx, input); err != nil {
		return err
	}
	for {
		event, err := next(ctx, input)
		switch {
		case errors.Is(err, io.EOF) && r.done.count == 0 && len(r.batch) == 0:
			return errNoEvents
		case errors.Is(err, io.EOF):
			return r.flush(ctx)
		case err != nil:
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
	if len(r.batch) == trilha.MaxRequestEvents || len(r.lines)+len("\n")+len(event.JSON) > trilha.MaxRequestBytes {
		if err := r.flushEarly(ctx); err != nil {
			return err
		}
	}
	if len(r.batch) > 0 {
		r.lines = append(r.lines, '\n')
	}
	r.lines = append(r.lines, event.JSON...)
	r.batch = append(r.batch, event.Position)
	r.madeIDs = r.madeIDs || madeID
	r.digest.Write(asWritten)
	return nil
}

// flushEarly sends the batch although the input has not ended.
func (r *recorder) flushEarly(ctx context.Context) error {
	if r.madeIDs {
		r.beforeMore()
	}
	return r.flush(ctx)
}

func (r *recorder) flush(ctx context.Context) error {
	if len(r.batch) == 0 {
		return nil
	}
	answer, err := r.courier.deliver(ctx, r.lines, len(r.batch))
	if err != nil {
		return err
	}
	r.last = r.batch[len(r.batch)-1]
	r.done.count, r.done.digest = r.last.Number, r.sum()
	// The transport may still hold lines after a retry, so they are not reused.
	r.batch, r.lines = r.batch[:0], nil
	return r.onReceipts(answer)
}
