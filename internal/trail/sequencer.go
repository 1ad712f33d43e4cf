package trail

import (
	"context"
	"encoding/hex"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

const (
	queueLength = 1024
	// maxGroupBytes ends a group, so that small requests do not wait for too much.
	maxGroupBytes = 16 << 20
	// maxBacklog is how many index segments may wait in memory to be stored.
	maxBacklog = 4
)

func (t *Trail) start() {
	t.queue, t.flushes = make(chan *request, queueLength), make(chan struct{}, 1)
	t.workers.Go(t.sequence)
	t.workers.Go(func() {
		for range t.flushes {
			if err := t.index.Flush(context.Background()); err != nil {
				t.opts.Logger.Error("the index stays in memory for now", "trail", t.Name(), "error", err)
			}
		}
	})
}

// sequence is the only writer of the log. Each commit takes whatever is waiting.
func (t *Trail) sequence() {
	defer close(t.flushes)
	callers := 0
	for first := range t.queue {
		group := t.gather(first, callers/2)
		err := t.commit(context.Background(), group)
		if err != nil {
			t.opts.Logger.Error("a commit failed", "trail", t.Name(), "error", err)
			err = refusal.New(refusal.Unavailable, "storage failed, and the request may or may not be recorded; send it again with the same event ids, and see the server's log")
		}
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

const (
	// Below minCrowd requests, a commit never waits.
	minCrowd = 8
	maxWait  = 2 * time.Millisecond
)

// gather takes whatever is waiting. Under load it waits a moment for wanted
// requests, half of the recent callers: a commit costs as much as several
// events, and the other half keep the processors busy meanwhile.
func (t *Trail) gather(first *request, wanted int) []*request {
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

// A batch is one commit in the making.
type batch struct {
	tree     proof.Tree
	lastHash proof.Hash
	now      time.Time
	nowText  string
	policy   *Policy

	entries  []Entry
	docs     []index.Doc
	vault    *vault.Batch
	stateEnd int64
}

func (t *Trail) commit(ctx context.Context, group []*request) error {
	if t.inDoubt {
		if err := t.recover(ctx, t.Head().Signed); err != nil {
			return err
		}
	}
	if t.backlog > maxBacklog {
		if err := t.index.Flush(ctx); err != nil {
			return err
		}
	}
	known, err := t.findEarlier(ctx, group)
	if err != nil {
		return err
	}
	now := t.Now().UTC().Truncate(time.Microsecond)
	b := &batch{entries: make([]Entry, 0, len(group)), docs: make([]index.Doc, 0, len(group)), tree: t.tree, lastHash: t.lastHash, now: now, nowText: now.Format(proof.TimeLayout), policy: t.policy.Load(), vault: t.vault.NewBatch(t.tree.Size())}
	for _, r := range group {
		if r.lease != nil && r.lease.Expired() {
			r.err = errLeaseExpired
		} else if r.err = known.checkConflicts(r.drafts); r.err == nil {
			b.addRequest(r, known)
		}
	}
	if len(b.entries) > 0 {
		if err := t.store(ctx, b); err != nil {
			return err
		}
	}
	checkpoint := string(t.Head().Signed)
	for _, r := range group {
		r.answer.Checkpoint = checkpoint
	}
	return nil
}

func (b *batch) addRequest(r *request, known earlierEvents) {
	r.answer.Receipts = make([]trilha.Receipt, len(r.drafts))
	for i := range r.drafts {
		d := &r.drafts[i]
		if earlier, ok := known[d.id]; ok {
			r.answer.Receipts[i] = earlier.receipt
			r.answer.Receipts[i].Duplicate = true
			continue
		}
		r.answer.Receipts[i] = b.add(d, r.lease)
		if d.mayBeResend {
			known[d.id] = earlierEvent{receipt: r.answer.Receipts[i], fingerprint: &d.fingerprint}
		}
	}
}

// sealCapacity is more than any seal's size.
const sealCapacity = 288

func (b *batch) add(d *draft, lease *vault.Lease) trilha.Receipt {
	at, retainUntil := b.tree.Size(), b.policy.retainUntil(d, b.now)
	seal := proof.Seal{Index: at, PrevHash: b.lastHash, RecordHash: d.hash, RecordedAt: b.now, RetainUntil: retainUntil}.Append(make([]byte, 0, sealCapacity))
	b.lastHash = proof.EntryHash(seal)
	subtrees := slices.Clone(storedSubtrees(b.tree.Append(b.lastHash)))
	b.entries = append(b.entries, Entry{Index: at, Seal: seal, Record: d.record, Subtrees: subtrees})
	b.docs = append(b.docs, d.summary.Doc(b.now))
	if d.sealed != nil {
		b.vault.AddEntry(vault.Placed{Index: at, Sealed: d.sealed})
	}
	if lease != nil {
		b.vault.AddPseudonyms(lease, d.mentions)
	}
	if d.isState {
		b.stateEnd = at + 1
	}
	return trilha.Receipt{EventID: d.id, Index: at, Hash: hex.EncodeToString(b.lastHash[:]), RecordedAt: b.nowText}
}

func (t *Trail) store(ctx context.Context, b *batch) error {
	t.inDoubt = true
	head := &Head{Checkpoint: proof.Checkpoint{Origin: t.verifier.Name(), Size: b.tree.Size(), Root: b.tree.Root()}}
	var signErr error
	head.Signed, signErr = head.Sign(t.signer)
	// Vault first: a crash between the two commits then leaves an orphan to
	// sweep. The other order would seal a record whose original is lost.
	if err := errors.Join(signErr, b.vault.Commit(ctx)); err != nil {
		return err
	}
	if err := t.log.Commit(ctx, b.entries, head.Signed); err != nil {
		return err
	}
	t.tree, t.lastHash, t.inDoubt = b.tree, b.lastHash, false

	if t.backlog = t.index.Add(b.docs...); t.backlog > 0 {
		select {
		case t.flushes <- struct{}{}:
		default:
		}
	}
	t.head.Store(head)
	if b.stateEnd > 0 {
		t.stateEnd.Store(b.stateEnd)
	}
	return nil
}
