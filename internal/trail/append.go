package trail

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
)

// A Sender is who appends events.
type Sender interface {
	// Name goes in each record's recorded_by.
	Name() string
	// MayAppend returns a refusal for an event that the sender may not record.
	MayAppend(event *jsontree.Node) error
}

// maxDraftBytes bounds what masking may make of one request.
const maxDraftBytes = 256 << 20

// A request is drafts on their way through the sequencer.
type request struct {
	drafts []draft
	lease  *vault.Lease // nil if it creates no pseudonym
	bytes  int
	// endsCommit keeps later requests out of this one's commit.
	endsCommit bool

	done   chan struct{}
	answer trilha.Receipts
	err    error
}

var errLeaseExpired = errors.New("the request's pseudonyms are out of date")

// Append records all of events or none. When it returns no error they are
// fsynced and searchable. After an Unavailable refusal they may be there or
// not, and a resend settles it; after any other they are not.
func (t *Trail) Append(ctx context.Context, sender Sender, events [][]byte) (trilha.Receipts, error) {
	if err := t.opts.Storage.CheckRoom(); err != nil {
		return trilha.Receipts{}, err
	}
	return t.withLease(func(lease *vault.Lease) (trilha.Receipts, error) { return t.appendOnce(ctx, sender, lease, events) })
}

func (t *Trail) withLease(try func(*vault.Lease) (trilha.Receipts, error)) (trilha.Receipts, error) {
	t.appending.RLock()
	defer t.appending.RUnlock()
	for {
		lease := t.vault.Lease()
		receipts, err := try(lease)
		if lease.Release(); !errors.Is(err, errLeaseExpired) {
			return receipts, err
		}
	}
}

func (t *Trail) appendOnce(ctx context.Context, sender Sender, lease *vault.Lease, events [][]byte) (trilha.Receipts, error) {
	r := &request{drafts: make([]draft, len(events)), lease: lease}
	var size atomic.Int64
	err := inParallel(len(events), func(i int) (err error) {
		if r.drafts[i], err = t.draftEvent(ctx, sender, r.lease, events[i]); err != nil {
			return refusal.InEvent(err, i)
		}
		if size.Add(int64(len(r.drafts[i].record)+len(r.drafts[i].sealed))) > maxDraftBytes {
			return refusal.New(refusal.TooLarge, "the request's records would take more than %d MiB once masked; send fewer events at a time", maxDraftBytes>>20)
		}
		return nil
	})
	if err := cmp.Or(err, r.lease.Err()); err != nil {
		return trilha.Receipts{}, err
	}
	r.bytes = int(size.Load())
	return t.submit(r)
}

// minShare is how many events make another goroutine worth its start.
const minShare = 32

// inParallel calls work for 0 to n-1, and returns the error of the lowest that fails.
func inParallel(n int, work func(i int) error) error {
	shares := 1
	if n >= 2*minShare {
		shares = min(n/minShare, runtime.GOMAXPROCS(0))
	}
	errs := make([]error, shares)
	do := func(share int) {
		for i := share * n / shares; i < (share+1)*n/shares && errs[share] == nil; i++ {
			errs[share] = work(i)
		}
	}
	var others sync.WaitGroup
	for share := 1; share < shares; share++ {
		others.Go(func() { do(share) })
	}
	do(0)
	others.Wait()
	return cmp.Or(errs...)
}

// submit waits for the answer even if the caller has left: r may be committed.
func (t *Trail) submit(r *request) (trilha.Receipts, error) {
	r.done = make(chan struct{})
	if err := t.enqueue(r); err != nil {
		return trilha.Receipts{}, err
	}
	<-r.done
	return r.answer, r.err
}

func (t *Trail) enqueue(r *request) error {
	t.admitting.RLock()
	defer t.admitting.RUnlock()
	if t.closed || t.queue == nil {
		return refusal.New(refusal.Unavailable, "the trail is not taking records; try again once the server has started")
	}
	select {
	case t.queue <- r:
		return nil
	default:
		return refusal.New(refusal.Busy, "too many requests are waiting, and nothing of this one was recorded; try again shortly")
	}
}
