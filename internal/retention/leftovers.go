package retention

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/trail"
)

// leftovers gathers what an erasure leaves in a person's events.
type leftovers struct {
	// spellings are those of the identifiers that masking should have caught.
	spellings [][]byte

	withID, withText, forOthers int
	textFields                  map[string]bool
	unmasked                    []string // event ids
}

const (
	maxUnmasked     = 100
	minSpellingSize = 8
)

var textFields = []string{"changes", "citations", "context", "execution/error", "execution/query", "metadata", "proposal", "rationale", "shown_to_human"}

func newLeftovers(identifiers []string) *leftovers {
	l := &leftovers{textFields: map[string]bool{}}
	for _, identifier := range identifiers {
		for _, reading := range mask.Identify(identifier) {
			if value := strings.TrimPrefix(reading.Value, "+55"); reading.Kind != mask.ID && len(value) >= minSpellingSize {
				l.spellings = append(l.spellings, []byte(value))
			}
		}
	}
	return l
}

func (l *leftovers) visit(p person.Person, r *trail.Stored, e person.Event) {
	if (person.Person{IDs: p.IDs}).IsPartyTo(e.Record) {
		l.withID++
	}
	if len(l.unmasked) < maxUnmasked && slices.ContainsFunc(l.spellings, func(spelling []byte) bool { return bytes.Contains(r.Entry.Record, spelling) }) {
		l.unmasked = append(l.unmasked, r.ID())
	}
	if !e.BelongsTo(p) {
		if p.Is(e.Record.TextAt("actor", "id")) {
			l.forOthers++
		}
		return
	}
	hasText := false
	for _, field := range textFields {
		if n := e.Record.At("/" + field); n != nil && (n.Kind != jsontree.String || n.Text != "[vault]") {
			hasText, l.textFields[strings.ReplaceAll(field, "/", ".")] = true, true
		}
	}
	if hasText {
		l.withText++
	}
}

func (l *leftovers) notes() (notes []Note) {
	add := func(count int, cause, format string, args ...any) {
		events := fmt.Sprintf("%d events", count)
		if count == 1 {
			events = "1 event"
		}
		if count > 0 {
			notes = append(notes, Note{cause, fmt.Sprintf(format, append([]any{events}, args...)...)})
		}
	}
	add(len(l.unmasked), "unmasked", "An identifier was not recognised where it stood in %s, and is in the log itself. Only an ordered removal takes it out: %s.", strings.Join(l.unmasked, ", "))
	add(l.withID, "id", "An id that masking does not treat as personal stays in the log, in %s, and a search by it still finds them.")
	add(l.withText, "text", "Content stays in the log, masked, in %s (%s). A name or other personal data in it that no rule recognised stays too; only expiry or an ordered removal takes it out.",
		strings.Join(slices.Sorted(maps.Keys(l.textFields)), ", "))
	add(l.forOthers, "others", "In %s this person acted for someone else, on them or on their data. Items there that do not mention this person are the other's, and stay.")
	return notes
}
