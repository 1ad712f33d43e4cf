package mask

import (
	"bytes"
	"strings"
)

// Phones are normalised here and not by a library, whose tables change between
// releases: a phone that came out differently would get a second pseudonym.

const (
	minE164Digits = 10
	maxE164Digits = 15
)

var areaCodes = setOf(`11 12 13 14 15 16 17 18 19 21 22 24 27 28 31 32 33 34 35 37 38 41 42 43 44 45 46 47 48 49
	51 53 54 55 61 62 63 64 65 66 67 68 69 71 73 74 75 77 79 81 82 83 84 85 86 87 88 89 91 92 93 94 95 96 97 98 99`)

// usualDigits says where a phone of these countries ends if a number follows it.
var usualDigits = map[string]int{"+1": 11, "+7": 11, "+33": 11, "+34": 11, "+44": 12, "+55": 12, "+351": 12}

// isOpenEnded reports whether more digits could belong to a phone in E.164.
func isOpenEnded(phone string) bool {
	for length := len("+1"); length <= len("+351"); length++ {
		if digits, known := usualDigits[phone[:length]]; known {
			return len(phone)-1 < digits
		}
	}
	return true
}

// internationalPhone reads a number that follows a plus sign.
func internationalPhone(n number) span {
	text, start := n.text, n.start()-1
	if at(text, start) == ' ' && n.groups[0].size() <= len("351") {
		start--
	}
	// After a word, a plus is a URL's space or a version's build: 1.0.0+20270105.
	if at(text, start) != '+' || is(text, start-1, digit) || n.digits[0] == '0' ||
		is(text, start-1, letter) && !bytes.HasPrefix(n.digits, []byte("55")) || isSignedAmount(n) {
		return span{}
	}
	if at(text, start-1) == '(' && len(n.groups) > 1 && n.gap(1)[0] == ')' {
		start--
	}
	digits := string(n.digits)
	if national, isBrazilian := strings.CutPrefix(digits, "55"); isBrazilian {
		national = strings.TrimPrefix(national, "0")
		if len(national) != 10 && len(national) != 11 || len(national) == 10 && national[2] == '9' && is(text, n.end()+1, digit) {
			return span{}
		}
		digits = "55" + national
	} else if len(n.groups) > 2 && n.groups[1].size() == 1 && text[n.groups[1].start] == '0' { // +44 (0)20
		digits = digits[:n.groups[0].size()] + digits[n.groups[0].size()+1:]
	}
	if len(digits) < minE164Digits || len(digits) > maxE164Digits {
		return span{}
	}
	return span{start, n.end(), Identifier{Phone, "+" + digits}}
}

// isSignedAmount tells +1.250.000.000 and +15000000.00 from a phone.
func isSignedAmount(n number) bool {
	thousands := len(n.groups) > 1
	for i := 1; i < len(n.groups); i++ {
		thousands = thousands && n.gap(i) == "." && n.groups[i].size() == 3
	}
	return thousands || len(n.groups) == 2 && n.gap(1) == "." && n.groups[0].size() != n.groups[1].size() && n.groups[1].size() < 9 ||
		len(n.groups) == 1 && (fits(n.text, n.end(), ".9") || fits(n.text, n.end(), ",99") && !is(n.text, n.end()+3, digit|joiner) && len(n.digits) < 12)
}

// brazilianPhone reads a number with an area code and no plus sign.
func brazilianPhone(n number, c context, strict bool) span {
	national := nationalDigits(n.digits)
	if national == nil || !areaCodes[string(national[:2])] {
		return span{}
	}
	subscriber := national[2:]
	mobile := len(subscriber) == 9
	if mobile && subscriber[0] != '9' || subscriber[0] < '2' {
		return span{}
	}

	// Count groups from the right, to see where the subscriber's number starts.
	first, digits := len(n.groups), 0
	for first > 0 && digits < len(subscriber) {
		first--
		digits += n.groups[first].size()
	}
	apart := digits == len(subscriber) && first > 0
	bracketed := apart && strings.Contains(n.gap(first), ")") && at(n.text, n.groups[first-1].start-1) == '('
	last := len(n.groups) - 1
	split := last > 0 && n.groups[last].size() == 4 && !strings.Contains(n.written(), "/")
	// Eight digits that start with 6 to 9 are a mobile from before the ninth digit.
	landline := !mobile && subscriber[0] <= '5'
	switch {
	case bracketed:
	case strict:
		return span{}
	case c&maybeE164 != 0 && len(n.digits) == len("55")+len(national) && n.digits[0] == '5' && n.isWhole():
	case c&maybePhone != 0 && (mobile || landline || c&surelyPhone != 0 || split) && !isAmount(n) && !isDate(n.text, n.start()):
	case c&serial != 0 || !split || c&opaque != 0 && (!mobile || !apart):
		return span{}
	case mobile && (apart || n.gap(last) == "-"):
	case landline && apart && n.gap(last) == "-" && !isYears(subscriber):
	default:
		return span{}
	}
	start := n.start()
	if at(n.text, start-1) == '(' && last > 0 && n.gap(1)[0] == ')' {
		start--
	}
	return span{start, n.end(), Identifier{Phone, "+55" + string(national)}}
}

// nationalDigits drops the country code, or the trunk 0 and a carrier's code.
func nationalDigits(digits []byte) []byte {
	for _, prefix := range []string{"", "55", "0", "550", "0055"} {
		if rest, ok := bytes.CutPrefix(digits, []byte(prefix)); ok && (len(rest) == 10 || len(rest) == 11) && rest[0] != '0' {
			return rest
		}
	}
	if digits[0] == '0' && (len(digits) == 13 || len(digits) == 14) {
		return digits[len("021"):]
	}
	return nil
}

func isYears(subscriber []byte) bool {
	return string(subscriber[:2]) == "20" && string(subscriber[4:6]) == "20"
}

// isUnreadablePhone reports whether n, which its key calls a phone, could be
// someone's: one with no area code, or a foreign one with no plus sign.
func isUnreadablePhone(n number) bool {
	service := n.digits[0] == '0' && string(n.digits[2:4]) == "00" // 0800
	return len(n.digits) <= maxE164Digits && !service && !isAmount(n) && !isDate(n.text, n.start())
}
