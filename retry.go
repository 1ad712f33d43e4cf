package trilha

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// retry calls try until it ends in something other than an outage, or time is up.
func (c *Client) retry(ctx context.Context, try func() error) error {
	var last time.Time
	for tries, backoff := 1, firstBackoff; ; tries, backoff = tries+1, min(2*backoff, maxBackoff) {
		err := try()
		if !errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
			return err
		}
		if tries == 1 {
			last = time.Now().Add(c.opts.RetryFor)
		}
		// The random part keeps callers that failed together from returning together.
		wait := backoff/2 + rand.N(backoff/2)
		if problem, ok := errors.AsType[*Problem](err); ok {
			wait += problem.RetryAfter
		}
		if wait > time.Until(last) || c.opts.BeforeRetry != nil && !c.opts.BeforeRetry(tries, err) {
			if tries > 1 {
				err = fmt.Errorf("gave up after %d tries: %w", tries, err)
			}
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting to try again: %w", ctx.Err(), err)
		}
	}
}
