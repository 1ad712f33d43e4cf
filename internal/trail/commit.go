package trail

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A batch is one commit in the making.
type batch struct {
	signedHead
	now     time.Time
	nowText string
	policy  *Policy

	entries  []Entry
	docs     []index.Doc
	vault    *vault.Batch
	stateEnd int64
}

// A commit waits this long for a database that is out of reach, which covers a quick failover.
const (
	patience      = 10 * time.Second
	retryInterval = 100 * time.Millisecond
)

var errMaybeRecorded = refusal.New(refusal.Unavailable, "storage failed, and the request may or may not be recorded; send it again with the same event ids, and see the server's log")

// commit answers the requests that next gives it in its turn. If it loses the
// database while it writes, it reads back whether the write took effect.
func (t *Trail) commit(ctx context.Context, next func() []*request) error {
	var unsettled *batch
	try := func(turn context.Context) error {
		if unsettled != nil {
			if hasLanded, err := t.hasLanded(turn, unsettled); hasLanded || err != nil {
				return err
			}
		}
		b, err := t.assemble(turn, next())
		if unsettled = nil; err != nil || len(b.entries) == 0 {
			return err
		}
		unsettled = b
		return t.store(turn, b)
	}
	for start := time.Now(); ; time.Sleep(retryInterval) {
		var err error
		if t.index.Backlog() > maxBacklog {
			err = t.flush(ctx)
		}
		if err == nil {
			err = t.inTurn(ctx, try)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrUnreachable) || time.Since(start) > patience {
			t.opts.Logger.Error("a commit failed", "trail", t.Name(), "error", err)
			return errMaybeRecorded
		}
	}
}

func (t *Trail) hasLanded(ctx context.Context, b *batch) (bool, error) {
	if t.Head().Size < b.Size {
		return false, nil
	}
	hash, err := t.entryHash(ctx, b.Size-1)
	return hash == b.lastHash, err
}

// assemble gives each request its answer, which holds once the batch is stored.
func (t *Trail) assemble(turn context.Context, group []*request) (*batch, error) {
	known, err := t.findEarlier(turn, group)
	if err == nil && t.shared != nil {
		err = t.vault.Confirm(turn, func(yield func(*vault.Lease) bool) {
			for i := 0; i < len(group) && (group[i].lease == nil || yield(group[i].lease)); i++ {
			}
		})
	}
	if err != nil {
		return nil, err
	}
	now := t.Now().UTC().Truncate(time.Microsecond)
	b := &batch{
		signedHead: signedHead{t.Head(), t.tree, t.lastHash}, now: now, nowText: now.Format(proof.TimeLayout), policy: t.policy.Load(),
		entries: make([]Entry, 0, len(group)), docs: make([]index.Doc, 0, len(group)), vault: t.vault.NewBatch(t.tree.Size()),
	}
	for _, r := range group {
		if r.answer, r.err = (trilha.Receipts{}), t.checkIsCurrent(turn, r); r.err != nil {
			continue
		}
		if r.err = known.checkConflicts(r.drafts); r.err == nil {
			b.addRequest(r, known)
		}
	}
	if len(b.entries) > 0 {
		b.Size, b.Root = b.tree.Size(), b.tree.Root()
		if err := t.sign(&b.Head, group[0].keyChange); err != nil {
			t.vault.ExpireLeases()
			return nil, err
		}
	}
	checkpoint := string(b.Signed)
	for _, r := range group {
		r.answer.Checkpoint = checkpoint
	}
	return b, nil
}

// checkIsCurrent refuses a request whose grounds have changed since it was drafted.
func (t *Trail) checkIsCurrent(turn context.Context, r *request) error {
	switch {
	case r.lease != nil && r.lease.Expired(), r.policy != nil && r.policy != t.policy.Load():
		return errStale
	case r.sender != nil:
		return r.sender.Check(turn)
	case r.held != nil:
		return t.shared.Check(turn, r.held)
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

func (t *Trail) store(turn context.Context, b *batch) error {
	// Vault first: a crash between the two commits then leaves an orphan to
	// sweep. The other order would seal a record whose original is lost.
	err := b.vault.Commit(turn)
	if err == nil {
		err = t.log.Commit(turn, b.entries, b.Signed)
	}
	if t.inDoubt = err != nil; t.inDoubt {
		t.vault.ExpireLeases()
		return err
	}
	t.following.Lock()
	// A look may have found this commit in the log first.
	if t.Head().Size < b.Size {
		t.advance(&b.signedHead, b.docs, b.stateEnd)
	}
	t.following.Unlock()
	if err := t.updatePolicy(context.Background()); err != nil {
		t.opts.Logger.Error("the rules will be read at the next commit", "trail", t.Name(), "error", err)
	}
	return nil
}
