package mask

import (
	"slices"
	"strings"
)

// This file finds the spans of custom rules. They come from a scan of their
// own and are added to the built-in ones, so a rule can never unmask anything.

// withRules adds the custom rules' spans to the built-in spans of a text.
func (w *walker) withRules(text string, c context, builtIn []span) []span {
	if w.rules == nil {
		return builtIn
	}
	return w.addRuled(text, c, builtIn)
}

func (w *walker) addRuled(text string, c context, builtIn []span) []span {
	if isPadding(text) || isMask(text) {
		return builtIn
	}
	if w.ruleScanner == nil {
		w.ruleScanner = &scanner{rules: w.rules}
	}
	s := w.ruleScanner
	s.spans = s.spans[:0]
	if len(w.rules.patterns) > 0 || len(w.rules.keys) > 0 && mayHoldSomething(text) {
		s.read(text, c&^(byKey|ruled), maxDecodings)
	}
	if c&inherited != 0 {
		s.addAs(text, 0, len(text), c)
	}
	isIdentifier := coversAll(text, builtIn) && builtIn[0].identifies()
	s.spans = slices.DeleteFunc(s.spans, func(found span) bool {
		// What is known to be a CPF, say, needs no second pseudonym that its
		// erasure in another spelling would leave behind.
		_, isKnown := slices.BinarySearchFunc(builtIn, found, compareSpans)
		return found.identifies() && (found.Kind != ID || isKnown || isIdentifier && found.end-found.start == len(text))
	})
	if len(s.spans) == 0 {
		return builtIn
	}
	s.spans = append(s.spans, builtIn...)
	sortSpans(s.spans)
	// Spans that cross become [personal], by which an id could not be found.
	if c&strict != 0 && anyCross(s.spans) {
		s.addAs(text, 0, len(text), asID)
		sortSpans(s.spans)
	}
	return slices.Compact(s.spans)
}

func anyCross(spans []span) bool {
	end := 0
	for _, next := range spans {
		if next.start < end && next.end > end {
			return true
		}
		end = max(end, next.end)
	}
	return false
}

// addAs hides text[start:end] by the strongest of the effects in c.
func (s *scanner) addAs(text string, start, end int, c context) {
	found := span{start, end, Identifier{Kind: personal}}
	if id := opaqueID(text[start:end]); c&asSecret != 0 {
		found.Kind = secret
	} else if c&(asID|strict) != 0 && id.Value != "" {
		found.Identifier = id
	}
	s.spans = append(s.spans, found)
}

// matchPatterns adds the spans of the patterns.
func (s *scanner) matchPatterns(c context) {
	for _, rule := range s.rules.patterns {
		for _, match := range rule.FindAllStringSubmatchIndex(s.text, -1) {
			if len(match) > 2 && match[2] >= 0 {
				match = match[2:]
			}
			if match[0] < match[1] {
				s.addAs(s.text, match[0], match[1], rule.effect|c&strict)
			}
		}
	}
}

// under is underPath for a key inside a text, where a custom key works as a
// built-in one does.
func (s *scanner) under(c context, path string) (context, key) {
	inner, last := c.underPath(path)
	switch effect := s.rules.forKey(path); {
	case effect&asSecret != 0:
		inner |= isSecret
	case effect != 0:
		inner |= isPersonal | effect
	}
	return inner, last
}

// unquotedIDEnd takes one word, without the punctuation that ends a sentence.
func unquotedIDEnd(text string, i int) int {
	end := i
	for end < len(text) && !is(text, end, space|quote|closing) && strings.IndexByte(`,;&<\`, text[end]) < 0 {
		end++
	}
	return i + len(strings.TrimRight(text[i:end], ".!?"))
}
