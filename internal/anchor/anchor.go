// Package anchor keeps evidence of a trail where its operator cannot change it:
// with witnesses, a timestamp authority, or in a locked bucket. It only reads
// the log and records what came back, so no append ever waits for it.
package anchor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
)

// An Anchor is one outside party, for any trail. It is safe for concurrent use.
// Its errors are logged and shown, so they must hold no credential.
type Anchor interface {
	// Publish returns once the party durably keeps head, or a later one of the
	// same history. It may be called again with the same head. It limits its own
	// waiting, and wraps trail.ErrOtherHistory if the party knows better.
	Publish(ctx context.Context, t *trail.Trail, head trail.Head) (Evidence, error)
	// Latest returns what the party knows of t's origin. t may be read-only.
	Latest(ctx context.Context, t *trail.Trail) (Known, error)
}

// Evidence is what a party gives for a checkpoint. The archive gives none.
type Evidence struct {
	// Cosignature has the lines that a witness adds to the signed note.
	Cosignature string `json:"cosignature,omitzero"`
	// Timestamp is an RFC 3161 response whose data is the signed note.
	Timestamp []byte `json:"timestamp,omitzero"`
}

// Known is the latest checkpoint that a party has. It is zero if there is none.
type Known struct {
	Size int64
	// Signed is nil from a party that tells only the size.
	Signed []byte
	// Differs is such a party's word that its records are not the log's.
	Differs bool
}

// A Target is an Anchor as it is configured.
type Target struct {
	Anchor
	// ID ends the action of its records, so it must not change. Name is for people.
	ID, Name string
	// Every is the least time between two publications.
	Every time.Duration
}

const (
	witnessPrefix = "witness."
	timestampID   = "timestamp"
)

func (t Target) isWitness() bool   { return strings.HasPrefix(t.ID, witnessPrefix) }
func (t Target) isAuthority() bool { return t.ID == timestampID }

// askTimeout is how long a start, a stop or a request waits for the parties.
const askTimeout = 5 * time.Second

// An AheadError is a party that knows records which the log does not have. It
// wraps trail.ErrOtherHistory.
type AheadError struct {
	Name string
	Known
	// LogSize is how many records the log has.
	LogSize int64
}

func (e *AheadError) Error() string {
	if e.Size > e.LogSize {
		return fmt.Sprintf("%s knows of %d records, and the log has only %d", e.Name, e.Size, e.LogSize)
	}
	return fmt.Sprintf("the log's first %d records are not those that %s knows", e.Size, e.Name)
}

func (e *AheadError) Unwrap() error { return trail.ErrOtherHistory }

// Check asks all targets at once. ahead is the one that knows the most of those
// that contradict t's log, and unasked says who gave no answer.
func Check(ctx context.Context, t *trail.Trail, targets []Target) (ahead *AheadError, unasked error) {
	return new(Checker).Check(ctx, t, targets)
}

// A Checker waits only once for a party that hangs, however many trails it checks.
type Checker struct{ hanging sync.Map }

// Check is the function of that name.
func (c *Checker) Check(ctx context.Context, t *trail.Trail, targets []Target) (ahead *AheadError, unasked error) {
	for _, err := range askAll(ctx, targets, func(ctx context.Context, target Target) error {
		if err, hangs := c.hanging.Load(target.ID); hangs {
			return err.(error)
		}
		err := check(ctx, t, target)
		if err != nil && ctx.Err() != nil && !errors.Is(err, trail.ErrOtherHistory) {
			c.hanging.Store(target.ID, err)
		}
		return err
	}) {
		if other, ok := errors.AsType[*AheadError](err); !ok {
			unasked = errors.Join(unasked, err)
		} else if ahead == nil || other.Size > ahead.Size {
			ahead = other
		}
	}
	return ahead, unasked
}

func check(ctx context.Context, t *trail.Trail, target Target) error {
	known, err := target.Latest(ctx, t)
	if err == nil {
		// Afterwards, since another server may just have published a later head.
		err = t.Refresh(ctx)
	}
	if err == nil && known.Signed != nil {
		err = t.CheckExtends(ctx, known.Signed)
	}
	switch size := t.Head().Size; {
	case errors.Is(err, trail.ErrOtherHistory), err == nil && (known.Differs || known.Size > size):
		return &AheadError{Name: target.Name, Known: known, LogSize: size}
	case err != nil:
		return fmt.Errorf("%s: %w", target.Name, err)
	}
	return nil
}

// askAll returns the answers in the order of targets.
func askAll[T any](ctx context.Context, targets []Target, ask func(context.Context, Target) T) []T {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]T, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		asking.Go(func() { answers[i] = ask(ctx, target) })
	}
	asking.Wait()
	return answers
}
