package retention

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// The causes of a deferral.
const (
	causeHold           = "hold"
	causeLegalDuty      = "legal_duty"
	causeMovedMoney     = "moved_money"
	causeAccountability = "accountability"
)

// The sentences have no count, date or action, any of which could betray a confidential one.
var deferralDetails = map[string]string{
	causeHold:           "A hold covers some of this person's data.",
	causeLegalDuty:      "A legal obligation requires keeping some of this person's data.",
	causeMovedMoney:     "Some events moved money, and no retention rule says whether the law requires keeping them. Set a rule for their actions, or erase again stating that there is no legal duty.",
	causeAccountability: "This person approved an act, acted for someone else or read others' data. Their identity in those events stays as long as the records must.",
}

// An erasurePass goes once over a person's records. Its methods need mu.
type erasurePass struct {
	*Keeper
	*erasure
	by trilha.Actor

	// next is the first index that has not been looked at.
	next int64
	// version is the state's when the pass began, and due when an obstacle next ends.
	version int
	due     time.Time

	// causes has each obstacle, with whether the officer may know of it.
	causes map[string]bool
	// kept are the pseudonyms that must stay, and visible those that the officer may know of.
	kept, visible             map[string]bool
	events, items, pseudonyms int
	hasErased                 bool
}

// deferrals speaks of a confidential event only if nothing else would say that
// the erasure waits, and then as of any legal duty.
func (p *erasurePass) deferrals() (notes []Note) {
	for _, cause := range slices.Sorted(maps.Keys(p.causes)) {
		if p.causes[cause] {
			notes = append(notes, Note{cause, deferralDetails[cause]})
		}
	}
	if len(notes) == 0 && len(p.causes) > 0 {
		return []Note{{causeLegalDuty, deferralDetails[causeLegalDuty]}}
	}
	return notes
}

func (p *erasurePass) eraseItems(ctx context.Context, indexes []int64) error {
	d, err := p.plan(ctx, indexes)
	if err != nil || len(d.Items) == 0 {
		return err
	}
	return p.carryOut(ctx, func() ([]trail.Act, error) { return []trail.Act{p.announcement(d)}, nil })
}

func (p *erasurePass) carryOut(ctx context.Context, decide func() ([]trail.Act, error)) (err error) {
	if p.id == "" {
		_, err = decide()
		return err
	}
	receipts, err := p.trail.Erase(ctx, decide)
	p.hasErased = p.hasErased || len(receipts.Receipts) > 0
	return err
}

func (p *erasurePass) announcement(d *trail.Destruction) trail.Act {
	return trail.Act{Action: trail.ActionErased, Actor: p.by, Subject: trilha.Ref{Type: "erasure", ID: p.id}, Metadata: d, IsState: true}
}

// finish takes in the events that came during the pass while later ones wait,
// so that none is left with a pseudonym which no longer leads to it.
func (p *erasurePass) finish(ctx context.Context) error {
	return p.carryOut(ctx, func() ([]trail.Act, error) {
		indexes, err := p.Person.Records(ctx, p.trail)
		if err != nil {
			return nil, err
		}
		from, _ := slices.BinarySearch(indexes, p.next)
		d, err := p.plan(ctx, indexes[from:])
		if err != nil {
			return nil, err
		}
		if err := p.planPseudonyms(ctx, d); err != nil {
			return nil, err
		}
		var acts []trail.Act
		if len(d.Items)+len(d.Pseudonyms) > 0 || len(p.causes) == 0 && !p.hasErased {
			acts = append(acts, p.announcement(d))
		}
		outcome := trail.Act{Action: erasureCompleted, Actor: p.by, Subject: trilha.Ref{Type: "erasure", ID: p.id}, IsState: true}
		if len(p.causes) > 0 {
			outcome.Action, outcome.Metadata = erasureDeferred, map[string][]string{"causes": slices.Sorted(maps.Keys(p.causes))}
		}
		if len(p.causes) == 0 || p.end == 0 {
			acts = append(acts, outcome)
		}
		return acts, nil
	})
}

func (p *erasurePass) planPseudonyms(ctx context.Context, d *trail.Destruction) (err error) {
	shield := p.newShield(ctx)
	if slices.ContainsFunc(p.Person.Pseudonyms, shield.needs) {
		p.causes[causeHold] = true
	}
	for cause := range p.causes {
		if cause != causeAccountability {
			return nil
		}
	}
	for _, pseudonym := range p.Person.Pseudonyms {
		if !p.kept[pseudonym] && shield.known.Exists(pseudonym) {
			if d.Pseudonyms = append(d.Pseudonyms, pseudonym); p.visible[pseudonym] {
				p.pseudonyms++
			}
		}
	}
	d.Pseudonyms, err = p.withAliases(ctx, d.Pseudonyms)
	return cmp.Or(shield.known.Err, err)
}

func (p *erasurePass) plan(ctx context.Context, indexes []int64) (*trail.Destruction, error) {
	d, shield := &trail.Destruction{Cause: "requested", Reason: p.Reason}, p.newShield(ctx)
	now, _ := p.now()
	p.version = cmp.Or(p.version, p.state.version)
	for r, err := range p.trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return nil, err
		}
		if p.next = r.Entry.Index + 1; !p.Person.IsIn(&r.Tree) {
			continue
		}
		if !p.covers(r.Entry.Index) {
			// Without its pseudonyms, a later request could not find this event.
			p.noteMentions(r, p.kept)
			continue
		}
		entry, err := p.trail.VaultEntry(ctx, r)
		if err != nil {
			return nil, err
		}
		p.planRecord(d, r, entry, shield, now)
	}
	return d, shield.known.Err
}

func (p *erasurePass) noteMentions(r *trail.Stored, in map[string]bool) {
	for _, pseudonym := range p.Person.Pseudonyms {
		if record.Mention.Any(&r.Tree, func(mention string) bool { return mention == pseudonym }) {
			in[pseudonym] = true
		}
	}
}

func (p *erasurePass) planRecord(d *trail.Destruction, r *trail.Stored, entry *vault.Entry, shield *shield, now time.Time) {
	claims, life := person.Event{Record: &r.Tree, Vault: entry}.Claims(p.Person), p.lifeOf(r)
	isMentioned, isConfidential := p.Person.IsMentionedIn(&r.Tree), p.opts.IsConfidential(r.Action())
	if !isMentioned && !slices.Contains(claims, person.Theirs) {
		return
	}
	wait := func(cause string, until time.Time) {
		p.causes[cause], p.due = p.causes[cause] || !isConfidential, earliest(p.due, until)
	}
	switch {
	case shield.covers(r) || slices.ContainsFunc(p.Person.Pseudonyms, shield.holdsPerson):
		// The request says that its identifiers are one person, so a hold on any is on all.
		wait(causeHold, never)
		return
	case life.LegalDuty && !now.After(life.PersonalUntil):
		wait(causeLegalDuty, life.PersonalUntil)
		return
	case !life.IsRuled && isConfidential:
		// The officer cannot weigh what they cannot see, so this waits for a rule.
		wait(causeLegalDuty, never)
		return
	case !life.IsRuled && !p.NoLegalDuty && r.Tree.Get("execution", "amount") != nil && (!entry.IsErased() || slices.Contains(claims, person.Theirs)):
		wait(causeMovedMoney, never)
		return
	}

	var pointers []string
	for i, item := range entry.Items {
		if claims[i] == person.Accountable && !now.After(life.Until) {
			wait(causeAccountability, life.Until)
			for _, pseudonym := range item.Mentions {
				p.kept[pseudonym] = true
			}
		} else if claims[i] != person.Others {
			pointers = append(pointers, item.Pointer)
		}
	}
	// The fingerprint goes even if no item does: it could confirm a guess at who was seen.
	if len(pointers) > 0 || !entry.IsErased() {
		d.AddItems(r.Entry.Index, pointers)
	}
	if !isConfidential {
		p.events, p.items = p.events+min(len(pointers), 1), p.items+len(pointers)
		p.noteMentions(r, p.visible)
	}
}
