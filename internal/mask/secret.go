package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	minTokenBytes = 20
	minBodyBytes  = 16
	ownTokenBytes = 26

	base64URL = alnum | joiner
)

// vendorPrefixes are indexed by their first byte.
var vendorPrefixes = func() (table [256][]string) {
	for prefix := range strings.FieldsSeq(`ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- AKIA ASIA AIza xoxb- xoxp-
		sk_live_ rk_live_ sk_test_ rk_test_ sk-ant- sk-proj- APP_USR- $aact_ trilha_`) {
		table[prefix[0]] = append(table[prefix[0]], prefix)
	}
	return table
}()

// credential looks for one that the word at i gives away.
func (s *scanner) credential(i int) int {
	rest := s.text[i:]
	for _, prefix := range vendorPrefixes[rest[0]] {
		if strings.HasPrefix(rest, prefix) {
			return s.vendorKey(i, prefix)
		}
	}
	switch {
	case rest[0]|0x20 != 'b':
	case hasPrefixFold(rest, "bearer "):
		return s.bearer(skip(s.text, i+len("bearer"), blank))
	case strings.HasPrefix(rest, "Basic "):
		return s.basic(i + len("Basic "))
	}
	return 0
}

func (s *scanner) vendorKey(start int, prefix string) int {
	text, i := s.text, start+len(prefix)
	body := text[i:skip(upTo(text, i, maxKeyBytes), i, base64URL)]
	switch {
	case prefix == "AKIA" || prefix == "ASIA":
		if length := skip(body, 0, alnum); length >= minBodyBytes && all(body[:length], upper|digit) {
			return s.add(start, i+length, secret)
		}
	case prefix == "trilha_":
		// Only the whole shape tells one of Trilha's own tokens from a name.
		if _, random, _ := strings.Cut(body, "_"); len(random) == ownTokenBytes && all(random, upper|digit) {
			return s.add(start, i+len(body), secret)
		}
	case len(body) < minBodyBytes || !looksRandom(body):
	case prefix == "$aact_":
		return s.add(start, tokenEnd(text, i, "+/=:"), secret)
	default:
		return s.add(start, skip(text, i, base64URL), secret)
	}
	return 0
}

// looksRandom tells a token from a word, or words joined up.
func looksRandom(token string) bool {
	return has(token, digit) || has(token[1:], upper) && has(token, lower) || skip(token, 0, letter) >= minTokenBytes
}

// tokenEnd skips letters, digits, joiners and the extra bytes.
func tokenEnd(text string, i int, extra string) int {
	for is(text, i, base64URL) || i < len(text) && strings.IndexByte(extra, text[i]) >= 0 {
		i++
	}
	return i
}

// bearer hides the token at i, but not the next word of "Bearer token expired".
func (s *scanner) bearer(i int) int {
	end := tokenEnd(s.text, i, ".~+/=%|:")
	token := strings.TrimRight(s.text[i:end], ".:")
	if len(token) < len("abc123") || !looksRandom(token) && (len(token) < minBodyBytes || all(token, letter)) {
		return 0
	}
	return s.add(i, i+len(token), secret)
}

// basic hides the base64 of user:password at i.
func (s *scanner) basic(i int) int {
	end := tokenEnd(s.text, i, "+/=")
	decoded, err := base64.StdEncoding.DecodeString(s.text[i:end])
	if err != nil || !slices.Contains(decoded, ':') || slices.ContainsFunc(decoded, func(b byte) bool { return b < ' ' || b > '~' }) {
		return 0
	}
	return s.add(i, end, secret)
}

// jwt hides the dotted base64 at i, if it starts as a JSON object does.
func (s *scanner) jwt(i int) int {
	text := s.text
	if i < s.notJWTTo || !strings.HasPrefix(text[i:], "eyJ") || is(text, i-1, alnum) {
		return 0
	}
	header := skip(text, i, base64URL)
	end := i + len(strings.TrimRight(text[i:tokenEnd(text, i, ".=")], "."))
	if end-i < minTokenBytes || !strings.Contains(text[header:max(header, end)], ".") {
		s.notJWTTo = max(end, header)
		return 0
	}
	return s.add(i, end, secret)
}

// pem hides a private key up to its END line, or to the end if it is cut short.
func (s *scanner) pem(i int) int {
	const begin, dashes = "-----BEGIN ", "-----"
	text := s.text
	if !strings.HasPrefix(text[i:], begin) {
		return 0
	}
	title, _, _ := strings.Cut(upTo(text, i, maxKeyBytes)[i+len(begin):], dashes)
	if !strings.Contains(title, "PRIVATE KEY") {
		return 0
	}
	_, last, _ := strings.Cut(text[i:], "-----END ")
	_, after, _ := strings.Cut(last, dashes)
	return s.add(i, len(text)-len(after), secret)
}

// urlPassword looks at the authority that starts at i.
func (s *scanner) urlPassword(i int) int {
	text, colon, sign := s.text, -1, -1
	for j := i; j < len(text) && !is(text, j, space) && text[j] != '"' && !strings.HasPrefix(text[j:], "://"); j++ {
		switch text[j] {
		case ':':
			if colon < 0 {
				colon = j
			}
		case '@':
			sign = j
		case '/', '?', '#', ',', '\'':
			// People leave these unescaped in a password, but a port is all digits.
			if colon < 0 || sign > colon || all(text[colon+1:j], digit) || text[i] == '[' {
				j = len(text)
			}
		}
	}
	if colon >= 0 && sign > colon+1 {
		s.hideValue(text, colon+1, sign, isSecret)
		s.userinfoTo = sign
	}
	return 0
}

// userFlag hides the password of curl's -u name:password, whose dash is at i.
func (s *scanner) userFlag(i int) int {
	text := s.text
	flag := text[i:skip(upTo(text, i, maxWordBytes), i, letter|joiner)]
	if flag != "-u" && flag != "--user" || !strings.Contains(text[max(i-maxHeaderBytes, 0):i], "curl ") {
		return 0
	}
	start := skip(upTo(text, i, maxWordBytes), i+len(flag), blank|quote)
	if colon := tokenEnd(upTo(text, start, maxKeyBytes), start, ".@+$"); at(text, colon) == ':' {
		end := skipTo(text, colon, space|quote)
		s.hideValue(text, colon+1, end, isSecret)
		return end
	}
	return 0
}

// cookiesEnd takes every name=value of a Cookie header whose first is at i.
func cookiesEnd(text string, i int) (end int) {
	for end = i; ; i = skip(text, end+1, blank) {
		sign := tokenEnd(text, i, ".%[]$:")
		if at(text, sign) != '=' {
			return end
		}
		for end = sign + 1; end < len(text) && text[end] != ';' && !is(text, end, space|quote); {
			end++
		}
		if end == sign+1 && at(text, end) == '"' && is(text, end+1, alnum) {
			end = min(closingQuote(text, end)+1, len(text))
		}
		if at(text, end) != ';' {
			return end
		}
	}
}

var schemes = setOf("Bearer bearer Basic basic Token token Digest ApiKey Negotiate OAuth")

// unquotedSecretEnd takes one word, or two if the first is a scheme. Punctuation
// is part of a password unless it plainly ends it.
func unquotedSecretEnd(text string, i int) int {
	end := i
	for ; end < len(text) && !is(text, end, space); end++ {
		b := text[end]
		last := end+1 == len(text) || is(text, end+1, space|quote|closing) || text[end+1] == ','
		if b == '"' || last && (b == ',' || b == ';' || b == '\'' || is(text, end, closing)) ||
			(b == '&' || b == ';' || b == ',') && at(text, skip(upTo(text, end, maxKeyBytes), end+1, keyBytes)) == '=' {
			break
		}
	}
	if schemes[text[i:end]] && at(text, end) == ' ' {
		return skipTo(text, end+1, space|quote)
	}
	return end
}
