package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxDomainBytes = 255

// extensions end the name of a file such as logo@dark.png, and not a domain.
var extensions = setOf(`png jpg jpeg gif webp svg avif ico pdf csv txt json jsonl yaml yml xml html css js mjs ts tsx jsx
	tar gz tgz zip zst log eml xlsx docx sql service socket timer lock patch`)

// email looks at the address around the at sign at i.
func (s *scanner) email(i int) int {
	text := s.text
	start, end := localStart(text, i), domainEnd(upTo(text, i, maxDomainBytes), i+1)
	if start == i || end == 0 || i == s.userinfoTo {
		return 0
	}
	// Stars hide part of a***z@example.com, but only make **ana@example.com** bold.
	if stars := len(strings.TrimRight(text[max(start-maxKeyBytes, 0):start], "*")) + max(start-maxKeyBytes, 0); stars < start &&
		at(text, end) != '*' && (is(text, stars-1, alnum) || start-stars > 2) {
		return 0
	}
	// A login on a host: ssh://deploy@example.com, git@example.com:team/repo.git.
	if strings.HasSuffix(text[:start], "://") && i > s.userinfoTo || text[start:i] == "git" ||
		at(text, end) == ':' && strings.HasSuffix(text[end:skipTo(upTo(text, end, maxDomainBytes), end, space|quote)], ".git") {
		return 0
	}
	if domain := text[i+1 : end]; (domain == "s.whatsapp.net" || domain == "c.us") && all(text[start:i], digit) {
		return s.found(start, end, Identifier{Phone, "+" + text[start:i]}, 0)
	}
	return s.found(start, end, Identifier{Email, strings.ToLower(text[start:end])}, 0)
}

// isNameRune leaves out the scripts that put no space between an address and
// the words around it.
func isNameRune(r rune) bool {
	return r < utf8.RuneSelf && classes[r]&alnum != 0 || r >= 'À' && r < '\u0e00' && (unicode.IsLetter(r) || unicode.IsMark(r))
}

func localStart(text string, sign int) int {
	start := sign
	for start > 0 {
		r, width := utf8.DecodeLastRuneInString(text[:start])
		// O'Brien and D'Ávila, but not the quote of an SQL string.
		inName := r == '\'' && strings.IndexByte("oOdD", at(text, start-2)) >= 0 && !is(text, start-3, letter)
		if !isNameRune(r) && !inName && r != '_' && r != '-' && r != '+' && (r != '.' || at(text, start-2) == '.') {
			break
		}
		start -= width
	}
	for start < sign && (text[start] == '.' || text[start] == '-' || text[start] == '\'') {
		start++
	}
	return start
}

// domainEnd returns the end of the domain name at i, or 0 if there is none.
func domainEnd(text string, i int) (end int) {
	for labels := 0; ; labels++ {
		start, letters := i, i
		for i < len(text) {
			r, width := utf8.DecodeRuneInString(text[i:])
			if !isNameRune(r) && r != '-' {
				break
			}
			if letters == i && r != '-' && !is(text, i, digit) {
				letters += width
			}
			i += width
		}
		switch label := text[start:i]; {
		case label == "", labels == 0 && isVersion(label, is(text, i+1, digit)):
			return end
		case labels > 0 && letters-start >= 2 && !extensions[strings.ToLower(text[start:letters])]:
			end = letters
		}
		if at(text, i) != '.' {
			return end
		}
		i++
	}
}

// isVersion tells the 1 of pkg@1.2.3-beta.rc and the 2x of icon@2x.min from the
// 163 of a real domain.
func isVersion(label string, digitFollows bool) bool {
	number := strings.TrimSuffix(strings.TrimPrefix(label, "v"), "x")
	return number != "" && all(number, digit) && (len(number) <= 2 || digitFollows) || fits(label, 0, "9999-99")
}
