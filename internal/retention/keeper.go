// Package retention decides what a trail keeps: its rules, its holds, and the
// erasures, expiries and removals that they allow. All of its state is folded
// from the trail's own records.
package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// The actions of the records that the state is folded from.
const (
	created          = "trilha.created"
	rulesChanged     = "trilha.rules_changed"
	holdPlaced       = "trilha.hold_placed"
	holdLifted       = "trilha.hold_lifted"
	erasureRequested = "trilha.erasure_requested"
	erasureDeferred  = "trilha.erasure_deferred"
	erasureCompleted = "trilha.erasure_completed"
	removalProposed  = "trilha.removal_proposed"
	clockNoted       = "trilha.clock_noted"
)

// The locks that all servers share, in the order in which they are taken.
const (
	// erasingLock is held through a whole erasure, and expiringLock through a scheduled pass.
	erasingLock  = "erasing"
	expiringLock = "expiring"
	// decidingLock is held from a decision until it is carried out, so that a
	// hold that has been acknowledged is never missed.
	decidingLock = "deciding"
)

// Options are all optional.
type Options struct {
	Zone           *time.Location
	IsConfidential func(action string) bool
	Logger         *slog.Logger
	// Uptime is a clock that nobody can set.
	Uptime func() time.Duration
}

// A Keeper is safe for concurrent use.
type Keeper struct {
	trail *trail.Trail
	opts  Options
	wake  chan struct{}

	// expiring is held through a whole pass, and before mu.
	expiring sync.Mutex
	schedule schedule

	mu    sync.Mutex
	state state
	clock clock
}

// state is what the trail's first size records say.
type state struct {
	size int64
	// version changes with whatever but time can end an obstacle, such as the rules and the holds.
	version   int
	rules     *ruleSet
	rulesAt   time.Time
	holds     []*Hold
	erasures  []*erasure // those not completed
	proposals []*Removal
	marks     []mark
	// lengthenedAt is the index of the last rules or hold.
	lengthenedAt int64
}

// New reads a trail's rules, and makes its appends follow them.
func New(ctx context.Context, t *trail.Trail, opts Options) (*Keeper, error) {
	opts.Zone, opts.Logger = cmp.Or(opts.Zone, time.UTC), cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.IsConfidential == nil {
		opts.IsConfidential = func(string) bool { return false }
	}
	if start := time.Now(); opts.Uptime == nil {
		opts.Uptime = func() time.Duration { return time.Since(start) }
	}
	k := &Keeper{trail: t, opts: opts, wake: make(chan struct{}, 1), state: state{rules: &ruleSet{}, version: 1}}
	err := t.FollowPolicy(ctx, rulesChanged, func(r *trail.Stored) (trail.Policy, error) {
		set, err := rulesOf(r)
		if err != nil {
			return trail.Policy{}, err
		}
		return set.policy(opts.Zone), nil
	})
	if err != nil {
		return nil, err
	}
	return k, k.withState(ctx, func(s *state) error {
		k.clock = startClock(t.Now(), s.marks, opts.Uptime)
		return nil
	})
}

func (k *Keeper) withState(ctx context.Context, use func(*state) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.fold(ctx); err != nil {
		return err
	}
	return use(&k.state)
}

// decide is withState for a caller that acts on the state, with the context that it is given.
func (k *Keeper) decide(ctx context.Context, act func(context.Context, *state) error) error {
	return k.trail.Exclusively(ctx, decidingLock, func(held context.Context) error {
		return k.withState(held, func(s *state) error { return act(held, s) })
	})
}

// change is decide for a caller that changes the state, which takes effect
// before it returns.
func (k *Keeper) change(ctx context.Context, record func(context.Context, *state) error) error {
	defer func() {
		select {
		case k.wake <- struct{}{}:
		default:
		}
	}()
	return k.decide(ctx, func(ctx context.Context, s *state) error {
		return cmp.Or(record(ctx, s), k.fold(context.WithoutCancel(ctx)))
	})
}

func (k *Keeper) fold(ctx context.Context) error {
	s, end := &k.state, k.trail.StateEnd()
	for r, err := range k.trail.State(ctx, s.size, end, created, rulesChanged, holdPlaced, holdLifted,
		erasureRequested, erasureDeferred, erasureCompleted, removalProposed, clockNoted) {
		if err == nil {
			err = k.apply(ctx, r)
		}
		if err != nil {
			return fmt.Errorf("read the rules and holds: %w", err)
		}
		s.size = r.Entry.Index + 1
	}
	s.size = max(s.size, end)
	return nil
}

func (k *Keeper) apply(ctx context.Context, r *trail.Stored) (err error) {
	s, subject := &k.state, r.Tree.TextAt("subject", "id")
	switch r.Action() {
	case created, clockNoted:
		s.marks = append(s.marks, mark{r.Entry.Index, r.Seal.RecordedAt})
		k.clock.hear(k.trail.Now(), r.Seal.RecordedAt)
	case rulesChanged:
		set, err := rulesOf(r)
		if err != nil {
			return err
		}
		s.rules, s.rulesAt, s.version = set, r.Seal.RecordedAt, s.version+1
		s.lengthenedAt = r.Entry.Index
	case holdPlaced:
		hold := &Hold{ID: subject, PlacedAt: r.Seal.RecordedAt, PlacedBy: r.Tree.TextAt("actor", "id")}
		hold.Scope, err = r.Metadata[Scope]()
		if known := k.trail.Pseudonyms(ctx); err == nil && k.trail.IsLost(r.Entry.Index) {
			hold.CoversAll = slices.ContainsFunc(hold.Pseudonyms, func(pseudonym string) bool { return !known.Exists(pseudonym) })
			if known.Err != nil {
				return known.Err
			}
		}
		s.holds, s.version, s.lengthenedAt = append(s.holds, hold), s.version+1, r.Entry.Index
	case holdLifted:
		if hold := s.hold(subject); hold != nil {
			hold.LiftedAt, hold.LiftedBy, s.version = r.Seal.RecordedAt, r.Tree.TextAt("actor", "id"), s.version+1
		}
	case erasureRequested:
		e := &erasure{id: subject, requestedAt: r.Seal.RecordedAt, requestedBy: r.Tree.TextAt("actor", "id")}
		e.erasureFacts, err = r.Metadata[erasureFacts]()
		s.erasures = append(s.erasures, e)
	case erasureDeferred:
		if e := s.erasure(subject); e != nil {
			e.end = r.Entry.Index
		}
	case erasureCompleted:
		s.erasures = slices.DeleteFunc(s.erasures, func(e *erasure) bool { return e.id == subject })
	case removalProposed:
		proposal := &Removal{ID: subject, ProposedAt: r.Seal.RecordedAt, ProposedBy: r.Tree.TextAt("actor", "id")}
		proposal.RemovalFacts, err = r.Metadata[RemovalFacts]()
		s.proposals = append(s.proposals, proposal)
	}
	return err
}

func rulesOf(r *trail.Stored) (*ruleSet, error) {
	rules, err := r.Metadata[Rules]()
	if err != nil {
		return nil, err
	}
	return compile(rules)
}

// tickInterval is how soon work that has become due by the clock is noticed.
const tickInterval = 10 * time.Second

// Run does the work that nobody is waiting for, until ctx ends. Erasures have a
// goroutine of their own, so that a long expiry does not hold them up.
func (k *Keeper) Run(ctx context.Context) {
	expiryWake := make(chan struct{}, 1)
	var expiry sync.WaitGroup
	defer expiry.Wait()
	defer close(expiryWake)
	expiry.Go(func() {
		for range expiryWake {
			k.report(ctx, errors.Join(k.trail.FinishRotation(ctx), k.expireIfDue(ctx)))
		}
	})
	for ticks := time.Tick(tickInterval); ctx.Err() == nil; {
		k.report(ctx, errors.Join(k.noteClock(ctx), k.resumeErasures(ctx)))
		select {
		case expiryWake <- struct{}{}:
		default:
		}
		select {
		case <-ticks:
		case <-k.wake:
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && refusal.KindOf(err) != refusal.Busy {
		k.opts.Logger.Error("an erasure, an expiry or a key rotation failed, and will be tried again", "trail", k.trail.Name(), "error", err)
	}
}
