// Package authority works out who held which permission when, from a trail's
// authority.granted and authority.revoked events.
package authority

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// The actions that authority is folded from.
const (
	Granted = "authority.granted"
	Revoked = "authority.revoked"
)

// A Ledger keeps what it has read of one trail's grants, which are never removed.
// The zero value is ready, and safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	size    int64
	entries []*entry
	holders Holders
}

// Holders are all who were ever granted anything, by id. They never change.
type Holders []trilha.Holder

// An entry is a grant or a revocation.
type entry struct {
	trilha.Citation
	isRevocation           bool
	holder, holderType, by string
	corrects               string
	corrections            []trilha.Citation
	at, recordedAt         time.Time
	grant                  trilha.Grant
}

// Holders reads what t has gained since the last call.
func (l *Ledger) Holders(ctx context.Context, t *trail.Trail) (Holders, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := t.Head().Size
	found, err := t.Having(ctx, []index.Term{record.Action.Term(Granted), record.Action.Term(Revoked)})
	if err != nil {
		return nil, err
	}
	var added []*entry
	for r, err := range t.Records(ctx, slices.Values(slices.DeleteFunc(found, func(i int64) bool { return i < l.size || i >= size }))) {
		if err != nil {
			return nil, err
		}
		if r.Action() == Granted || r.Action() == Revoked {
			added = append(added, readEntry(r))
		}
	}
	if l.size = size; len(added) > 0 {
		l.entries = append(l.entries, added...)
		l.holders = fold(l.entries)
	}
	return l.holders, nil
}

func readEntry(r *trail.Stored) *entry {
	// A copy, or each would keep its whole record in memory.
	text := func(path ...string) string { return strings.Clone(r.Tree.TextAt(path...)) }
	e := &entry{
		Citation: trilha.Citation{Index: r.Entry.Index, EventID: r.ID()}, isRevocation: r.Action() == Revoked,
		holder: text("subject", "id"), holderType: text("subject", "type"), by: text("actor", "id"), corrects: text("corrects"),
		at: r.Time(), recordedAt: r.Seal.RecordedAt,
		grant: trilha.Grant{Role: text("grant", "role"), Limit: text("grant", "limit"), Currency: text("grant", "currency")},
	}
	for _, permission := range r.Tree.ItemsAt("grant", "permissions") {
		e.grant.Permissions = append(e.grant.Permissions, strings.Clone(permission.Text))
	}
	// A recorded time is valid, and an absent one gives zero.
	e.grant.ValidFrom, _ = time.Parse(time.RFC3339, text("grant", "valid_from"))
	e.grant.ValidUntil, _ = time.Parse(time.RFC3339, text("grant", "valid_until"))
	return e
}

// Of returns the periods of one holder.
func (h Holders) Of(id string) []trilha.Period {
	if i, found := slices.BinarySearchFunc(h, id, func(holder trilha.Holder, id string) int { return strings.Compare(holder.ID, id) }); found {
		return h[i].Periods
	}
	return nil
}
