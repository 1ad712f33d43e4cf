package retention

import (
	"context"
	"errors"
)

// Tick does what Run does at each tick, and returns when it is done.
func (k *Keeper) Tick(ctx context.Context) error {
	return errors.Join(k.noteClock(ctx), k.resumeErasures(ctx), k.expireIfDue(ctx))
}

// BlockSize is how many records expiry decides on at a time.
const BlockSize = blockSize

// ExpireFirstBlock is a pass that is interrupted after one block.
func (k *Keeper) ExpireFirstBlock(ctx context.Context) error {
	p := &expiryPass{Keeper: k, Expiry: Expiry{At: k.trail.Now(), Records: map[string]int{}, Personal: map[string]int{}}}
	_, err := p.expireBlock(ctx, 0, blockSize)
	return err
}
