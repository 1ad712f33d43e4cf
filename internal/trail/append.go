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
	// Check returns a refusal if the sender may no longer append at all. It is
	// called just before the commit, and must record nothing.
	Check(ctx context.Context) error
}

// maxDraftBytes bounds what masking may make of one request.
const maxDraftBytes = 256 << 20

// A request is drafts on their way through the sequencer.
type request struct {
	drafts []draft
	lease  *vault.Lease // nil if it creates no pseudonym
	bytes  int
	// sender and policy are those of callers' events.
	sender Sender
	policy *Policy
	// held is set if the request was made under a lock that servers share.
	held context.Context
	// endsCommit keeps later requests out of this one's commit.
	endsCommit bool
	// keyChange is set if the request hands the log over to another key.
	keyChange *keyChange

	done   chan struct{}
	answer trilha.Receipts
	err    error
}

var errStale = errors.New("the request was masked with pseudonyms or rules that are out of date")

// Append records all of events or none. When it returns no error they are
// fsynced and searchable. After an Unavailable refusal they may be there or
// not, and a resend settles it; after any other they are not.
func (t *Trail) Append(ctx context.Context, sender Sender, events [][]byte) (trilha.Receipts, error) {
	if err := t.opts.Storage.CheckRoom(); err != nil {
		return trilha.Receipts{}, err
	}
	return t.withLease(ctx, func(lease *vault.Lease) (*request, error) { return t.draftEvents(ctx, sender, lease, events) })
}

// maxDrafts keeps a large request from being overtaken for ever during a long expiry.
const maxDrafts = 4

func (t *Trail) withLease(ctx context.Context, draft func(*vault.Lease) (*request, error)) (receipts trilha.Receipts, err error) {
	var lease *vault.Lease
	next := func() (*request, error) {
		lease = t.vault.Lease()
		return draft(lease)
	}
	for drafts := 1; drafts == 1 || errors.Is(err, errStale); drafts++ {
		var r *request
		if drafts >= maxDrafts {
			receipts, err = t.submitAlone(ctx, next)
		} else if r, err = next(); err == nil {
			receipts, err = t.submit(r)
		}
		if lease != nil {
			lease.Release()
			lease = nil
		}
	}
	if err != nil {
		return trilha.Receipts{}, err
	}
	return receipts, nil
}

func (t *Trail) draftEvents(ctx context.Context, sender Sender, lease *vault.Lease, events [][]byte) (*request, error) {
	r := &request{drafts: make([]draft, len(events)), lease: lease, sender: sender, policy: t.policy.Load()}
	var size atomic.Int64
	err := inParallel(len(events), func(i int) (err error) {
		if r.drafts[i], err = t.draftEvent(ctx, r, events[i]); err != nil {
			return refusal.InEvent(err, i)
		}
		if size.Add(int64(len(r.drafts[i].record)+len(r.drafts[i].sealed))) > maxDraftBytes {
			return refusal.New(refusal.TooLarge, "the request's records would take more than %d MiB once masked; send fewer events at a time", maxDraftBytes>>20)
		}
		return nil
	})
	r.bytes = int(size.Load())
	return r, cmp.Or(err, lease.Err())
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
