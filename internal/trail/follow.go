package trail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/proof"
)

// A follower is what a trail needs to take in the work of other servers.
type follower struct {
	// looking lets one look serve all the callers that were waiting before it began.
	looking  sync.Mutex
	looks    atomic.Int64
	lastLook error

	// following is held to move the head, and guards the rest of this group.
	following                  sync.Mutex
	vaultVersion, indexVersion int64
	vaultStart                 int64
	// refuted are the reports of lost records that the log proves wrong.
	refuted map[string]bool

	vaultMoves vaultMoves
	halted     atomic.Pointer[error]
}

// Refresh takes in all that other servers have recorded before the call.
func (t *Trail) Refresh(ctx context.Context) error {
	if t.shared == nil {
		return nil
	}
	begun := t.looks.Load()
	t.looking.Lock()
	defer t.looking.Unlock()
	if t.looks.CompareAndSwap(begun, begun+1) {
		ctx, known := context.WithoutCancel(ctx), t.Head()
		marks, err := t.shared.Look(ctx)
		if t.lastLook = err; err == nil {
			t.lastLook = t.follow(ctx, known, marks)
		}
	}
	return t.lastLook
}

// lookInterval must be well within the engine's pause after a failover.
const lookInterval = time.Second

// keepLooking lets an idle server notice lost records, and keeps it from falling behind.
func (t *Trail) keepLooking(stop <-chan struct{}) {
	var last error
	for ticks := time.Tick(lookInterval); ; {
		select {
		case <-stop:
			return
		case <-ticks:
		}
		err := t.Refresh(context.Background())
		if err != nil && last == nil {
			t.opts.Logger.Error("the server cannot follow the log", "trail", t.Name(), "error", cmp.Or(t.Err(), err))
		}
		last = err
	}
}

// follow takes marks that were read after the head was known.
func (t *Trail) follow(ctx context.Context, known Head, marks Marks) error {
	t.following.Lock()
	defer t.following.Unlock()
	if t.Err() != nil {
		return errHalted
	}
	// The vault is first, since the new records may be sealed with a new key.
	err := t.followVault(ctx, marks)
	if err == nil {
		err = t.followLog(ctx, known, marks)
	}
	for _, lost := range marks.Lost {
		if err == nil && !t.refuted[string(lost)] && !t.opts.isSucceeding {
			err = t.CheckExtends(ctx, lost)
			t.refuted[string(lost)] = err == nil
		}
	}
	if errors.Is(err, ErrOtherHistory) || errors.Is(err, ErrAltered) || errors.Is(err, ErrCorrupt) {
		return t.halt(err)
	}
	if t.indexVersion != marks.IndexVersion {
		t.indexVersion = marks.IndexVersion
		t.flushSoon()
	}
	if err != nil {
		return err
	}
	return t.updatePolicy(ctx)
}

func (t *Trail) followVault(ctx context.Context, marks Marks) error {
	if t.vaultStart != 0 && t.vaultStart != marks.VaultStart {
		t.vaultMoves.seen.Add(1)
		t.vaultVersion = -1
	}
	if t.vaultStart = marks.VaultStart; marks.VaultVersion == t.vaultVersion {
		return nil
	}
	if err := t.vault.Reload(ctx, t.opts.LoadVaultKeys); err != nil {
		return fmt.Errorf("another server may have rotated the vault's key, and all must share one keys folder: %w", err)
	}
	t.vaultVersion = marks.VaultVersion
	return nil
}

// followLog accepts only records that continue this server's chain and end in a
// head that the trail's key has signed.
func (t *Trail) followLog(ctx context.Context, known Head, marks Marks) error {
	first := t.Head().Size
	if marks.Size == known.Size && bytes.Equal(marks.Checkpoint, known.Signed) || known.Size < marks.Size && marks.Size <= first {
		return nil
	}
	if marks.Size < known.Size {
		return fmt.Errorf("%w: it has %d records, and this server has seen %d", ErrOtherHistory, marks.Size, known.Size)
	}
	next := signedHead{tree: t.tree}
	var handovers [][]byte
	var docs []index.Doc
	var stateEnd int64
	lastHash, err := t.readChain(ctx, first, marks.Size, &t.lastHash, func(e Entry, seal proof.Seal, hash proof.Hash) error {
		doc := describe(e, seal)
		if seal.RetainUntil.Equal(proof.Forever) && record.IsSystem(doc.Label) {
			stateEnd = e.Index + 1
			if handover := proof.HandoverIn(e.Record); handover != nil {
				handovers = append(handovers, handover)
			}
		}
		docs = append(docs, doc)
		next.tree.Append(hash)
		return nil
	})
	if err != nil {
		return err
	}
	if next.Head, err = t.openOthersHead(marks, handovers); err != nil {
		return err
	}
	if next.lastHash = lastHash; next.tree.Root() != next.Root {
		return fmt.Errorf("%w: its records are not those that this server has seen", ErrOtherHistory)
	}
	t.vault.NoteOthersWrote()
	t.advance(&next, docs, stateEnd)
	return nil
}

// ErrSucceeded is a log that went on under another origin while this server was running.
var ErrSucceeded = errors.New("the log says that a successor has taken over from this trail")

func (t *Trail) openOthersHead(marks Marks, handovers [][]byte) (Head, error) {
	known := t.Head()
	keys, err := known.keys.extend(handovers...)
	if err != nil {
		return Head{}, fmt.Errorf("%w: %w", ErrAltered, err)
	}
	if len(handovers) > 0 {
		// No key of this server's vouches for a successor.
		if slices.ContainsFunc(keys.chain[len(known.keys.chain):], keychain.Handover.IsSuccession) {
			return Head{}, fmt.Errorf("%w: %w", ErrOtherHistory, ErrSucceeded)
		}
		if keys.chain.CheckFrom(known.keys.current()) != nil {
			return Head{}, fmt.Errorf("%w: its key was changed without the last one's signature", ErrAltered)
		}
		keys, _ = t.withSigner(keys) // The next commit looks again, and says what is wrong.
	}
	return keys.openHead(marks.Size, marks.Checkpoint)
}

// advance needs following. It makes durable records searchable, and then known.
func (t *Trail) advance(to *signedHead, docs []index.Doc, stateEnd int64) {
	t.tree, t.lastHash = to.tree, to.lastHash
	if t.index.Add(docs...) > 0 {
		t.flushSoon()
	}
	t.head.Store(&to.Head)
	if stateEnd > 0 {
		t.stateEnd.Store(stateEnd)
	}
}

// Expect halts the trail unless its log extends a checkpoint that another server has noted.
func (t *Trail) Expect(ctx context.Context, signed []byte) error {
	if err := t.Refresh(ctx); err != nil {
		return err
	}
	err := cmp.Or(t.CheckExtends(ctx, signed), checkNotBehind(t.Head().Origin, t.Head().Size, signed))
	if errors.Is(err, ErrOtherHistory) {
		return t.halt(err)
	}
	return err
}

// CheckExtends passes over what the trail's key has not signed: anyone could have written that.
func (t *Trail) CheckExtends(ctx context.Context, signed []byte) error {
	earlier, err := t.OpenCheckpoint(signed)
	if err != nil || earlier.Origin != t.Head().Origin {
		return nil
	}
	_, err = t.ProveExtends(ctx, t.Head().Checkpoint, earlier)
	return err
}

var errHalted = refusal.New(refusal.Unavailable, "the database has lost or changed records, so the server is stopping; see its log")

const reportTimeout = 5 * time.Second

// halt tells the other servers what this one has seen, since they may not have.
func (t *Trail) halt(cause error) error {
	if t.halted.CompareAndSwap(nil, &cause) {
		ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
		defer cancel()
		if err := t.shared.ReportLost(ctx, t.Head().Signed); err != nil {
			t.opts.Logger.Error("the other servers could not be warned", "trail", t.Name(), "error", err)
		}
	}
	return errHalted
}

// Err returns why the trail will never take another record, or nil.
func (t *Trail) Err() error {
	if cause := t.halted.Load(); cause != nil {
		return *cause
	}
	return nil
}
