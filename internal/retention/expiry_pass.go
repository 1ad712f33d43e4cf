package retention

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// An expiryPass goes once over the log.
type expiryPass struct {
	*Keeper
	Expiry
	// released keeps a dry run from counting a pseudonym twice.
	released map[string]bool
}

// A blockPlan is what is due in one block.
type blockPlan struct {
	removed, erased trail.Destruction
	// mentions are the pseudonyms that may be needed no longer.
	mentions map[string]bool
	next     time.Time
	// expiring are the records whose due data is gone once the plan is carried out.
	expiring record.Ranges
}

// expireBlock returns when the block next needs to be read.
func (p *expiryPass) expireBlock(ctx context.Context, first, end int64) (next time.Time, err error) {
	// A young block need not be read, nor keep other servers waiting.
	err = p.withState(ctx, func(s *state) error {
		next = s.earliestStart(first, end).Add(s.rules.shortestLife())
		return nil
	})
	if err != nil || !p.At.After(next) {
		return next, err
	}
	err = p.decide(ctx, func(ctx context.Context, _ *state) error {
		plan, err := p.planBlock(ctx, first, end)
		if err != nil {
			return err
		}
		next = plan.next
		return p.carryOut(ctx, plan)
	})
	return next, err
}

func (p *expiryPass) planBlock(ctx context.Context, first, end int64) (*blockPlan, error) {
	plan := &blockPlan{removed: trail.Destruction{Cause: trail.CauseExpired}, erased: trail.Destruction{Cause: trail.CauseExpired}, mentions: map[string]bool{}, next: never}
	if plan.expiring = (record.Ranges{{first, end - 1}}); p.DryRun {
		plan.expiring[0][0] = 0 // The blocks before it would be done by now.
	}
	shield := p.newShield(ctx)
	for r, err := range p.trail.Records(ctx, record.Ranges{{first, end - 1}}.All()) {
		if err != nil {
			return nil, err
		}
		if err := p.planRecord(ctx, plan, r, shield); err != nil {
			return nil, err
		}
	}
	return plan, shield.known.Err
}

func (p *expiryPass) planRecord(ctx context.Context, plan *blockPlan, r *trail.Stored, shield *shield) error {
	life := p.lifeOf(r)
	switch {
	case !life.IsRuled:
		return nil
	case !p.At.After(life.PersonalUntil):
		plan.next = earliest(plan.next, life.PersonalUntil)
		return nil
	case shield.covers(r):
		p.Held++
		return nil
	}
	record.Mention.Any(&r.Tree, func(pseudonym string) bool {
		plan.mentions[strings.Clone(pseudonym)] = true
		return false
	})
	if p.At.After(life.Until) {
		plan.removed.Ranges.Add(r.Entry.Index)
		p.Records[strings.Clone(r.Action())]++
		return nil
	}
	plan.next = earliest(plan.next, life.Until)
	entry, err := p.trail.VaultEntry(ctx, r)
	if err != nil {
		return err
	}
	var pointers []string
	for _, item := range entry.Items {
		if !item.IsErased() && !isAccountable(r, entry, item) {
			pointers = append(pointers, item.Pointer)
		}
	}
	if len(pointers) > 0 || !entry.IsErased() {
		plan.erased.AddItems(r.Entry.Index, pointers)
		p.Personal[strings.Clone(r.Action())]++
	}
	return nil
}

func isAccountable(r *trail.Stored, entry *vault.Entry, item vault.Item) bool {
	return person.Event{Record: &r.Tree, Vault: entry}.IsAccountable(item.Pointer, person.Person{})
}

func (p *expiryPass) carryOut(ctx context.Context, plan *blockPlan) error {
	maps.DeleteFunc(plan.mentions, func(pseudonym string, _ bool) bool { return p.released[pseudonym] })
	release, err := p.newRelease(ctx, plan.mentions, plan.removed.Ranges, plan.expiring, p.At)
	if err != nil || len(plan.removed.Ranges)+len(plan.erased.Items)+len(release.pseudonyms) == 0 {
		return err
	}
	decide := func() (acts []trail.Act, err error) {
		if plan.erased.Pseudonyms, err = release.confirm(ctx); err != nil {
			return nil, err
		}
		p.Pseudonyms += len(plan.erased.Pseudonyms)
		if len(plan.removed.Ranges) > 0 {
			acts = append(acts, trail.Act{Action: trail.ActionRemoved, Metadata: plan.removed, IsState: true})
		}
		if len(plan.erased.Items)+len(plan.erased.Pseudonyms) > 0 {
			acts = append(acts, trail.Act{Action: trail.ActionErased, Metadata: plan.erased, IsState: true})
		}
		return acts, nil
	}
	switch {
	case p.DryRun:
		_, err = decide()
		for _, pseudonym := range plan.erased.Pseudonyms {
			p.released[pseudonym] = true
		}
	case len(plan.removed.Ranges) > 0:
		_, err = p.trail.Remove(ctx, decide)
	default:
		_, err = p.trail.Erase(ctx, decide)
	}
	return err
}
