// Package mask finds personal data and credentials in an event and replaces
// them. docs/masking.md says what it recognises.
//
// There are three layers. A context says what the keys around a value tell
// about it. A scanner finds the spans of one text that must be hidden. A walker
// takes both through an event, and notes the originals for the vault.
package mask

import (
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A Kind is a sort of identifier.
type Kind string

// The kinds of identifier. ID is an opaque one, listed in an event's seen or named by a rule.
const (
	CPF    Kind = "cpf"
	CNPJ   Kind = "cnpj"
	Email  Kind = "email"
	Phone  Kind = "phone"
	PixKey Kind = "pix_key"
	Card   Kind = "card"
	IBAN   Kind = "iban"
	ID     Kind = "id"
)

// What is hidden but identifies nobody, and so has no pseudonym.
const (
	personal Kind = "personal"
	secret   Kind = "secret"
)

const (
	personalMask = "[personal]"
	secretMask   = "[secret]"
	vaultMask    = "[vault]"
)

// An Identifier is normalised: all of its spellings have the same Value.
type Identifier struct {
	Kind  Kind
	Value string
}

// Pseudonyms gives an identifier's pseudonym, 16 characters of [a-z0-9], or ""
// if it has none. The mask is then the kind alone, and no mention is made.
type Pseudonyms func(Identifier) string

// A Change is a value that masking changed.
type Change struct {
	// Pointer is the value's JSON Pointer in the masked record.
	Pointer string
	// Original is its canonical JSON, with [secret] in place of any credential.
	Original []byte
	// Mentions are the sorted, distinct pseudonyms found in it.
	Mentions []string
}

// A Result is what masking did to an event.
type Result struct {
	// Changes never overlap. Putting each Original back gives the event as it
	// was sent, less its credentials and seen.
	Changes []Change
	// Mentions are the sorted, distinct pseudonyms found anywhere in the event.
	Mentions []string
	// Seen are those of the Mentions that came from seen.
	Seen []string
	// Changed is whether the record differs from the event, which it can with
	// no Change: a credential and seen are discarded.
	Changed bool
}

// Event is [Rules.Event] with the built-in rules alone.
func Event(event *jsontree.Node, p Pseudonyms) Result { return (*Rules)(nil).Event(event, p) }

// Text is [Rules.Text] with the built-in rules alone.
func Text(text string, p Pseudonyms) string { return (*Rules)(nil).Text(text, p) }

// Event masks a validated event in place.
func (r *Rules) Event(event *jsontree.Node, p Pseudonyms) Result {
	w := walker{pseudonyms: p, rules: r}
	if r != nil {
		w.paths = r.paths
	}
	if seen := event.Get("seen"); seen != nil {
		for i := range seen.Items {
			w.mentionSeen(seen.Items[i].Text)
		}
		event.Delete("seen")
		w.discarded = true
	}
	seen := distinct(w.mentions)
	w.fields(event, eventFields, 0)
	result := w.commit(event)
	result.Seen = seen
	return result
}

// Text masks free text, such as a reason or an error.
func (r *Rules) Text(text string, p Pseudonyms) string {
	w := walker{pseudonyms: p, rules: r}
	masked, _ := w.render(text, w.scan(text, 0))
	return masked
}

// Unmistakable reports whether text holds something that would be masked
// wherever it stood, and the kind of the first: a formatted CPF, an e-mail, or
// a credential, whose kind is "secret".
func Unmistakable(text string) (Kind, bool) {
	var s scanner
	if spans := s.scan(text, strict); len(spans) > 0 {
		return spans[0].Kind, true
	}
	return "", false
}

const pseudonymLength = 16

var identifierKinds = []Kind{CPF, CNPJ, Email, Phone, PixKey, Card, IBAN, ID}

// ParseMask reads the pseudonym out of a mask such as [cpf:k3f9a27qm2xd4t8b].
func ParseMask(term string) (pseudonym string, ok bool) {
	inner, opened := strings.CutPrefix(strings.TrimSpace(term), "[")
	inner, closed := strings.CutSuffix(inner, "]")
	kind, pseudonym, _ := strings.Cut(inner, ":")
	if !opened || !closed || !slices.Contains(identifierKinds, Kind(kind)) ||
		len(pseudonym) != pseudonymLength || !all(pseudonym, lower|digit) {
		return "", false
	}
	return pseudonym, true
}

func maskOf(kind Kind, pseudonym string) string {
	if pseudonym == "" {
		return "[" + string(kind) + "]"
	}
	return "[" + string(kind) + ":" + pseudonym + "]"
}
