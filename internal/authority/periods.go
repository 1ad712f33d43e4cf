package authority

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
)

// grace is how long a grant may take to arrive without being after the fact.
const grace = time.Hour

// fold takes entries in the order of the log.
func fold(entries []*entry) (holders Holders) {
	histories := map[string]*history{}
	for _, e := range slices.SortedFunc(slices.Values(corrected(entries)), compareEntries) {
		if histories[e.holder] == nil {
			histories[e.holder] = &history{}
		}
		histories[e.holder].add(e)
	}
	for _, id := range slices.Sorted(maps.Keys(histories)) {
		if h := histories[id]; len(h.grants) > 0 {
			holders = append(holders, trilha.Holder{ID: id, Type: h.holderType, Periods: h.periods()})
		}
	}
	return holders
}

// corrected lays each correction over a copy of what it corrects, as an act does.
func corrected(entries []*entry) (standing []*entry) {
	byID := map[string]*entry{}
	for _, e := range entries {
		// A revocation that points to its grant ends it, and does not unmake it.
		if old := byID[e.corrects]; old != nil && old.isRevocation == e.isRevocation {
			old.correct(e)
			byID[e.EventID] = old
		} else {
			byID[e.EventID] = new(*e)
			standing = append(standing, byID[e.EventID])
		}
	}
	return standing
}

func (e *entry) correct(by *entry) {
	old, given := e.grant, by.grant
	if len(given.Permissions) == 0 {
		given.Permissions = old.Permissions
	}
	e.grant = trilha.Grant{
		Role: cmp.Or(given.Role, old.Role), Permissions: given.Permissions, Limit: cmp.Or(given.Limit, old.Limit), Currency: cmp.Or(given.Currency, old.Currency),
		ValidFrom: cmp.Or(given.ValidFrom, old.ValidFrom), ValidUntil: cmp.Or(given.ValidUntil, old.ValidUntil),
	}
	e.holder, e.recordedAt, e.corrections = cmp.Or(by.holder, e.holder), by.recordedAt, append(e.corrections, by.Citation)
}

func compareEntries(a, b *entry) int {
	return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.Index, b.Index))
}

// A history has one holder's entries, in the order in which they occurred.
type history struct {
	holderType          string
	grants, revocations []*entry
}

func (h *history) add(e *entry) {
	switch h.holderType = cmp.Or(e.holderType, h.holderType); {
	case !e.isRevocation:
		h.grants = append(h.grants, e)
	case e.holder != "" && !act.IsWithheld(e.holder): // Or it could end somebody else's grant.
		h.revocations = append(h.revocations, e)
	}
}

func (e *entry) start() time.Time {
	if e.grant.ValidFrom.IsZero() {
		return e.at
	}
	return e.grant.ValidFrom
}

func (h *history) periods() (periods []trilha.Period) {
	slices.SortStableFunc(h.grants, func(a, b *entry) int { return a.start().Compare(b.start()) })
	spent := map[*entry]bool{}
	for _, g := range h.grants {
		permissions := slices.Compact(slices.Sorted(slices.Values(g.grant.Permissions)))
		if len(permissions) == 0 {
			permissions = []string{""}
		}
		for _, permission := range permissions {
			p := trilha.Period{
				From: g.start().UTC(), Until: g.grant.ValidUntil.UTC(), Permission: permission, Role: g.grant.Role, Limit: g.grant.Limit, Currency: g.grant.Currency,
				GrantedBy: g.by, Grant: g.Citation, Corrections: g.corrections, RecordedAt: g.recordedAt, AfterTheFact: g.recordedAt.Sub(g.start()) > grace,
			}
			if r := h.revocationOf(g, permission, spent); r != nil && (p.Until.IsZero() || !p.Until.Before(r.at)) {
				if spent[r] = spent[r] || r.at.After(p.From); p.Until.IsZero() || r.at.Before(p.Until) {
					p.Until, p.Revocation, p.Corrections = r.at.UTC(), &r.Citation, slices.Concat(g.corrections, r.corrections)
				}
			}
			if p.Until.IsZero() || p.From.Before(p.Until) {
				periods = append(periods, p)
			}
		}
	}
	return periods
}

// revocationOf returns the first that follows g's making or its start. spent has
// those that ended an earlier period.
func (h *history) revocationOf(g *entry, permission string, spent map[*entry]bool) *entry {
	earliest := slices.MinFunc([]time.Time{g.at, g.start()}, time.Time.Compare)
	first, _ := slices.BinarySearchFunc(h.revocations, earliest, func(r *entry, t time.Time) int { return r.at.Compare(t) })
	for _, r := range h.revocations[first:] {
		// A limit is changed by a revocation and a grant at one instant, in either order.
		isHandover := r.at.Equal(g.start()) && spent[r]
		if r.takesAway(g.grant.Role, permission) && (r.at.After(g.start()) || compareEntries(r, g) > 0 && !isHandover) {
			return r
		}
	}
	return nil
}

// takesAway is true of everything for a revocation that names nothing.
func (e *entry) takesAway(role, permission string) bool {
	named := e.grant
	return named.Role == "" && len(named.Permissions) == 0 || named.Role != "" && named.Role == role || slices.Contains(named.Permissions, permission)
}

// Covers reports whether p includes an instant.
func Covers(p trilha.Period, at time.Time) bool {
	return !at.Before(p.From) && (p.Until.IsZero() || at.Before(p.Until))
}

// Records returns those that p rests on.
func Records(p trilha.Period) []trilha.Citation {
	records := append([]trilha.Citation{p.Grant}, p.Corrections...)
	if p.Revocation != nil {
		records = append(records, *p.Revocation)
	}
	return records
}
