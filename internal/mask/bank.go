package mask

import (
	"slices"
	"strconv"
	"strings"
)

const minCardDigits = 13

// issuers has the ranges of a card's first four digits, and its usual lengths.
var issuers = []struct {
	first, last string
	lengths     []int
}{
	{"2221", "2720", []int{16}},             // Mastercard
	{"3000", "3059", []int{14, 16}},         // Diners
	{"3400", "3499", []int{15}},             // American Express
	{"3528", "3589", []int{16, 19}},         // JCB
	{"3600", "3699", []int{14, 16}},         // Diners
	{"3700", "3799", []int{15}},             // American Express
	{"3800", "3999", []int{14, 16, 19}},     // Diners, Hipercard
	{"4000", "4999", []int{13, 16, 19}},     // Visa, Elo
	{"5000", "5899", []int{16, 19}},         // Mastercard, Maestro, Elo, Aura
	{"6000", "6799", []int{16, 17, 18, 19}}, // Elo, Hipercard, Discover, UnionPay, Maestro
}

func isCard(n number, c context, strict bool) bool {
	if len(n.digits) < minCardDigits || !luhn(n.digits) {
		return false
	}
	if c&maybeCard == 0 {
		for i := 1; i < len(n.groups); i++ {
			if size := n.groups[i-1].size(); size < 4 || size > 8 || n.gap(i) != n.gap(1) || strings.Trim(n.gap(i), " .-+") != "" {
				return false
			}
		}
		// The tail of an id, as in ord_4532…, is no card.
		inID := is(n.text, n.start()-1, joiner) && is(n.text, n.start()-2, alnum)
		if len(n.groups) == 1 && (inID || c&(opaque|serial) != 0) ||
			len(n.groups) > 1 && (n.groups[0].size() != 4 || !strict && c&(opaque|serial) != 0 && n.isWhole()) {
			return false
		}
	}
	prefix := string(n.digits[:4])
	for _, issuer := range issuers {
		if issuer.first <= prefix && prefix <= issuer.last {
			return c&maybeCard != 0 && n.isWhole() || slices.Contains(issuer.lengths, len(n.digits))
		}
	}
	return false
}

func luhn(digits []byte) bool {
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// ibanLengths is by country, from the ISO 13616 registry.
var ibanLengths = func() (lengths [26][26]int) {
	for length, countries := range map[int]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
		22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
		25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
		29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for country := range strings.FieldsSeq(countries) {
			lengths[country[0]-'A'][country[1]-'A'] = length
		}
	}
	return lengths
}()

func (s *scanner) iban(i int) int {
	text := s.text
	if !is(text, i+2, digit) || !is(text, i+3, digit) || !is(text, i, letter) || !is(text, i+1, letter) {
		return 0
	}
	var buffer [33]byte
	chars, end := buffer[:ibanLengths[text[i]|0x20-'a'][text[i+1]|0x20-'a']], i
	for n := range chars {
		if b := at(text, end); b == ' ' || b == '-' || b == '.' || b == '+' {
			end++
		}
		if !is(text, end, alnum) {
			return 0
		}
		chars[n] = text[end]
		end++
	}
	// One random id in 97 would pass the check, so it must also look like an IBAN.
	written := text[i:end]
	isHex := all(written, digit|hexLetter|joiner) && has(written[min(2, len(written)):], letter)
	if len(chars) == 0 || is(text, end, alnum) || isHex || has(written, lower) && has(written, upper) {
		return 0
	}
	remainder, digits := 0, 0
	for n := range chars {
		if b := chars[(n+4)%len(chars)]; b <= '9' {
			remainder, digits = (remainder*10+int(b-'0'))%97, digits+1
		} else {
			remainder = (remainder*100 + int(b|0x20-'a') + 10) % 97
		}
	}
	if remainder != 1 || 2*digits < len(chars) {
		return 0
	}
	return s.found(i, end, Identifier{IBAN, strings.ToUpper(string(chars))}, 0)
}

const uuidShape = "ffffffff-ffff-ffff-ffff-ffffffffffff"

// uuid passes over a UUID at i, having noted it if it is a random Pix key.
func (s *scanner) uuid(i int) int {
	end := i + len(uuidShape)
	if at(s.text, i+8) != '-' || !fits(s.text, i, uuidShape) || is(s.text, end, alnum) {
		return 0
	}
	if s.strict {
		return end
	}
	if c := s.contextAt(i, end); c&maybePixKey != 0 {
		s.found(i, end, Identifier{PixKey, strings.ToLower(s.text[i:end])}, c)
	}
	return end
}

const (
	pixDomain       = "br.gov.bcb.pix"
	maxBRCodeBytes  = 512
	maxBRCodeHeader = 128
)

// brCode hides all of a Pix BR Code as its key: the name, the city and even the
// checksum would give the person away. It goes by landmarks and not by the
// fields' lengths, so that a code that was cut short or retyped is hidden too.
func (s *scanner) brCode(start int) int {
	if !strings.HasPrefix(s.text[start:], "000201") || start < s.personalTo {
		return 0
	}
	text := upTo(s.text, start, maxBRCodeBytes)
	i := start
	for ; !hasPrefixFold(text[i:], pixDomain); i++ {
		if i == len(text) || i-start > maxBRCodeHeader || is(text, i, space) {
			return 0
		}
	}
	i += len(pixDomain)
	key := Identifier{Kind: personal}
	if fits(text, i, "0199") {
		length, _ := strconv.Atoi(text[i+2 : i+4]) // They are digits.
		value := upTo(text, i+4, length)[i+4:]
		// A key has no room for another code, so this goes no deeper.
		var inner scanner
		if spans := inner.scanWhole(value, pixKeyClues|surelyCPF|surelyCNPJ); len(spans) > 0 {
			key = spans[0].Identifier
		}
		i += 4 + len(value)
	}

	end := i + max(strings.Index(text[i:], "5802BR"), 0)
	for end < len(text) && (!fits(text, end-len("6304ffff"), "6304ffff") || is(text, end, alnum)) {
		end++
	}
	if !fits(text, end-len("6304ffff"), "6304ffff") {
		end = skipTo(text, i, lineBreak|quote)
	}
	end = skip(s.text, end, nonASCII&classes[at(s.text, end-1)])
	s.found(start, end, key, 0)
	s.personalTo = end
	return i
}
