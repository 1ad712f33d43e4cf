package cli

import (
	"context"
	"errors"

	"github.com/trilha-audit/trilha"
)

// A courier delivers batches, one at a time.
type courier struct {
	client  *client
	onRetry func(error) // is told of a batch's first failure
	reached bool        // A server that never answered is a wrong address, not an outage.
	// unsure says that the last batch failed but may have been recorded.
	unsure bool
}

func (c *courier) deliver(ctx context.Context, events [][]byte) (trilha.Receipts, error) {
	opts := c.client.opts
	opts.TryTimeout = answerTimeout
	opts.BeforeRetry = func(try int, err error) bool {
		failed, ok := errors.AsType[*trilha.ConnectionError](err)
		if c.reached = c.reached || !ok || failed.Connected; c.reached && try == 1 {
			c.onRetry(c.client.explain(ctx, err))
		}
		return c.reached
	}
	api, err := trilha.NewClient(opts)
	if err != nil {
		return trilha.Receipts{}, err
	}
	defer api.Close()
	answer, err := api.RecordJSON(ctx, events...)
	failed, ok := errors.AsType[*trilha.RecordError](err)
	c.reached, c.unsure = c.reached || err == nil, ok && failed.MaybeRecorded
	return answer, c.client.explain(ctx, err)
}
