package trail

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// These bound what an inspection remembers to save reading it again.
const (
	maxCheckedPseudonyms = 100_000
	maxAnnouncements     = 64
	pseudonymsAtOnce     = 1000
)

// A vaultWalk goes through the vault in step with the log.
type vaultWalk struct {
	nextEntry func() (vault.Placed, error, bool)
	entry     *vault.Placed // the first that is not yet checked
	checked   map[string]bool
	announced map[int64]*Destruction
	// unchecked are the pseudonyms that wait to be looked up, and mentionedAt where each was met.
	unchecked   []string
	mentionedAt []int64
	// lost counts the records whose originals are declared lost.
	lost int64
}

func (in *inspection) inspectVault(ctx context.Context, r *Stored) error {
	at := r.Entry.Index
	entry, err := in.entryOf(r)
	if err != nil {
		return err
	}
	isLost := entry == nil && record.WasMasked(&r.Tree)
	if entry == nil && in.IsLost(at) {
		if isLost {
			in.lost++
		}
		return nil // The pseudonyms that it brought are lost too.
	}
	if entry != nil {
		_, gone, err := openCommitments(r, entry)
		if err != nil {
			return err
		}
		for _, item := range gone {
			d, err := in.announcedAt(ctx, item.ErasedBy)
			if err != nil {
				return err
			}
			isLost = isLost || !d.erases(at, item.Pointer)
		}
	}
	if isLost {
		in.faults.Flag(proof.Incomplete, at, fmt.Sprintf("The vault has lost what it kept for record %d, and no record says that it was erased.", at))
	}
	for _, mention := range r.Tree.ItemsAt("mentions") {
		if in.checked[mention.Text] {
			continue
		}
		if len(in.checked) == maxCheckedPseudonyms {
			clear(in.checked)
		}
		pseudonym := strings.Clone(mention.Text)
		in.checked[pseudonym], in.unchecked, in.mentionedAt = true, append(in.unchecked, pseudonym), append(in.mentionedAt, at)
	}
	if len(in.unchecked) < pseudonymsAtOnce {
		return nil
	}
	return in.inspectPseudonyms(ctx)
}

func (in *inspection) inspectPseudonyms(ctx context.Context) error {
	pseudonyms, places := in.unchecked, in.mentionedAt
	if in.unchecked, in.mentionedAt = nil, nil; len(pseudonyms) == 0 {
		return nil
	}
	known, err := in.vault.KnowsEach(ctx, pseudonyms)
	if known == nil {
		return in.tolerate(err, places[0], "The vault's pseudonyms are corrupt.")
	}
	for i, pseudonym := range pseudonyms {
		if !known[i] {
			if err := in.tolerate(in.inspectUnknown(ctx, places[i], pseudonym), places[i], "The record of an erasure is corrupt."); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inspection) inspectUnknown(ctx context.Context, at int64, pseudonym string) error {
	by, err := in.vault.ForgottenBy(ctx, pseudonym)
	if err != nil {
		return err
	}
	d, err := in.announcedAt(ctx, by)
	if err != nil {
		return err
	}
	if _, isAnnounced := slices.BinarySearch(d.Pseudonyms, pseudonym); !isAnnounced {
		in.faults.Flag(proof.Altered, at, fmt.Sprintf("The vault has lost a pseudonym, which hides record %d from a search for that person.", at))
	}
	return nil
}

// announcedAt returns what the record at an index destroys, which may be nothing.
func (in *inspection) announcedAt(ctx context.Context, at int64) (*Destruction, error) {
	if d, ok := in.announced[at]; ok {
		return d, nil
	}
	d := new(Destruction)
	for r, err := range in.Records(ctx, span(at, at+1)) {
		if err == nil {
			d, err = destructionOf(r)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(in.announced) == maxAnnouncements {
		clear(in.announced)
	}
	in.announced[at] = d
	return d, nil
}

func (in *inspection) entryOf(r *Stored) (*vault.Entry, error) {
	for in.entry == nil || in.entry.Index < r.Entry.Index {
		placed, err, ok := in.nextEntry()
		if err != nil || !ok {
			return nil, err
		}
		in.entry = &placed
	}
	if in.entry.Index > r.Entry.Index {
		return nil, nil
	}
	return in.vault.Unseal(r.Seal.RecordHash, in.entry.Sealed)
}
