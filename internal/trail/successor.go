package trail

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/proof"
)

// The causes of a successor.
const (
	CauseLostRecords = "lost_records"
	CauseLostKey     = "lost_key"
)

// A Gap is why an origin may sign no more.
type Gap struct {
	Causes []string `json:"causes"`
	// Published is the most records that the origin is known to have had, on the word of KnownBy.
	Published int64  `json:"published_size"`
	KnownBy   string `json:"known_by,omitzero"`
	// Checkpoint is KnownBy's, if it has one.
	Checkpoint string `json:"published_checkpoint,omitzero"`
}

// continuation is the metadata of a successor's first record.
type continuation struct {
	Origin    string `json:"origin"`
	PublicKey string `json:"public_key"`
	Continues string `json:"continues"`
	Handover  string `json:"handover"`
	Gap       Gap    `json:"gap"`
	Lost      int64  `json:"lost"`
	Reason    string `json:"reason"`
}

// HoldsSigningKey reports whether the key that the log ends under is at hand.
func (t *Trail) HoldsSigningKey() (bool, error) {
	_, err := t.withSigner(t.Head().keys)
	if errors.Is(err, ErrWrongKey) {
		return false, nil
	}
	return err == nil, err
}

// VaultKnowsOf returns how many records the log must once have had, going by the vault.
func (t *Trail) VaultKnowsOf(ctx context.Context) (int64, error) { return t.vault.KnowsOf(ctx) }

// OpenToSucceed opens a trail that Open refuses, and on which only Succeed may
// record. It still checks the head, with the public key.
func OpenToSucceed(ctx context.Context, opts Options) (*Trail, error) {
	if opts.isSucceeding = true; opts.Keys.Naming == nil && opts.Keys.Private == "" {
		opts.Keys.Naming = random(32)
	}
	t, err := newTrail(opts)
	if err != nil {
		return nil, err
	}
	size, _, err := t.log.Head(ctx)
	if err == nil {
		err = t.openStores(ctx, size)
	}
	if err != nil {
		return nil, err
	}
	if t.index.Size() > size {
		return nil, fmt.Errorf("%w: it knows of records that the log has lost", index.ErrDamaged)
	}
	if err := t.recover(ctx, nil); err != nil {
		return nil, err
	}
	if keys := t.Head().keys; keys.chain.CheckFrom(keys.given) != nil {
		return nil, fmt.Errorf("%w: the public key does not lead to the one that the log ends under", ErrWrongKey)
	}
	t.start()
	return t, nil
}

// Succeed goes on under a new origin and key. The records that are left stay where
// they are, so all that works on a trail works across both. The record that says so
// is committed with acts. reason must have been masked, and have those mentions.
func (t *Trail) Succeed(ctx context.Context, gap Gap, reason string, mentions []string, acts ...Act) error {
	keys, err := NewKeys(t.Name())
	if err != nil {
		return err
	}
	erased, err := t.rewindVault(ctx)
	if err != nil {
		return err
	}
	_, err = t.handOver(ctx, keys.Private, keychain.Handover{Next: keys.Public, Published: gap.Published}, func(h keychain.Handover) []Act {
		gap.Published = h.Published
		first := Act{
			Action: proof.ActionContinued, Subject: trilha.Ref{Type: "trail", ID: t.Name()}, Mentions: mentions, IsState: true,
			Metadata: continuation{keychain.Origin(h.Next), h.Next, string(t.Head().Signed), string(h.Signed), gap, h.Published - h.Size, reason},
		}
		return slices.Concat([]Act{first}, erased, acts)
	})
	return err
}

// rewindVault takes a vault that has outlived the log's end back to it. What was
// erased in the gap stays so, and it returns the acts that say so, which are to
// follow the successor's first record at once.
func (t *Trail) rewindVault(ctx context.Context) ([]Act, error) {
	known, err := t.vault.KnowsOf(ctx)
	if err == nil {
		err = t.Refresh(ctx) // Afterwards, so that no commit in progress is taken for a lost one.
	}
	size := t.Head().Size
	if err != nil || known <= size {
		return nil, err
	}
	erasures, pseudonyms, err := t.vault.Rewind(ctx, size, size+1, func(at int64) (proof.Hash, error) { return t.recordHash(ctx, at) })
	if err == nil {
		err = t.opts.Storage.Purge(ctx, true)
	}
	t.turning.Lock()
	t.forgotten = min(t.forgotten, size)
	t.destroyed.Store(t.forgotten)
	t.turning.Unlock()
	if err != nil {
		return nil, err
	}
	var acts []Act
	if len(erasures)+len(pseudonyms) > 0 {
		d := &Destruction{Cause: "requested", Reason: "The record of this erasure was lost.", Pseudonyms: pseudonyms}
		for _, e := range erasures {
			d.AddItems(e.Index, e.Pointers)
		}
		acts = append(acts, Act{Action: ActionErased, Metadata: d, IsState: true})
	}
	bare, err := t.withoutEntries(ctx, size)
	if len(bare) > 0 {
		acts = append(acts, Act{Action: ActionVaultLost, Metadata: loss{bare}, IsState: true})
	}
	return acts, err
}

// withoutEntries finds the records that the gap had removed, which are back without their originals.
func (t *Trail) withoutEntries(ctx context.Context, size int64) (bare record.Ranges, err error) {
	next, stop := iter.Pull2(t.vault.Entries(ctx, 0))
	defer stop()
	entry, scanErr, hasMore := next()
	for r, err := range t.Records(ctx, span(0, size)) {
		if err != nil {
			return nil, err
		}
		for scanErr == nil && hasMore && entry.Index < r.Entry.Index {
			entry, scanErr, hasMore = next()
		}
		if scanErr != nil {
			return nil, scanErr
		}
		if (!hasMore || entry.Index > r.Entry.Index) && record.WasMasked(&r.Tree) {
			bare.Add(r.Entry.Index)
		}
	}
	return bare, nil
}
