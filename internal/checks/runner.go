package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// Options are what a Runner works with. Zone and Logger are optional.
type Options struct {
	Trail    *trail.Trail
	Book     *findings.Book
	Settings Settings
	// Rules say what the acts of each action need.
	Rules act.Rules
	// Reconcile runs a reconciliation as the server, and records it with its findings.
	Reconcile func(context.Context, reconcile.Request, io.Reader) (*reconcile.Result, error)
	Zone      *time.Location
	Logger    *slog.Logger
}

// A Runner runs one trail's checks. It is safe for concurrent use.
type Runner struct {
	Options
	// startedAt and startedWith are the time and the log's size when this server opened the trail.
	startedAt   time.Time
	startedWith int64
	jobs        []*job
	alerts      *job // nil without a webhook
}

// A job is a check, or the sending of alerts.
type job struct {
	name  string
	every time.Duration
	// plan returns what there is to do now, or nil. It records nothing. It is
	// asked before the lock is taken, when it should be quick, and again after.
	plan func(ctx context.Context, isLocked bool) (work, error)
	// next is nil for a job that runs at every tick. Otherwise its runs are all
	// recorded, and next says when the one after a run is due.
	next func(last time.Time) time.Time
	// isOnePiece is for a job that would find more to do after each piece, on a busy trail.
	isOnePiece bool

	// running is held through a step.
	running sync.Mutex

	// The rest is what this server has seen.
	mu       sync.Mutex
	ranAt    time.Time
	failures int
	retryAt  time.Time
}

type work func(context.Context) error

// New records nothing.
func New(opts Options) *Runner {
	opts.Settings, opts.Zone = opts.Settings.withDefaults(), cmp.Or(opts.Zone, time.UTC)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)).With("trail", opts.Trail.Name())
	r := &Runner{Options: opts, startedAt: opts.Trail.Now(), startedWith: opts.Trail.Head().Size}
	s := &r.Settings
	if !s.Integrity.IsOff {
		r.jobs = append(r.jobs, r.newRecordsJob(), r.wholeTrailJob())
	}
	if !s.Incomplete.IsOff || !s.RecordedLate.IsOff || !s.FutureDated.IsOff || !s.SilentSource.IsOff {
		r.jobs = append(r.jobs, r.eventsJob())
	}
	if !s.NeverEnded.IsOff {
		r.jobs = append(r.jobs, r.endingsJob())
	}
	if !s.StoppedRelay.IsOff {
		r.jobs = append(r.jobs, r.relaysJob())
	}
	for _, reconciliation := range s.Reconciliations {
		r.jobs = append(r.jobs, r.reconcileJob(reconciliation))
	}
	r.jobs = append(r.jobs, r.lateEventsJob())
	if s.Webhook.URL != "" {
		r.alerts = r.alertsJob()
	}
	return r
}

// Run works until ctx ends. It starts after one interval, so that a server that
// is only tried out records nothing unasked.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, j := range r.allJobs() {
		running.Go(func() {
			for ticks := time.Tick(j.every); ; {
				select {
				case <-ctx.Done():
					return
				case <-ticks:
				}
				if j.mayTry() {
					r.catchUp(ctx, j)
				}
			}
		})
	}
}

// While a trail takes more than busyRate records a second, each job has one
// part in busyShare of the processors, and falls behind rather than slow appends.
const (
	busyRate  = 1000
	busyShare = 40
)

func (r *Runner) catchUp(ctx context.Context, j *job) {
	for hasMore := true; hasMore; {
		start, size := time.Now(), r.Trail.Head().Size
		hasMore = r.step(ctx, j, r.Trail.UnlessBusy)
		if took := time.Since(start); float64(r.Trail.Head().Size-size) > busyRate*took.Seconds() && hasMore {
			select {
			case <-ctx.Done():
			case <-time.After(min(took*busyShare/time.Duration(runtime.NumCPU())-took, j.every)):
			}
		}
	}
}

// RunDue does at once what the checks would do at their next tick.
func (r *Runner) RunDue(ctx context.Context) {
	for _, j := range r.jobs {
		for r.step(ctx, j, r.Trail.Exclusively) {
		}
	}
}

func (r *Runner) allJobs() []*job {
	if r.alerts == nil {
		return r.jobs
	}
	return append(slices.Clone(r.jobs), r.alerts)
}

type locker func(ctx context.Context, name string, work func(context.Context) error) error

// step does one piece of j's work, and reports whether there may be another.
func (r *Runner) step(ctx context.Context, j *job, lock locker) (hasMore bool) {
	j.running.Lock()
	defer j.running.Unlock()
	worked, err := r.try(ctx, j, lock)
	switch {
	case ctx.Err() != nil || errors.Is(err, errOtherServer):
	case worked && err == nil && !j.isOnePiece:
		return true
	default:
		r.conclude(ctx, j, err)
	}
	return false
}

// conclude makes a finding of a job's failure, and settles it once the job has caught up.
func (r *Runner) conclude(ctx context.Context, j *job, err error) {
	j.note(r.Trail.Now(), err)
	if err != nil {
		r.Logger.Error("a scheduled job failed, and will be tried again", "job", j.name, "error", err)
	}
	if j == r.alerts || isPassing(err) {
		return
	}
	key := findings.Key{Kind: findings.CheckNotRun, Name: j.name}
	change := findings.Change{Settle: []findings.Key{key}}
	if err != nil {
		change = raising(findings.Problem{Key: key, Ref: j.name, Detail: "The check failed: " + causeOf(err) + "."})
	}
	if err := r.applyNews(ctx, change); err != nil && ctx.Err() == nil {
		r.Logger.Error("the state of a check could not be recorded", "job", j.name, "error", err)
	}
}

var errOtherServer = errors.New("another server is at it")

func (r *Runner) try(ctx context.Context, j *job, lock locker) (worked bool, err error) {
	if err := r.Trail.Refresh(ctx); err != nil {
		return false, err
	}
	if todo, err := j.plan(ctx, false); todo == nil || err != nil {
		return false, err
	}
	hadLock := false
	err = lock(ctx, "check/"+j.name, func(ctx context.Context) error {
		todo, err := j.plan(ctx, true)
		if hadLock, worked = true, todo != nil; !worked || err != nil {
			return err
		}
		return todo(ctx)
	})
	if err == nil && !hadLock {
		err = errOtherServer
	}
	return worked, err
}

// isPassing is for the troubles of the server itself, which are no news of a check.
func isPassing(err error) bool {
	kind := refusal.KindOf(err)
	return kind == refusal.Busy || errors.Is(err, trail.ErrLockLost) || errors.Is(err, trail.ErrUnreachable)
}

// causeOf gives the text only of a refusal, which repeats nothing personal.
func causeOf(err error) string {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return FlagsAsKeys(refused.Detail)
	}
	return "the server's log says why"
}

func raising(problems ...findings.Problem) findings.Change {
	return findings.Change{Raise: slices.Values(problems)}
}

// ifNews returns the work of applying c, unless that would change nothing.
func (r *Runner) ifNews(ctx context.Context, c findings.Change) (work, error) {
	if isNews, err := r.Book.IsNews(ctx, c); !isNews || err != nil {
		return nil, err
	}
	return r.applying(c), nil
}

func (r *Runner) applying(c findings.Change) work {
	return func(ctx context.Context) error {
		if _, err := r.Book.Apply(ctx, c); err != nil {
			return fmt.Errorf("record what a check found: %w", err)
		}
		return nil
	}
}

func (r *Runner) applyNews(ctx context.Context, c findings.Change) error {
	todo, err := r.ifNews(ctx, c)
	if todo == nil {
		return err
	}
	return todo(ctx)
}

// maxDoublings makes a job that keeps failing wait 32 of its intervals.
const maxDoublings = 5

func (j *job) note(now time.Time, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil {
		j.ranAt, j.failures, j.retryAt = now, 0, time.Time{}
		return
	}
	j.retryAt = time.Now().Add(j.every<<min(j.failures, maxDoublings) - j.every/2)
	j.failures++
}

func (j *job) mayTry() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return time.Now().After(j.retryAt)
}
