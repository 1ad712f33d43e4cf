package trail

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/refusal"
)

const (
	queueLength = 1024
	// maxGroupBytes ends a group, so that small requests do not wait for too much.
	maxGroupBytes = 16 << 20
)

func (t *Trail) start() {
	t.queue = make(chan *request, queueLength)
	ended := make(chan struct{})
	t.workers.Go(func() {
		defer close(ended)
		t.sequence()
	})
	t.workers.Go(func() { t.keepFlushing(ended) })
	if t.shared != nil {
		t.workers.Go(func() { t.keepLooking(ended) })
		t.workers.Go(func() { t.keepVaultInLine(ended) })
	}
}

// sequence makes each commit of whatever is waiting.
func (t *Trail) sequence() {
	callers := 0
	for first := range t.queue {
		group := t.gather(first, callers)
		err := t.commit(context.Background(), func() []*request { return group })
		callers = max(len(group)+len(t.queue), callers*7/8)
		for _, r := range group {
			// A refusal may rest on an event of this group, which is now in doubt.
			if err != nil {
				r.answer, r.err = trilha.Receipts{}, err
			}
			close(r.done)
		}
	}
}

var errClosed = refusal.New(refusal.Unavailable, "the trail is not taking records; try again once the server has started")

// submit waits for the answer even if the caller has left: r may be committed.
func (t *Trail) submit(r *request) (trilha.Receipts, error) {
	r.done = make(chan struct{})
	err := t.whileOpen(func() error {
		select {
		case t.queue <- r:
			return nil
		default:
			return refusal.New(refusal.Busy, "too many requests are waiting, and nothing of this one was recorded; try again shortly")
		}
	})
	if err != nil {
		return trilha.Receipts{}, err
	}
	<-r.done
	return r.answer, r.err
}

// submitAlone calls draft while all other appends wait, so that nothing can come between it and its commit.
func (t *Trail) submitAlone(ctx context.Context, draft func() (*request, error)) (trilha.Receipts, error) {
	var r *request
	var draftErr error
	err := t.whileOpen(func() error {
		return t.commit(context.WithoutCancel(ctx), func() []*request {
			if r != nil || draftErr != nil {
				draftErr = cmp.Or(draftErr, error(ErrUnreachable)) // Its turn was lost, and others have appended since.
			} else if r, draftErr = draft(); draftErr == nil {
				return []*request{r}
			}
			return nil
		})
	})
	if err := cmp.Or(err, draftErr); err != nil {
		return trilha.Receipts{}, err
	}
	return r.answer, r.err
}

func (t *Trail) whileOpen(do func() error) error {
	t.admitting.RLock()
	defer t.admitting.RUnlock()
	if t.closed || t.queue == nil {
		return errClosed
	}
	return do()
}

// Below minCrowd requests, a commit never waits.
const minCrowd = 8

// gather takes whatever is waiting. Under load it waits a moment for half of the
// recent callers: a commit costs as much as several events, and the other half
// keep the processors busy meanwhile. A database's commit costs more.
func (t *Trail) gather(first *request, callers int) []*request {
	wanted, maxWait := callers/2, 2*time.Millisecond
	if t.shared != nil && wanted >= minCrowd {
		wanted, maxWait = callers*3/4, 5*time.Millisecond
	}
	runtime.Gosched() // Requests that only lack a processor get to join.
	var timeout <-chan time.Time
	group := []*request{first}
	for size := first.bytes; size < maxGroupBytes && !group[len(group)-1].endsCommit; {
		if len(t.queue) == 0 && (wanted < minCrowd || len(group) >= wanted) {
			break
		}
		if timeout == nil && len(t.queue) == 0 {
			timeout = time.After(maxWait)
		}
		select {
		case r, isOpen := <-t.queue:
			if !isOpen {
				return group
			}
			group, size = append(group, r), size+r.bytes
		case <-timeout:
			wanted, timeout = 0, nil
		}
	}
	return group
}
