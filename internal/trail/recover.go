package trail

import (
	"context"
	"errors"
	"fmt"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// The reasons why a log is not extended.
var (
	ErrWrongKey = errors.New("the signing key is not this log's")
	ErrAltered  = errors.New("the log is not what its checkpoint says")
)

// A signedHead is a Head that the stored tree was found to agree with.
type signedHead struct {
	Head
	tree     proof.Tree
	lastHash proof.Hash
}

// loadHead checks what the next commit will build on. Whoever can change the
// store but lacks the key thus never gets a rewrite signed.
func (t *Trail) loadHead(ctx context.Context) (*signedHead, error) {
	size, signed, err := t.log.Head(ctx)
	if err != nil {
		return nil, err
	}
	h := new(signedHead)
	keys, err := t.loadKeys(ctx, size)
	if err != nil {
		return nil, err
	}
	if h.Head, err = keys.openHead(size, signed); err != nil {
		return nil, err
	}
	if h.tree, err = proof.LoadTree(size-1, t.hashes(ctx)); err != nil {
		return nil, err
	}
	if h.lastHash, err = t.entryHash(ctx, size-1); err != nil {
		return nil, err
	}
	if h.tree.Append(h.lastHash); h.tree.Root() != h.Root {
		return nil, fmt.Errorf("%w: its hashes are not those that were signed", ErrAltered)
	}
	return h, nil
}

func (t *Trail) checkOrigin(ctx context.Context, keys keyring) error {
	_, signed, err := t.log.Head(ctx)
	if claimed, err := proof.ParseCheckpoint(signed); err == nil && claimed.Origin != keys.current().Name() {
		return ErrWrongKey
	}
	return err
}

func (k keyring) openHead(size int64, signed []byte) (Head, error) {
	checkpoint, err := k.open(signed)
	if err != nil {
		return Head{}, fmt.Errorf("%w: %w", ErrAltered, err)
	}
	if size != checkpoint.Size || size == 0 {
		return Head{}, fmt.Errorf("%w: it has %d records, and its checkpoint covers %d", ErrAltered, size, checkpoint.Size)
	}
	return Head{checkpoint, signed, k}, nil
}

// recover brings the index and the vault into line with the log, which must
// extend floor, and makes the trail ready for a commit.
func (t *Trail) recover(ctx context.Context, floor []byte) error {
	h, err := t.loadHead(ctx)
	if err != nil {
		return err
	}
	if floor != nil && !h.keys.isPredecessors(floor) {
		earlier, err := h.keys.open(floor)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrOtherHistory, err)
		}
		if _, err := t.ProveExtends(ctx, h.Checkpoint, earlier); err != nil {
			return err
		}
	}
	if t.index.Size() > h.Size {
		return fmt.Errorf("%w: it has %d records, and the index knows of %d", ErrOtherHistory, h.Size, t.index.Size())
	}
	// Among several servers, only a turn can tell an orphan from a commit in progress.
	if t.shared == nil {
		if _, err := t.vault.Sweep(ctx, h.Size); err != nil && (!t.opts.isSucceeding || !errors.Is(err, vault.ErrAhead)) {
			return err
		}
	}
	if err := t.catchUp(ctx, h); err != nil {
		return err
	}
	t.tree, t.lastHash, t.inDoubt = h.tree, h.lastHash, false
	t.head.Store(&h.Head)
	t.stateEnd.Store(h.Size) // Any record may be one, as far as is known.
	return nil
}

// catchUp indexes the records that the index lacks. It follows their chain to
// the signed head, since a record dropped here could be a token's revocation.
func (t *Trail) catchUp(ctx context.Context, h *signedHead) error {
	first := t.index.Size()
	lastHash, err := t.readChain(ctx, first, h.Size, nil, func(e Entry, seal proof.Seal, _ proof.Hash) error {
		if t.index.Add(describe(e, seal)) > 0 && e.Index%flushCheckInterval == 0 {
			return t.flush(ctx)
		}
		return nil
	})
	if err == nil && first < h.Size && lastHash != h.lastHash {
		return fmt.Errorf("%w: see entry %d", ErrAltered, h.Size-1)
	}
	t.flushSoon()
	return err
}

// flushCheckInterval matters while another server is ahead, and no flush ends the backlog.
const flushCheckInterval = 1024

// readChain visits entries that each follow the one before, or prevHash if it is
// set, and returns the last one's hash.
func (t *Trail) readChain(ctx context.Context, first, end int64, prevHash *proof.Hash, visit func(Entry, proof.Seal, proof.Hash) error) (lastHash proof.Hash, err error) {
	if prevHash != nil {
		lastHash = *prevHash
	}
	for e, err := range t.log.Read(ctx, span(first, end)) {
		if err != nil {
			return lastHash, err
		}
		seal, err := proof.ParseSeal(e.Seal)
		if err != nil || seal.Index != e.Index || (e.Index > first || prevHash != nil) && seal.PrevHash != lastHash || !e.fits(seal) {
			return lastHash, fmt.Errorf("%w: see entry %d", ErrAltered, e.Index)
		}
		lastHash = proof.EntryHash(e.Seal)
		if err := visit(e, seal, lastHash); err != nil {
			return lastHash, err
		}
	}
	return lastHash, nil
}

// fits leaves it to Verify whether a removal was announced, but for a record
// that nothing could excuse.
func (e Entry) fits(seal proof.Seal) bool {
	if e.isRemoved() {
		return !seal.RetainUntil.Equal(proof.Forever)
	}
	return seal.RecordHash == proof.RecordHash(e.Record)
}

// checkVaultIsNotAhead catches what a sweep does not: a lost erasure, and a vault
// that was restored into the log's own database, which is never swept.
func (t *Trail) checkVaultIsNotAhead(ctx context.Context) error {
	known, err := t.vault.KnowsOf(ctx)
	if err == nil && known > t.Head().Size {
		// Another server may have gone on meanwhile.
		if err = t.Refresh(ctx); err == nil && known > t.Head().Size {
			err = vault.ErrAhead
		}
	}
	return err
}

// checkVaultIsCurrent catches a vault from an older backup, which would give
// known people new pseudonyms.
func (t *Trail) checkVaultIsCurrent(ctx context.Context) error {
	last, err := t.index.Last(ctx, record.Trait.Term(record.TraitMasked))
	if err != nil || last < 0 || t.IsLost(last) {
		return err
	}
	has, err := t.vault.Has(ctx, last)
	if err == nil && !has {
		err = fmt.Errorf("%w: it has nothing for record %d", vault.ErrBehind, last)
	}
	return err
}

// describe gives an entry that cannot be read a Doc that nothing finds.
func describe(e Entry, seal proof.Seal) index.Doc {
	if e.isRemoved() {
		return e.Trace.Doc(seal.RecordedAt)
	}
	parser := parsers.Get().(*jsontree.Parser)
	defer parsers.Put(parser)
	tree, _ := parser.Parse(e.Record)
	return record.Summarise(&tree).Doc(seal.RecordedAt)
}

// examine opens a read-only trail, and leaves every judgement to Verify.
func (t *Trail) examine(ctx context.Context, size int64, signed []byte) error {
	if err := t.openStores(ctx, size); err != nil {
		return err
	}
	head := &Head{Signed: signed, keys: t.Head().keys}
	head.Checkpoint, _ = proof.ParseCheckpoint(signed) // Verify reports one that does not parse.
	head.Size = size
	t.head.Store(head)
	for e, err := range t.log.Read(ctx, span(t.index.Size(), size)) {
		if errors.Is(err, ErrCorrupt) {
			break
		}
		if err != nil {
			return err
		}
		seal, _ := proof.ParseSeal(e.Seal) // Verify reports one that does not parse.
		t.index.Add(describe(e, seal))
	}
	_ = t.loadLosses(ctx) // Verify reports a loss that nothing excuses.
	return nil
}
