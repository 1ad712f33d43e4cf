package trail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// Sequence yields the entries from first up to end, each checked against its
// seal. A removed one has no Record and no Tree. Each is valid only until the next.
func (t *Trail) Sequence(ctx context.Context, first, end int64) iter.Seq2[*Stored, error] {
	return func(yield func(*Stored, error) bool) {
		parser := parsers.Get().(*jsontree.Parser)
		defer parsers.Put(parser)
		for e, err := range t.log.Read(ctx, span(first, end)) {
			r := &Stored{Entry: e}
			if err == nil && e.isRemoved() {
				r.Seal, err = proof.ParseSeal(e.Seal)
			} else if err == nil {
				r, err = parseWith(parser, e)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// ErrRotating refuses a copy that neither key alone would open.
var ErrRotating = refusal.New(refusal.Busy, "the vault's key is being rotated; back up again when that has ended")

// HasVaultKey is false only for a trail that is being examined without it.
func (t *Trail) HasVaultKey() bool { return !t.vault.IsLocked() }

// CopyVault gives emit a vault that fits the log as of the head that it returns,
// checking each entry against its record as Verify does. The caller must keep the
// trail steady. Appends never wait, and erasures only while the pseudonyms are read.
//
// An entry that was copied before it was erased is erased again when the copy is
// opened, since the copy notes only the erasures that were done when it began.
func (t *Trail) CopyVault(ctx context.Context, emit func(vault.Pair) error) (head Head, err error) {
	if head = t.Head(); t.vault.IsLocked() {
		return head, nil
	}
	header, err := t.vault.Header(ctx)
	for i := 0; i < len(header) && err == nil; i++ {
		err = emit(header[i])
	}
	in := &inspection{Trail: t, vaultWalk: vaultWalk{checked: map[string]bool{}, announced: map[int64]*Destruction{}}}
	if err == nil {
		err = in.copyEntries(ctx, 0, head.Size, emit)
	}
	if err != nil {
		return Head{}, err
	}
	err = t.Exclusively(ctx, destroyingLock, func(held context.Context) error {
		copied := head.Size
		head = t.Head()
		if now, err := t.vault.Header(held); err != nil {
			return err
		} else if t.IsRotating() || !bytes.Equal(now[0].Value, header[0].Value) {
			return ErrRotating
		}
		if err := in.copyEntries(held, copied, head.Size, emit); err != nil {
			return err
		}
		for pair, err := range t.vault.PseudonymPairs(held) {
			if err == nil {
				err = emit(pair)
			}
			if err != nil {
				return err
			}
		}
		if t.shared != nil {
			return t.shared.Turn(held, func(turn context.Context, _ Marks) error { return t.shared.Check(turn, held) })
		}
		return nil
	})
	return head, err
}

func (in *inspection) copyEntries(ctx context.Context, first, end int64, emit func(vault.Pair) error) error {
	var stop func()
	in.nextEntry, stop = iter.Pull2(in.vault.Entries(ctx, first))
	defer stop()
	in.entry = nil
	for r, err := range in.Records(ctx, span(first, end)) {
		if err == nil {
			err = in.inspectVault(ctx, r)
		}
		if err == nil && in.entry != nil && in.entry.Index == r.Entry.Index {
			err = emit(in.entry.Pair())
		}
		if err != nil {
			return err
		}
	}
	err := in.inspectPseudonyms(ctx)
	if in.faults.Verdict != "" {
		err = errors.Join(err, fmt.Errorf("%w: %s", vault.ErrDamaged, in.faults.Detail))
	}
	return err
}

// EachRemoved visits the removed entries that head covers, in order.
func (t *Trail) EachRemoved(ctx context.Context, head Head, visit func(Entry) error) error {
	if removal, err := t.Latest(ctx, ActionRemoved); err != nil || removal == nil {
		return err
	}
	for e, err := range t.log.Read(ctx, head.All()) {
		if err == nil && e.isRemoved() {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
