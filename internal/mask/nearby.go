package mask

import "strings"

// How many words away a word still speaks of a value.
const (
	wordsBefore   = 6
	wordsAfter    = 4
	adjacentWords = 2
	maxGapBytes   = 160

	wordBytes = alnum | nonASCII | joiner
)

var (
	prepositions = setOf("de da do of")
	// linkingVerbs may stand between a name and its value: a senha agora é 4471.
	linkingVerbs = setOf("era foi será seria ficou agora atual nova antiga provisória temporária was now")
)

// contextAt returns the context of the candidate text[start:end]. Its own key
// comes first, then the nearest word that says anything, then the keys above.
func (s *scanner) contextAt(start, end int) context {
	outer := s.scope().context
	if s.strict {
		// In an id, only the cpf of cpf-12345678909 is enough.
		c, _ := s.wordsBefore(start, 1)
		if c&(surelyCPF|surelyCNPJ) != 0 {
			return maybeTaxID
		}
		return opaque
	}
	for len(s.cells) > 0 && s.cells[0].end <= start {
		s.cells = s.cells[1:]
	}
	own := s.assigned
	if len(s.cells) > 0 && s.cells[0].start <= start {
		own = s.cells[0]
	}
	if own.start <= start && start < own.end {
		if own.decisive && start-own.start < len(`"+(`) || own.context&(clues|serial) != 0 && own.context != outer {
			return own.context
		}
	}
	if c, said := s.wordsBefore(start, wordsBefore); said {
		return c
	}
	if c := s.wordsAfter(end); c != 0 {
		return c
	}
	// The id key of a text is not that of each number in its sentences.
	if is(s.text, start-1, space) && len(s.scopes) == 1 && start > 1 || is(s.text, end, space) && is(s.text, end+1, letter) {
		outer &^= opaque | serial
	}
	return outer
}

// wordsBefore reports what the words before start say, if they say anything.
func (s *scanner) wordsBefore(start, limit int) (c context, said bool) {
	text, floor := s.text, max(start-maxGapBytes, 0)
	var phrase key
	// "fatura 4532…" is an invoice, but "fatura do 4532…" is not.
	preposition := false
	for distance := 0; distance < limit; {
		for start > max(floor, s.lastEnd) && !is(text, start-1, wordBytes) {
			start--
		}
		if start <= s.lastEnd && s.lastEnd > 0 && phrase.any&(pixWord|chaveWord) == 0 {
			// The next in a list is of the same kind.
			if distance == 0 {
				return s.lastContext & clues &^ (surelyCPF | surelyCNPJ | surelyPhone), s.lastContext&clues != 0
			}
			c = s.lastContext & maybeTaxID
			return c, c != 0 && distance <= adjacentWords
		}
		if start <= max(floor, s.lastEnd) {
			break
		}
		end := start
		start = skipBack(text, end, wordBytes)
		k := readKey(text[start:end])
		if end-start == 1 && hasPrefixFold(text[max(end-len("C.P.F"), 0):], "C.P.F") {
			k = readKey("cpf")
		}
		if c = k.clues(); c != 0 {
			if distance > adjacentWords {
				c &^= surelyCPF | surelyCNPJ
			}
			return c &^ (surelyPhone | maybeUnpadded), true
		}
		if k.is(serialWord|idWord|keyQualifier|tokenQualifier) && !phrase.is(pixWord|chaveWord) {
			return s.negative(k, distance == 0 && !preposition, start)
		}
		if phrase.any |= k.any; phrase.is(chaveWord) || phrase.is(keyWord) && phrase.is(pixWord) {
			return pixKeyClues, true
		}
		if k.is(pixWord) && distance <= adjacentWords {
			phrase.words = 1
		}
		preposition = preposition || prepositions[text[start:end]]
		if k.words > 0 || has(text[start:end], digit) {
			distance++
		}
	}
	if phrase.words > 0 { // meu pix é 11987654321
		return maybeTaxID | maybePhone, true
	}
	return 0, false
}

// negative is the context after a word such as pedido, which starts at start.
func (s *scanner) negative(k key, adjacent bool, start int) (context, bool) {
	switch {
	case !adjacent:
		return 0, true
	case k.is(serialWord):
		return serial, true
	}
	// "tax id" and "document id" are one name.
	end := skipBack(s.text, start, blank)
	if c := readKey(s.text[skipBack(s.text, end, wordBytes):end]).clues() & maybeTaxID; c != 0 {
		return c, true
	}
	return opaque, true
}

// wordsAfter reads on to the end of the clause: "12345678909 é o meu CPF".
func (s *scanner) wordsAfter(end int) context {
	text := upTo(s.text, end, maxGapBytes)
	for range wordsAfter {
		for is(text, end, blank) || at(text, end) == '(' {
			end++
		}
		start := end
		end = skip(text, start, wordBytes)
		k := readKey(text[start:end])
		if start == end || k.is(serialWord|idWord) || has(text[start:end], digit) {
			break
		}
		c := k.clues() & (declared | maybePixKey)
		if k.is(chaveWord) && strings.Contains(strings.ToLower(upTo(text, end, len(" pix"))[end:]), "pix") {
			c = pixKeyClues
		}
		// A word that has a number after it speaks of that one.
		if next := skipTo(text, end, alnum); c != 0 && !is(text, next, digit) {
			return c
		}
	}
	return 0
}

// afterItsName hides a word with a digit that directly follows a name for a
// credential or a document: "senha 4471", "RG 20.621.593-9".
func (s *scanner) afterItsName(i int) int {
	text := s.text
	if s.strict || i < s.tokenTo {
		return 0
	}
	start := i
	for start > s.tokenTo && !is(text, start-1, space) {
		start--
	}
	s.tokenTo = skipTo(text, i, space)
	if s.tokenTo-start < len("1234") || !is(text, start-1, blank) || is(text, start, quote|opening) {
		return 0
	}
	var k key
	for end, tries := start, 0; k.words == 0 && tries < 3 && is(text, end-1, blank); tries++ {
		nameEnd := skipBack(text, end, blank)
		end = skipBack(text, nameEnd, wordBytes)
		if word := text[end:nameEnd]; !linkingVerbs[word] {
			k = readKey(word)
		}
	}
	if k.words != 1 || !k.is(secretWord|personalWord|birthWord) {
		return 0
	}
	end := start + len(strings.TrimRight(text[start:unquotedSecretEnd(text, start)], ".,;)"))
	if end-start < len("123") || !has(text[start:end], digit) {
		return 0
	}
	if k.is(secretWord) {
		if isDate(text, start) || fits(text, start, "99:99") {
			return 0
		}
		return s.add(start, end, secret)
	}
	s.add(start, end, personal)
	return 0
}
