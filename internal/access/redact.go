package access

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A redactor masks what a caller typed, for one of Trilha's own records. It
// creates no pseudonym and keeps no original.
type redactor struct {
	pseudonyms *trail.Pseudonyms
	rules      *mask.Rules
	mentions   []string
}

func (s *Session) newRedactor(ctx context.Context) *redactor {
	return &redactor{pseudonyms: s.gate.Trail.Pseudonyms(ctx), rules: s.gate.Trail.Masking()}
}

func (r *redactor) find(id mask.Identifier) string {
	pseudonym := r.pseudonyms.Find(id)
	if pseudonym != "" {
		r.mentions = append(r.mentions, pseudonym)
	}
	return pseudonym
}

// isPersonalReading leaves out the readings that most ordinary ids have.
func isPersonalReading(id mask.Identifier) bool { return id.Kind != mask.ID && id.Kind != mask.PixKey }

// bareNumber has the shapes of a phone, CPF or CNPJ with no punctuation, and of a Pix key.
var bareNumber = regexp.MustCompile(`(?i)\b([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{10,13}|[0-9a-z]{12}\d\d)\b`)

// text masks prose. A bare number, which masking needs context for, goes too if
// the trail knows it as somebody's or it passes for one: nothing could erase it later.
func (r *redactor) text(text string) string {
	return bareNumber.ReplaceAllStringFunc(r.rules.Text(text, r.find), func(number string) string {
		if known, ok := r.known(number, func(id mask.Identifier) bool { return id.Kind != mask.ID }); ok {
			return known
		}
		if id := passesFor(number); id.Kind != "" && isPersonalReading(id) {
			return fmt.Sprintf("[%s]", id.Kind)
		}
		return number
	})
}

// passesFor reads a number as masking would if it were declared personal, where
// check digits and area codes must hold. It returns the zero value for any other.
func passesFor(number string) (found mask.Identifier) {
	declared := jsontree.Node{Kind: jsontree.Object}
	declared.Set("personal", jsontree.NewString(number))
	mask.Event(&declared, func(id mask.Identifier) string {
		found = id
		return ""
	})
	return found
}

func (r *redactor) known(term string, counts func(mask.Identifier) bool) (masked string, ok bool) {
	for _, reading := range mask.Identify(term) {
		if !counts(reading) {
			continue
		}
		// Every reading is looked up, so that the record mentions each of them.
		if pseudonym := r.find(reading); pseudonym != "" && !ok {
			masked, ok = fmt.Sprintf("[%s:%s]", reading.Kind, pseudonym), true
		}
	}
	return masked, ok
}

// term masks a value that is searched for. It has no context to go by, so
// whatever could be an identifier is taken for one.
func (r *redactor) term(term string, namesPerson bool) string {
	if pseudonym, ok := mask.ParseMask(term); ok {
		if r.pseudonyms.Exists(pseudonym) {
			r.mentions = append(r.mentions, pseudonym)
		}
		return term
	}
	if masked, ok := r.known(term, func(id mask.Identifier) bool { return namesPerson || id.Kind != mask.ID }); ok {
		return masked
	}
	readings := mask.Identify(term)
	if i := slices.IndexFunc(readings, func(id mask.Identifier) bool { return isPersonalReading(id) || namesPerson && id.Kind == mask.PixKey }); i >= 0 {
		return fmt.Sprintf("[%s]", readings[i].Kind)
	}
	if namesPerson && len(strings.Fields(term)) > 1 {
		return "[personal]" // It is far more likely a name than an id.
	}
	return r.text(term)
}

// query returns the filters of a search that has been accepted.
func (r *redactor) query(params url.Values) map[string]any {
	query := map[string]any{}
	for _, f := range slices.Concat(search.Filters, search.Paging) {
		values := slices.Clone(params[f.Name])
		for i, value := range values {
			switch {
			case f.Name == "where":
				values[i] = r.comparison(value)
			case f.Name == "person" || f.Field != 0:
				values[i] = r.term(value, f.Name == "person")
			}
		}
		if f.Repeatable && len(values) > 0 {
			query[f.Name] = values
		} else if len(values) > 0 {
			query[f.Name] = values[0]
		}
	}
	return query
}

func (r *redactor) comparison(text string) string {
	c, _ := search.ParseComparison(text)
	value := c.Masked(r.rules, r.find)
	if value == c.Value {
		value = r.term(value, false)
	} else {
		value = r.text(value)
	}
	return r.text(c.Path) + c.Operator + value
}
