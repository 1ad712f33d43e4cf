package anchor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/trail"
)

// Settings say where a trail is anchored. The zero value is nowhere.
type Settings struct {
	Targets []Target
	// LateAfter is how long past its turn a target may take before that is a finding.
	LateAfter time.Duration
}

const (
	defaultLateAfter = 15 * time.Minute
	maxTick          = 15 * time.Second
	lockPrefix       = "anchor/"
)

// A Runner keeps one trail's targets caught up. How far each has got is in the
// trail, so any server can go on from there. It is safe for concurrent use.
type Runner struct {
	Settings
	trail *trail.Trail
	book  *findings.Book
	log   *slog.Logger
	// failures has, by ID, why this server's last try failed.
	failures sync.Map
}

// New records nothing. A trail that is only examined has no book.
func New(t *trail.Trail, book *findings.Book, s Settings, log *slog.Logger) *Runner {
	s.LateAfter = cmp.Or(s.LateAfter, defaultLateAfter)
	return &Runner{Settings: s, trail: t, book: book, log: cmp.Or(log, slog.New(slog.DiscardHandler)).With("trail", t.Name())}
}

// Run works until ctx ends. No target waits for another, and the watch for lag waits for none.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, target := range r.Targets {
		tick := min(target.Every/4, maxTick)
		running.Go(func() {
			r.keepUp(ctx, target)
			repeat(ctx, tick, func() { r.keepUp(ctx, target) })
		})
		running.Go(func() { repeat(ctx, tick, func() { r.watch(ctx, target) }) })
	}
}

func repeat(ctx context.Context, interval time.Duration, work func()) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			work()
		}
	}
}

func (r *Runner) keepUp(ctx context.Context, target Target) {
	isDue, err := r.isDue(ctx, target)
	if isDue {
		err = r.trail.UnlessBusy(ctx, lockPrefix+target.ID, func(ctx context.Context) error {
			if isDue, err := r.isDue(ctx, target); !isDue {
				return err
			}
			return r.publish(ctx, target)
		})
	}
	r.note(ctx, target, err)
}

func (r *Runner) isDue(ctx context.Context, target Target) (bool, error) {
	s, err := r.standingOf(ctx, target)
	hasWork := s.Size == 0 || !s.WaitingSince.IsZero()
	// A clock that was ahead must not put the next one off.
	return err == nil && hasWork && r.trail.Now().Sub(s.At).Abs() >= target.Every, err
}

func (r *Runner) publish(ctx context.Context, target Target) error {
	head := r.trail.Head()
	evidence, err := target.Publish(ctx, r.trail, head)
	if err == nil {
		_, err = r.trail.Record(ctx, receipt{Name: target.Name, Size: head.Size, Checkpoint: string(head.Signed), Evidence: evidence}.act(target))
	}
	return err
}

// note logs a failure once, and makes a finding of a party that knows another history.
func (r *Runner) note(ctx context.Context, target Target, err error) {
	if err == nil || errors.Is(err, errOvertaken) || ctx.Err() != nil {
		r.failures.Delete(target.ID)
		return
	}
	if errors.Is(err, trail.ErrOtherHistory) {
		detail := fmt.Sprintf("The log is not the one that %s knows: it was rewritten, or an older copy was put back.", target.Name)
		r.apply(ctx, raising(findings.Problem{Key: findings.Key{Kind: findings.Integrity, Name: target.ID}, Ref: target.Name, Detail: detail}))
	}
	if _, wasFailing := r.failures.Swap(target.ID, err.Error()); !wasFailing {
		r.log.Error("an anchor failed, and will be tried again", "anchor", target.Name, "error", err)
	}
}

// watch raises and settles the finding that a target is late.
func (r *Runner) watch(ctx context.Context, target Target) {
	s, err := r.standingOf(ctx, target)
	if err != nil {
		return // keepUp meets it too, and logs it.
	}
	key := findings.Key{Kind: findings.AnchorLate, Name: target.ID}
	change := findings.Change{Settle: []findings.Key{key}}
	if s.IsLate {
		detail := fmt.Sprintf("The records from %d on are not yet attested by %s; trilha anchors says why.", s.Size, target.Name)
		change = raising(findings.Problem{Key: key, Ref: target.Name, Detail: detail})
	}
	r.apply(ctx, change)
}

func raising(problems ...findings.Problem) findings.Change {
	return findings.Change{Raise: slices.Values(problems)}
}

func (r *Runner) apply(ctx context.Context, change findings.Change) {
	isNews, err := r.book.IsNews(ctx, change)
	if isNews {
		_, err = r.book.Apply(ctx, change)
	}
	if err != nil && ctx.Err() == nil {
		r.log.Error("the state of an anchor could not be recorded", "error", err)
	}
}

// PublishNow does not wait for the targets' turns, and only briefly for their answers.
func (r *Runner) PublishNow(ctx context.Context) (Reach, error) {
	askAll(ctx, r.Targets, func(asking context.Context, target Target) error {
		err := r.onceFree(asking, target, func(ctx context.Context) error { return r.publish(ctx, target) })
		r.note(ctx, target, err)
		return err
	})
	return r.Reach(ctx)
}

// Finish hands the last head of a server that is stopping to the parties that
// remember it. It records nothing, which would make another.
func (r *Runner) Finish(ctx context.Context) {
	askAll(ctx, slices.DeleteFunc(slices.Clone(r.Targets), Target.isAuthority), func(ctx context.Context, target Target) error {
		err := r.onceFree(ctx, target, func(ctx context.Context) error {
			_, err := target.Publish(ctx, r.trail, r.trail.Head())
			return err
		})
		if err != nil {
			r.log.Warn("an anchor did not get the last checkpoint before the stop", "anchor", target.Name, "error", err)
		}
		return err
	})
}

// onceFree waits for target's lock only until ctx ends, since its holder may hang.
func (r *Runner) onceFree(ctx context.Context, target Target, work func(context.Context) error) error {
	for {
		hasRun := false
		err := r.trail.UnlessBusy(ctx, lockPrefix+target.ID, func(ctx context.Context) error {
			hasRun = true
			return work(ctx)
		})
		if hasRun || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.New("it is still busy with an earlier checkpoint")
		case <-time.After(50 * time.Millisecond):
		}
	}
}
