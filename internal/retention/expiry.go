package retention

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// An Expiry is what one pass took away, or would.
type Expiry struct {
	DryRun     bool           `json:"dry_run"`
	At         time.Time      `json:"at" doc:"The time that lives were compared with."`
	Suspended  bool           `json:"suspended" doc:"The clock has jumped ahead, so nothing expires until somebody vouches for it."`
	Records    map[string]int `json:"records" doc:"How many records go, by action."`
	Personal   map[string]int `json:"personal" doc:"How many more lose only their personal data, by action."`
	Pseudonyms int            `json:"pseudonyms" doc:"How many identifiers are left with no record, and go too."`
	Held       int            `json:"held" doc:"How many records a hold keeps although they are due."`
}

// blockSize is how many records are decided on at a time.
const blockSize = 1024

// A schedule saves a pass from reading blocks in which nothing can be due.
type schedule struct {
	version  int
	lastPass time.Duration // of uptime
	// due has, for each whole block that has been read, when it next needs to be.
	due map[int64]time.Time
}

func (k *Keeper) expireIfDue(ctx context.Context) error {
	var isDue bool
	err := k.withState(ctx, func(s *state) error {
		// Each pass that finds something adds a record, and compacts the index.
		interval := min(s.rules.shortestLife()/100, time.Hour)
		// New rules wait as long, which leaves time for a dry run.
		isDue = len(s.rules.Retention) > 0 && k.trail.Now().Sub(s.rulesAt).Abs() >= interval && k.isPassDue(s.version, interval)
		return nil
	})
	if err == nil && isDue {
		err = k.trail.UnlessBusy(ctx, expiringLock, func(held context.Context) error {
			_, err := k.expire(held, false, true)
			return err
		})
	}
	// An earlier purge may have failed, and a suspended pass does none.
	return errors.Join(err, k.trail.Purge(ctx))
}

func (k *Keeper) isPassDue(version int, interval time.Duration) bool {
	if !k.expiring.TryLock() {
		return false
	}
	defer k.expiring.Unlock()
	return k.schedule.version != version || k.opts.Uptime()-k.schedule.lastPass >= interval
}

// Expire takes away all that is due and not held, block by block, so that appends go on.
func (k *Keeper) Expire(ctx context.Context, dryRun bool) (Expiry, error) {
	return k.expire(ctx, dryRun, false)
}

// expire leaves out, if bySchedule, the blocks in which nothing new is due, and
// so does not count their held records.
func (k *Keeper) expire(ctx context.Context, dryRun, bySchedule bool) (Expiry, error) {
	k.expiring.Lock()
	defer k.expiring.Unlock()
	p := &expiryPass{Keeper: k, Expiry: Expiry{DryRun: dryRun, Records: map[string]int{}, Personal: map[string]int{}}, released: map[string]bool{}}
	var version int
	err := k.withState(ctx, func(s *state) error {
		p.At, p.Suspended = k.now()
		p.At, version = p.At.UTC(), s.version
		return nil
	})
	if err != nil || p.Suspended {
		return p.Expiry, err
	}
	due := map[int64]time.Time{}
	if bySchedule && version == k.schedule.version {
		due = maps.Clone(k.schedule.due)
	}
	size := k.trail.Head().Size
	for first := int64(0); first < size && err == nil; first += blockSize {
		if at, isKnown := due[first]; isKnown && !p.At.After(at) {
			continue
		}
		var next time.Time
		if next, err = p.expireBlock(ctx, first, min(first+blockSize, size)); err == nil && first+blockSize <= size {
			due[first] = next
		}
	}
	if dryRun {
		return p.Expiry, err
	}
	if k.schedule.due, k.schedule.version = due, version; err == nil {
		k.schedule.lastPass = k.opts.Uptime()
	} else {
		k.schedule.lastPass = -time.Hour // Try again at the next tick.
	}
	if refusal.KindOf(err) == refusal.Busy {
		err = refusal.New(refusal.Busy, "the trail is being verified or exported, which stops expiry; it goes on by itself when that has ended")
	}
	if purgeErr := k.trail.Purge(ctx); purgeErr != nil {
		return p.Expiry, purgeErr
	}
	return p.Expiry, err
}
