package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha"
)

// A batch is tried at most this many times, over about 30 seconds unless the
// server asks for longer waits.
const (
	maxAttempts  = 8
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
)

var retryStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// A courier delivers batches. Every event in them has an id, so sending one
// again never records it twice.
type courier struct {
	client  *client
	onRetry func(error) // is told of a batch's first failure
	reached bool        // A server that never answered is a wrong address, not an outage.
	// unsure says that the last batch failed but may have been recorded.
	unsure bool
}

func (c *courier) deliver(ctx context.Context, lines []byte, events int) (trilha.Receipts, error) {
	for attempt := 1; ; attempt++ {
		var connected atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
		answer, err := call[trilha.Receipts](traced, c.client, request{method: http.MethodPost, path: "/v1/events", body: lines})
		c.reached = c.reached || connected.Load()
		if err == nil {
			if c.unsure = len(answer.Receipts) != events; c.unsure {
				return answer, fmt.Errorf("%s gave %s for %s; check TRILHA_URL", c.client.base, count(len(answer.Receipts), "receipt"), count(events, "event"))
			}
			return answer, nil
		}

		// A refusal speaks only for its own attempt, so doubt is never taken back.
		wait, retry := firstBackoff<<(attempt-1), c.reached
		if refused, ok := errors.AsType[*refusal](err); ok {
			wait, retry = max(wait, refused.retryAfter), slices.Contains(retryStatuses, refused.Status)
			c.unsure = c.unsure || refused.Status >= http.StatusInternalServerError
		} else {
			c.unsure = c.unsure || connected.Load()
		}
		if !retry || ctx.Err() != nil {
			return answer, err
		}
		if attempt == maxAttempts {
			return answer, fmt.Errorf("gave up after %d tries: %w", maxAttempts, err)
		}
		if attempt == 1 {
			c.onRetry(err)
		}
		select {
		case <-time.After(min(wait, maxBackoff)):
		case <-ctx.Done():
			return answer, errInterrupted
		}
	}
}
