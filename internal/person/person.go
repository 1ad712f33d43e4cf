// Package person says which records concern a person, and which of their vault
// items are that person's. Trilha does not link identifiers: a person is only
// ever those that somebody has named.
package person

import (
	"context"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Person is as the log knows them. Only the pseudonyms are ever put in a record.
type Person struct {
	// IDs are in the log as they are, as the id of a party or subject.
	IDs        []string `json:"-"`
	Pseudonyms []string `json:"pseudonyms,omitempty"`
}

var partyFields = []record.Field{record.Actor, record.OnBehalfOf, record.Reviewer, record.Subject}

// Find returns the person that one identifier, in any spelling, stands for.
func Find(ctx context.Context, t *trail.Trail, identifier string) (p Person, err error) {
	identifier = strings.TrimSpace(identifier)
	pseudonyms := t.Pseudonyms(ctx)
	if pseudonym, ok := mask.ParseMask(identifier); ok {
		if pseudonyms.Exists(pseudonym) {
			p.Pseudonyms = []string{pseudonym}
		}
		return p, pseudonyms.Err
	}
	for _, reading := range mask.Identify(identifier) {
		if pseudonym := pseudonyms.Find(reading); pseudonym != "" {
			p.Pseudonyms = append(p.Pseudonyms, pseudonym)
		}
	}
	literal := Person{IDs: []string{identifier}}
	found, err := literal.Records(ctx, t)
	if err != nil {
		return Person{}, err
	}
	if len(found) > 0 {
		p.IDs = literal.IDs
	}
	return p, pseudonyms.Err
}

// Join returns the person whom all of parts stand for.
func Join(parts ...Person) (p Person) {
	for _, part := range parts {
		p.IDs, p.Pseudonyms = append(p.IDs, part.IDs...), append(p.Pseudonyms, part.Pseudonyms...)
	}
	slices.Sort(p.IDs)
	slices.Sort(p.Pseudonyms)
	return Person{slices.Compact(p.IDs), slices.Compact(p.Pseudonyms)}
}

// Records returns, in ascending order, the indexes of the records that may concern p.
func (p Person) Records(ctx context.Context, t *trail.Trail) ([]int64, error) {
	var terms []index.Term
	for _, pseudonym := range p.Pseudonyms {
		terms = append(terms, record.Mention.Term(pseudonym))
	}
	for _, id := range p.IDs {
		for _, field := range partyFields {
			terms = append(terms, field.Term(id))
		}
	}
	return t.Having(ctx, terms)
}

// Is reports whether an id in a record names p.
func (p Person) Is(id string) bool {
	return slices.Contains(p.IDs, id) || slices.ContainsFunc(mask.PseudonymsIn(id), p.Has)
}

// Has reports whether a pseudonym is one of p's.
func (p Person) Has(pseudonym string) bool { return slices.Contains(p.Pseudonyms, pseudonym) }

// IsMentionedIn reports whether a record has one of p's pseudonyms.
func (p Person) IsMentionedIn(r *jsontree.Node) bool { return record.Mention.Any(r, p.Has) }

// IsPartyTo reports whether p is a record's actor, reviewer or subject, or whom it was for or about.
func (p Person) IsPartyTo(r *jsontree.Node) bool {
	return slices.ContainsFunc(partyFields, func(field record.Field) bool { return field.Any(r, p.Is) })
}

// IsIn reports whether an event concerns p in any way. Trilha's own records do not count.
func (p Person) IsIn(r *jsontree.Node) bool {
	return !record.IsSystem(r.TextAt("action")) && (p.IsMentionedIn(r) || p.IsPartyTo(r))
}
