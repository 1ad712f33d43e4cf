package mask

import "strings"

// This file finds keys and their values inside a text: JSON, SQL, XML, URL
// parameters, log lines and forms. It parses none of them, so that it copes
// with text that is cut short or only looks like one.

// An assignment is a value that a key gives its context to.
type assignment struct {
	start, end int
	context    context
	// decisive is whether the key leaves nothing for nearby words to add.
	decisive bool
}

// A scope is the inside of a pair of brackets.
type scope struct {
	context   context
	firstName int
	hasCPF    bool
}

const (
	maxScopes        = 64
	maxPhraseWords   = 3
	maxUnquotedBytes = 200

	keyBytes = alnum | nonASCII | joiner | dot
)

func (s *scanner) scope() *scope { return &s.scopes[len(s.scopes)-1] }

func (s *scanner) open(i int) int {
	next := 0
	if s.text[i] == '(' {
		next = s.operand(i)
	}
	c := s.scope().context
	if s.assigned.start == i && s.assigned.end > 0 {
		c = s.assigned.context
	}
	switch {
	case next > 0:
	case len(s.scopes) == maxScopes:
		s.untracked++
	default:
		s.scopes = append(s.scopes, scope{context: c &^ (isSecret | isPersonal | maybeName | ruled), firstName: len(s.names)})
	}
	return next
}

func (s *scanner) close() {
	if s.untracked > 0 {
		s.untracked--
	} else if len(s.scopes) > 1 {
		s.closeScope()
	}
}

func (s *scanner) closeScope() {
	closed := s.scope()
	if closed.hasCPF {
		s.spans = append(s.spans, s.names[closed.firstName:]...)
	}
	s.names, s.scopes = s.names[:closed.firstName], s.scopes[:len(s.scopes)-1]
}

// assignment looks at the key before the colon or equals sign at i.
func (s *scanner) assignment(i int) int {
	text := s.text
	if s.strict || is(text, i-1, digit) && is(text, i+1, digit) && text[i] == ':' {
		return 0
	}
	end := i
	if before := at(text, i-1); text[i] == '=' && (before == '!' || before == '<' || before == '>') {
		end--
	}
	value := i + 1
	if after := at(text, value); after == '=' || after == '>' {
		value++
	}
	start, end, quoted := keyBefore(text, end)
	if start == end {
		return 0
	}
	inProse := !quoted && text[i] == ':'
	outer, indent := s.scope().context, -1
	if inProse {
		outer, indent = s.indented(outer, start)
	}
	c, k := s.under(outer, text[start:end])
	if indent >= 0 && is(text, skip(text, value, blank), lineBreak) {
		s.headings = append(s.headings, heading{indent, c})
	}
	if inProse {
		c, start = s.phrase(c, start, end)
	}
	if quoted {
		value = skip(text, value, space)
	} else if !is(text, i-1, blank) && !inProse && is(text, value, blank) {
		return 0 // An empty parameter, followed by something else.
	} else {
		value = skip(text, value, blank)
		if inProse && strings.HasPrefix(text[value:], "** ") { // **Nome:** Ana
			value += len("** ")
		}
	}
	switch {
	case c&(isSecret|isPersonal) == 0 || is(text, value, quote|opening):
	case c&isSecret != 0 && strings.EqualFold(text[max(end-len("cookie"), 0):end], "cookie") && cookiesEnd(text, value) > value:
		return s.add(value, cookiesEnd(text, value), secret)
	case inProse && is(text, start-1, blank) && is(text, start-2, letter|nonASCII) && startsSentence(text, value):
		return 0 // invalid password: too short
	case inProse && c&isSecret != 0 && (start == 0 || is(text, start-1, lineBreak)) && startsSentence(text, value) && !schemes[text[value:skip(text, value, letter)]]:
		return s.add(value, skipTo(text, value, lineBreak|quote), secret) // a passphrase
	case !inProse && !quoted && is(text, i-1, blank) && c&isSecret == 0 && isColumn(text, value):
		return 0 // a.nome = b.nome
	}
	return s.assign(value, c, !inProse && !k.is(generic))
}

// A heading is a key whose members are on the lines below it, as in YAML.
type heading struct {
	indent  int
	context context
}

// indented returns the context above the key at i and its column, or c and -1
// if the key does not start its line.
func (s *scanner) indented(c context, i int) (context, int) {
	line := skipBack(s.text, i, blank|joiner)
	if line > 0 && !is(s.text, line-1, lineBreak) {
		return c, -1
	}
	for ; len(s.headings) > 0; s.headings = s.headings[:len(s.headings)-1] {
		if last := s.headings[len(s.headings)-1]; last.indent < i-line {
			return last.context, i - line
		}
	}
	return c, i - line
}

// keyBefore returns the bounds of the key that comes before i.
func keyBefore(text string, i int) (start, end int, quoted bool) {
	end = skipBack(text, i, blank)
	if at(text, end-1) == ')' { // replace(cpf, '.', '')
		floor := max(end-maxKeyBytes, 0)
		start = floor + strings.LastIndexByte(text[floor:end], '(') + 1
		if stop := skip(text, start, keyBytes); at(text, start-1) == '(' && is(text, start-2, letter) && at(text, stop) == ',' {
			return start, stop, false
		}
	}
	for range 2 { // lower(nome), user[nome], **Nome**
		if before := at(text, end-1); before == ')' || before == ']' || before == '*' {
			end--
		}
	}
	if !is(text, end-1, quote) {
		return skipBack(text, end, keyBytes), end, false
	}
	end--
	return skipBack(text, end, keyBytes|blank), end, true
}

// phrase widens the label of a form to its earlier words, if they make it
// personal or secret: "Nome da mãe:", "API key:".
func (s *scanner) phrase(c context, start, end int) (context, int) {
	wider := start
	for words := 1; words < maxPhraseWords && c&(isPersonal|isSecret) == 0 && at(s.text, wider-1) == ' '; words++ {
		wider = skipBack(s.text, wider-1, letter|nonASCII)
		if s.rules.forKey(s.text[wider:end]) != 0 {
			widened, _ := s.under(0, s.text[wider:end])
			return widened, wider
		}
		k := readKey(s.text[wider:end])
		if widened := context(0).under(k); widened&isPersonal != 0 && !k.is(unknown) || widened&isAddress != 0 ||
			widened&isSecret != 0 && !k.is(unknown|serialWord) {
			return widened, wider
		}
	}
	return c, start
}

func startsSentence(text string, i int) bool {
	end := skip(upTo(text, i, maxWordBytes), i, lower|nonASCII)
	return end > i && at(text, end) == ' ' && is(text, end+1, lower|nonASCII)
}

func isColumn(text string, i int) bool {
	return is(text, i, lower) && at(text, skip(upTo(text, i, maxKeyBytes), i, keyBytes)) != '(' ||
		hasPrefixFold(text[i:], "excluded.")
}

// element looks at the XML tag that ends at i.
func (s *scanner) element(i int) int {
	text := s.text
	start := skipBack(text, i, keyBytes)
	if s.strict || start == i || at(text, start-1) != '<' {
		return 0
	}
	c, _ := s.under(s.scope().context, text[start:i])
	if length := strings.IndexByte(text[i:], '<'); length > 0 && s.hideValue(text, i+1, i+length, c) == secret {
		return i + length
	}
	return 0
}

// operand looks at the SQL before the quote or parenthesis at i: nome LIKE 'x',
// cpf IN (…), PASSWORD 'x', VALUES (…).
func (s *scanner) operand(i int) int {
	text := s.text
	end := skipBack(text, i, space)
	if s.strict || !is(text, end-1, letter|nonASCII) || end == i && text[i] != '(' {
		return 0
	}
	start := skipBack(text, end, keyBytes)
	switch word := text[start:end]; {
	case strings.EqualFold(word, "values") && text[i] == '(':
		s.insert(start, i)
		return 0
	case strings.EqualFold(word, "by") && hasPrefixFold(text[max(start-len("identified "), 0):], "identified "):
		return s.assign(i, isSecret, true)
	case strings.EqualFold(word, "in"), strings.EqualFold(word, "like"), strings.EqualFold(word, "ilike"):
		start, end, _ = keyBefore(text, start)
	case text[i] == '(':
		return 0
	case word == "é", word == "is":
		start, end, _ = keyBefore(text, start)
	}
	c, _ := s.under(s.scope().context, text[start:end])
	if text[i] != '(' && !opensQuote(text, i) {
		return 0
	}
	return s.assign(i, c&^maybeName, false)
}

// opensQuote tells the quote in `senha "x"` from the last one in `"a senha ", `.
func opensQuote(text string, i int) bool {
	return i+1 < len(text) && !is(text, i+1, space|closing) && text[i+1] != ',' && text[i+1] != ':'
}

// assign gives the value at i the context of its key.
func (s *scanner) assign(i int, c context, decisive bool) int {
	text := s.text
	s.assigned = assignment{i, i + len(`"+(`), c, decisive}
	if c&(isSecret|maybeSecret) == 0 && (c&(isPersonal|maybeName) == 0 || i < s.personalTo) || i == len(text) {
		return 0
	}
	if c&(isSecret|isPersonal) == 0 && !is(text, i, quote) && (c&maybeSecret == 0 || i < s.notSecretTo || is(text, i, opening)) {
		return 0
	}
	start, end, next := valueAt(text, i, c)
	if c&maybeSecret != 0 {
		s.notSecretTo = max(s.notSecretTo, end)
	}
	switch kind := s.hideValue(text, start, end, c); {
	case kind == secret, c&isSecret != 0:
		return next
	case c&isPersonal != 0:
		s.personalTo = max(s.personalTo, end)
	case c&maybeName != 0 && start < end && !alreadyMasked(text[start:end]):
		s.names = append(s.names, span{start, end, Identifier{Kind: personal}})
	}
	return 0
}

// valueAt returns the bounds of the value at i, without its quotes or
// brackets, and where the text goes on. A placeholder is an empty value.
func valueAt(text string, i int, c context) (start, end, next int) {
	switch call := skip(upTo(text, i, maxWordBytes), i, letter|joiner|dot); {
	case at(text, call+1) == '\'' && (at(text, call) == '(' || sqlTypes[strings.ToLower(text[i:call])]):
		i = call + 1 // lower('x'), DATE 'x'
	case at(text, call) != '(' || call == i:
	case fits(text, call, "($9,") || fits(text, call, "($9)") || fits(text, call, "(?,") || fits(text, call, "(?)"):
		return i, i, call
	case c&isPersonal != 0 && c&isSecret == 0 && (is(text, i, lower) || is(text, call+1, digit|quote)):
		i = call // date(1988, 3, 9)
	}
	switch {
	case is(text, i, quote):
		end = closingQuote(text, i)
		return i + 1, end, min(end+1, len(text))
	case is(text, i, opening):
		end = closingBracket(text, i)
		next = min(end+1, len(text))
		if alreadyMasked(text[i:next]) || isPlaceholder(text[i+1:end]) || isTemplate(text[i:next]) {
			return i, i, next
		}
		return i + 1, end, next
	case c&(isSecret|maybeSecret) != 0:
		end = unquotedSecretEnd(text, i)
	case text[i] == '$' || text[i] == '?':
		end = skip(text, i+1, digit)
	case c&asID != 0:
		end = unquotedIDEnd(text, i)
	default:
		end = unquotedPersonalEnd(upTo(text, i, maxUnquotedBytes), i, c)
		for is(text, end, nonASCII) && is(text, end-1, nonASCII) {
			end++
		}
	}
	if isPlaceholder(text[i:end]) || at(text, i) == '@' && isOwnName(text, i, end) {
		return i, i, end
	}
	return i, end, end
}

var (
	sqlTypes  = setOf("date timestamp")
	nonValues = setOf(`null NULL nil None true false TRUE FALSE True False undefined ? %s
		obrigatório obrigatória inválido inválida ausente required invalid missing`)
)

// isTemplate reports whether value is a blank to be filled in: {{nome}}.
func isTemplate(value string) bool {
	name, opened := strings.CutPrefix(value, "{{")
	return opened && all(strings.TrimSuffix(name, "}}"), letter|joiner|dot|blank)
}

// isOwnName reports whether the @word at i repeats its key: nome = @nome.
func isOwnName(text string, i, end int) bool {
	start, keyEnd, _ := keyBefore(text, skipBack(text, i, blank)-1)
	return start < keyEnd && strings.HasSuffix(strings.ToLower(text[start:keyEnd]), strings.ToLower(text[i+1:end]))
}

func isPlaceholder(value string) bool {
	return nonValues[value] || len(value) > 1 &&
		(value[0] == '$' && len(value) <= len("$99") && all(value[1:], digit) || value[0] == ':' && all(value[1:], lower|joiner))
}

// closingQuote returns where the quote at i is closed, or the text's end.
func closingQuote(text string, i int) int {
	for j := i + 1; j < len(text); j++ {
		switch {
		case text[j] == '\\', text[j] == '\'' && text[i] == '\'' && at(text, j+1) == '\'':
			j++
		case text[j] == text[i]:
			return j
		}
	}
	return len(text)
}

// closingBracket returns where the bracket at i is closed, or the text's end.
func closingBracket(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch {
		case is(text, i, quote) && !is(text, i-1, letter):
			i = closingQuote(text, i)
		case is(text, i, opening):
			depth++
		case is(text, i, closing):
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

var nameParticles = setOf("de da do das dos e di del van von")

// unquotedPersonalEnd takes words up to punctuation or the next key. A value
// that starts with a capital or a digit also ends at a plain word.
func unquotedPersonalEnd(text string, i int, c context) (end int) {
	anyWord := c&isAddress != 0 || is(text, i, lower)
	for end = i; ; {
		start := end
		if end > i {
			if c&isAddress != 0 && at(text, start) == ',' {
				start++
			}
			start = skip(text, start, blank)
		}
		stop := start
		for is(text, stop, keyBytes) || stop < len(text) && strings.IndexByte("/+%@", text[stop]) >= 0 ||
			at(text, stop) == '\'' && is(text, stop+1, letter) {
			stop++
		}
		word := text[start:stop]
		if word == "" || end > i && (at(text, stop) == ':' || at(text, stop) == '=' ||
			!anyWord && !nameParticles[word] && (is(word, 0, lower) || is(text, i, digit) && is(word, 0, upper))) {
			return end
		}
		// A full stop ends the value, unless it follows an initial or the Av. of an address.
		if strings.HasSuffix(word, ".") && (len(word) > len("Prof.") || !is(word, 0, letter) || c&isAddress == 0 && len(word) > len("A.")) {
			return stop - 1
		}
		end = stop
	}
}
