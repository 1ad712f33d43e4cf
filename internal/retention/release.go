package retention

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
)

// A release is the pseudonyms that no living personal data needs any more.
type release struct {
	*Keeper
	pseudonyms []string
	// size is that of the log which they were checked against.
	size int64
}

// newRelease needs mu. It picks among candidates. The records in going are as good
// as gone, and so is the personal data that is due in those in expiring.
func (k *Keeper) newRelease(ctx context.Context, candidates map[string]bool, going, expiring record.Ranges, now time.Time) (*release, error) {
	r, shield := &release{Keeper: k, size: k.trail.Head().Size}, k.newShield(ctx)
	for _, e := range k.state.erasures {
		for _, pseudonym := range e.Person.Pseudonyms {
			delete(candidates, pseudonym) // The erasure sees to it.
		}
	}
	for _, pseudonym := range slices.Sorted(maps.Keys(candidates)) {
		if shield.needs(pseudonym) || !shield.known.Exists(pseudonym) {
			continue
		}
		isNeeded, err := k.isNeeded(ctx, pseudonym, going, expiring, shield, now)
		if err != nil {
			return nil, err
		}
		if !isNeeded {
			r.pseudonyms = append(r.pseudonyms, pseudonym)
		}
	}
	return r, shield.known.Err
}

func (k *Keeper) isNeeded(ctx context.Context, pseudonym string, going, expiring record.Ranges, shield *shield, now time.Time) (bool, error) {
	indexes, err := k.trail.Having(ctx, []index.Term{record.Mention.Term(pseudonym)})
	if err != nil {
		return false, err
	}
	indexes = slices.DeleteFunc(indexes, going.Has)
	slices.Reverse(indexes) // The newest is the likeliest to need it.
	for r, err := range k.trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return false, err
		}
		life := k.lifeOf(r)
		if record.IsSystem(r.Action()) {
			continue
		}
		if !life.IsRuled || !now.After(life.PersonalUntil) || shield.covers(r) {
			return true, nil
		}
		entry, err := k.trail.VaultEntry(ctx, r)
		if err != nil {
			return false, err
		}
		// An original that is due may yet be saved by a hold or a rule, and an erasure must then find it.
		if slices.ContainsFunc(entry.Items, func(item vault.Item) bool {
			return slices.Contains(item.Mentions, pseudonym) && (!expiring.Has(r.Entry.Index) || !now.After(life.Until) && isAccountable(r, entry, item))
		}) {
			return true, nil
		}
	}
	return false, nil
}

// confirm is called while appends wait. It leaves out those that have been used since.
func (r *release) confirm(ctx context.Context) ([]string, error) {
	pseudonyms := slices.Clone(r.pseudonyms)
	if len(pseudonyms) == 0 {
		return nil, nil
	}
	terms := make([]index.Term, len(pseudonyms))
	for i, pseudonym := range pseudonyms {
		terms[i] = record.Mention.Term(pseudonym)
	}
	indexes, err := r.trail.Having(ctx, terms)
	if err != nil {
		return nil, err
	}
	from, _ := slices.BinarySearch(indexes, r.size)
	for later, err := range r.trail.Records(ctx, slices.Values(indexes[from:])) {
		if err != nil {
			return nil, err
		}
		pseudonyms = slices.DeleteFunc(pseudonyms, func(pseudonym string) bool {
			return !record.IsSystem(later.Action()) && record.Mention.Any(&later.Tree, func(mention string) bool { return mention == pseudonym })
		})
	}
	return r.withAliases(ctx, pseudonyms)
}

// withAliases needs mu, and appends to wait. A hold makes a pseudonym for every
// reading of an identifier, and its record names them together, so one that was
// left would lead back to the others. It adds those that nothing else uses.
func (k *Keeper) withAliases(ctx context.Context, pseudonyms []string) ([]string, error) {
	all, shield := slices.Clone(pseudonyms), k.newShield(ctx)
	for _, hold := range k.state.holds {
		if !slices.ContainsFunc(hold.Pseudonyms, func(pseudonym string) bool { return slices.Contains(pseudonyms, pseudonym) }) {
			continue
		}
		for _, alias := range hold.Pseudonyms {
			if slices.Contains(all, alias) || shield.needs(alias) || !shield.known.Exists(alias) {
				continue
			}
			isUsed, err := k.isInAnEvent(ctx, alias)
			if err != nil {
				return nil, err
			}
			if !isUsed {
				all = append(all, alias)
			}
		}
	}
	slices.Sort(all)
	return all, shield.known.Err
}

func (k *Keeper) isInAnEvent(ctx context.Context, pseudonym string) (bool, error) {
	indexes, err := k.trail.Having(ctx, []index.Term{record.Mention.Term(pseudonym)})
	if err != nil {
		return false, err
	}
	for r, err := range k.trail.Records(ctx, slices.Values(indexes)) {
		if err != nil || !record.IsSystem(r.Action()) {
			return true, err
		}
	}
	return false, nil
}
