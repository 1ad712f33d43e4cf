package trilha

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/keychain"
)

// TrailKeys answers GET /v1/keys.
type TrailKeys struct {
	PublicKey  string   `json:"public_key" doc:"The origin's first key, which leads to the others."`
	SigningKey string   `json:"signing_key" doc:"The public half of the key that signs now."`
	Handovers  []string `json:"handovers" doc:"The signed note of each change of key, in order."`
}

// checkReceipts follows a rotation when it meets a checkpoint that the known keys did not sign.
// known are the handovers from before the request, so its checkpoint must come after them all.
func (c *Client) checkReceipts(ctx context.Context, known *keychain.Chain, answer Receipts) error {
	if c.vouchesFor(*known, len(*known), answer) {
		return nil
	}
	keys, err := c.callOnce[TrailKeys](ctx, Request{Path: "/v1/keys"})
	if errors.Is(err, ErrUnavailable) {
		// The cause is left out, since it would say that the events were not recorded.
		return fmt.Errorf("%s did not give the trail's keys: %w", c.opts.URL, ErrUnavailable)
	}
	// What is known is only extended, so that a retired key is never believed again.
	chain := *known
	for _, handover := range keys.Handovers[min(len(chain), len(keys.Handovers)):] {
		if chain, err = chain.Extend([]byte(handover)); err != nil {
			break
		}
	}
	if err != nil || chain.CheckFrom(c.key) != nil || !c.vouchesFor(chain, len(*known), answer) {
		return fmt.Errorf("%s: %w", c.opts.URL, ErrBadCheckpoint)
	}
	c.handovers.CompareAndSwap(known, &chain)
	return nil
}

// vouchesFor reports whether the key of its size signed the checkpoint, for its
// own trail, at a size that takes in every receipt.
func (c *Client) vouchesFor(chain keychain.Chain, retired int, answer Receipts) bool {
	origin, rest, _ := strings.Cut(answer.Checkpoint, "\n")
	sizeText, _, _ := strings.Cut(rest, "\n")
	size, err := strconv.ParseInt(sizeText, 10, 64)
	if err != nil || origin != c.key.Name() || len(chain.Before(size)) < retired || slices.ContainsFunc(answer.Receipts, func(r Receipt) bool { return r.Index >= size }) {
		return false
	}
	_, err = note.Open([]byte(answer.Checkpoint), note.VerifierList(chain.KeyAt(size, c.key)))
	return err == nil
}
