package mask

import (
	"slices"
	"strings"
)

// Identify returns every reading of a term by which someone means an
// identifier: eleven digits can be a CPF and a phone. The last reading is
// always the ID.
func Identify(term string) []Identifier {
	var s scanner
	var readings []Identifier
	add := func(spans []span) {
		for _, found := range spans {
			if found.identifies() && !slices.Contains(readings, found.Identifier) {
				readings = append(readings, found.Identifier)
			}
		}
	}
	// A CPF or CNPJ with wrong check digits is a reading too, since it is
	// masked under its key.
	for _, c := range []context{declared, maybePhone, surelyCPF, surelyCNPJ, maybePixKey} {
		add(s.scanWhole(term, c))
	}
	if len(readings) == 0 {
		add(s.scan(term, 0))
	}
	// This is how an entry of seen is read when it is not one identifier.
	if len(s.scanWhole(term, declared)) == 0 {
		add(s.scan(term, strict))
	}
	return append(readings, opaqueID(term))
}

// Spellings returns what the id of a party, subject or flow may look like in a
// record if it was sent as term: the literal, then each masked form whose
// pseudonyms exist. [id:…] is one whatever the rules, since a record may have
// been made under earlier ones.
func (r *Rules) Spellings(term string, p Pseudonyms) []string {
	spellings := []string{term}
	add := func(spelling string) {
		if !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	w := walker{pseudonyms: p, rules: r}
	builtIn := w.scanner.scan(term, strict)
	for _, spans := range [][]span{builtIn, w.withRules(term, strict, builtIn)} {
		// A mask with no pseudonym would match the ids of other people.
		w.mentions = nil
		if masked, _ := w.render(term, spans); len(w.mentions) == len(spans) {
			add(masked)
		}
	}
	readings := Identify(term)
	if len(builtIn) > 0 && !coversAll(term, builtIn) {
		readings = readings[len(readings)-1:]
	}
	for _, reading := range readings {
		if pseudonym := p(reading); pseudonym != "" {
			add(maskOf(reading.Kind, pseudonym))
		}
	}
	return spellings
}

// mentionSeen gives an entry of seen the first reading that Identify would.
func (w *walker) mentionSeen(entry string) {
	if _, hasPseudonym := ParseMask(entry); hasPseudonym || strings.TrimSpace(entry) == "" {
		return
	}
	spans := w.scanner.scanWhole(entry, declared)
	if len(spans) == 0 {
		w.mention(opaqueID(entry))
		spans = w.scanner.scan(entry, strict)
	}
	for _, found := range spans {
		if found.identifies() {
			w.mention(found.Identifier)
		}
	}
}

func opaqueID(text string) Identifier {
	text = strings.TrimSpace(text)
	if len(text) == len(uuidShape) && fits(text, 0, uuidShape) {
		text = strings.ToLower(text)
	}
	return Identifier{ID, text}
}

// PseudonymsIn returns the pseudonyms of the masks in a text from a record.
func PseudonymsIn(text string) (pseudonyms []string) {
	for {
		end := strings.IndexByte(text, ']') + 1
		if end == 0 {
			return pseudonyms
		}
		if pseudonym, ok := ParseMask(text[max(strings.LastIndexByte(text[:end], '['), 0):end]); ok {
			pseudonyms = append(pseudonyms, pseudonym)
		}
		text = text[end:]
	}
}
