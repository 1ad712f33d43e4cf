package trilha

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxSenders is how many requests to record are on their way at once.
	maxSenders = 4
	// maxMergedBytes keeps a merged request quick, and under a proxy's usual limit.
	maxMergedBytes = 512 << 10
)

// A queue merges the calls that wait for a sender into one request. It has no
// timer: a call that finds a free sender leaves at once.
type queue struct {
	post func(context.Context, batch) (Receipts, error)

	mutex   sync.Mutex
	waiting []*parcel
	senders int
}

// A parcel is one try of one call.
type parcel struct {
	batch
	ctx  context.Context
	done chan result
}

type result struct {
	Receipts
	maybeRecorded bool
	err           error
}

// send returns false if ctx ends before there is an answer.
func (q *queue) send(ctx context.Context, b batch) (result, bool) {
	if ctx.Err() != nil {
		return result{}, false
	}
	p := &parcel{batch: b, ctx: ctx, done: make(chan result, 1)}
	q.mutex.Lock()
	if q.waiting = append(q.waiting, p); q.senders < maxSenders {
		q.senders++
		go q.drain()
	}
	q.mutex.Unlock()
	select {
	case r := <-p.done:
		return r, !errors.Is(r.err, context.Canceled) // The request was dropped because ctx had ended.
	case <-ctx.Done():
		return result{maybeRecorded: !q.withdraw(p)}, false
	}
}

// withdraw reports whether p had not left yet.
func (q *queue) withdraw(p *parcel) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	i := slices.Index(q.waiting, p)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

func (q *queue) drain() {
	for group := q.take(); len(group) > 0; group = q.take() {
		ctx, release := whileAnyWaits(group)
		q.deliver(ctx, group, false)
		release()
	}
}

// take returns the next request's parcels. If there are none, its sender is done.
func (q *queue) take() []*parcel {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	n, events, size := 0, 0, 0
	for _, p := range q.waiting {
		if events, size = events+len(p.ids), size+len(p.lines); n > 0 && (events > MaxRequestEvents || size > maxMergedBytes) {
			break
		}
		n++
	}
	if n == 0 {
		q.senders--
	}
	group := slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return group
}

// whileAnyWaits returns a context that one caller cannot end for the others.
func whileAnyWaits(group []*parcel) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var left atomic.Int64
	stops := make([]func() bool, len(group))
	for i, p := range group {
		stops[i] = context.AfterFunc(p.ctx, func() {
			if left.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// deliver halves a refused request until the refusal belongs to one call, which
// then gets the very answer that it would have got alone.
func (q *queue) deliver(ctx context.Context, group []*parcel, maybeRecorded bool) {
	var merged batch
	for _, p := range group {
		merged.extend(p.batch)
	}
	answer, err := q.post(ctx, merged)
	maybeRecorded = maybeRecorded || mayHaveActed(err)
	if len(group) > 1 && mayBeOneCallsFault(err) {
		q.deliver(ctx, group[:len(group)/2], maybeRecorded)
		q.deliver(ctx, group[len(group)/2:], maybeRecorded)
		return
	}
	for _, p := range group {
		r := result{maybeRecorded: maybeRecorded, err: err}
		if n := len(p.ids); err == nil {
			r.Receipts = Receipts{Receipts: answer.Receipts[:n:n], Checkpoint: answer.Checkpoint}
			answer.Receipts = answer.Receipts[n:]
		}
		p.done <- r
	}
}

func mayBeOneCallsFault(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && (problem.Event != nil || problem.Status != http.StatusUnauthorized && !errors.Is(problem, ErrUnavailable))
}
