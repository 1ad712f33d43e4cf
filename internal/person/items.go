package person

import (
	"regexp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
)

// A Claim is what an erasure of a person means for one vault item.
type Claim int

// The claims.
const (
	// Others is an item of somebody else's. It stays.
	Others Claim = iota
	// Theirs is an item to erase.
	Theirs
	// Accountable is their identity as one who approved, acted for someone else or
	// read others' data. It stays as long as the record must.
	Accountable
)

// An Event is a record with its vault entry.
type Event struct {
	Record *jsontree.Node
	Vault  *vault.Entry
}

// personTypes are the subject types that mean a person.
var personTypes = strings.Fields(`user customer person client employee candidate patient member holder account_holder
	usuario usuário cliente pessoa titular funcionario funcionário candidato paciente correntista`)

// actsForOthers reports whether actor acted for another person, on one, or on one's data.
func (e Event) actsForOthers(actor Person) bool {
	isOther := func(id string) bool { return id != "" && !actor.Is(id) }
	subject, subjectType := e.Record.TextAt("subject", "id"), strings.ToLower(e.Record.TextAt("subject", "type"))
	isPerson := slices.Contains(personTypes, subjectType) || subjectType == "" && len(mask.PseudonymsIn(subject)) > 0
	return isOther(e.Record.TextAt("on_behalf_of", "id")) || isPerson && isOther(subject) ||
		slices.ContainsFunc(e.Vault.Seen, func(pseudonym string) bool { return !actor.Has(pseudonym) })
}

// BelongsTo reports whether e is p's own: p is its subject, or whom it was for,
// or its actor acting for nobody else.
func (e Event) BelongsTo(p Person) bool {
	return p.Is(e.Record.TextAt("subject", "id")) || p.Is(e.Record.TextAt("on_behalf_of", "id")) ||
		p.Is(e.Record.TextAt("actor", "id")) && !e.actsForOthers(p)
}

// IsAccountable reports whether the item at pointer says who answers for the act.
// actor may add to what the record itself says of who the actor is.
func (e Event) IsAccountable(pointer string, actor Person) bool {
	id := e.Record.TextAt("actor", "id")
	return pointer == "/reviewer/id" || pointer == "/actor/id" && e.actsForOthers(Join(actor, Person{[]string{id}, mask.PseudonymsIn(id)}))
}

var identityPointer = regexp.MustCompile(`^/(actor|on_behalf_of|reviewer|subject|about/\d+)/id$`)

// Claims returns p's claim to each of e's vault items.
func (e Event) Claims(p Person) []Claim {
	isOwn, otherParties := e.BelongsTo(p), map[string]bool{}
	for _, field := range partyFields {
		field.Any(e.Record, func(id string) bool {
			for _, pseudonym := range mask.PseudonymsIn(id) {
				otherParties[pseudonym] = true
			}
			return false
		})
	}
	// isAnothers knows only the parties. Any other identifier may be p's own, unnamed.
	isAnothers := func(item vault.Item) bool {
		if identityPointer.MatchString(item.Pointer) {
			return true
		}
		isPart := e.Record.At(item.Pointer).Text != "[vault]"
		return isPart && len(item.Mentions) > 0 && !slices.ContainsFunc(item.Mentions, func(pseudonym string) bool { return !otherParties[pseudonym] })
	}
	claims := make([]Claim, len(e.Vault.Items))
	for i, item := range e.Vault.Items {
		switch mentionsThem := slices.ContainsFunc(item.Mentions, p.Has); {
		case item.IsErased():
		case mentionsThem && e.IsAccountable(item.Pointer, p):
			claims[i] = Accountable
		case mentionsThem, isOwn && !isAnothers(item):
			claims[i] = Theirs
		}
	}
	return claims
}

// Roles names the ways in which p is in e. "mention" is given only if there is no other.
func (e Event) Roles(p Person) (roles []string) {
	for _, party := range []string{"actor", "on_behalf_of", "reviewer"} {
		if p.Is(e.Record.TextAt(party, "id")) {
			roles = append(roles, party)
		}
	}
	if record.Subject.Any(e.Record, p.Is) {
		roles = append(roles, "subject")
	}
	if slices.ContainsFunc(e.Vault.Seen, p.Has) {
		roles = append(roles, "seen")
	}
	if len(roles) == 0 && p.IsMentionedIn(e.Record) {
		roles = []string{"mention"}
	}
	return roles
}
