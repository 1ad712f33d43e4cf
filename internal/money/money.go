// Package money reads amounts as people write them: R$ 2.300,00, $2,300.00,
// (15.50) or 15,50 D.
package money

import (
	"errors"
	"strings"
	"unicode"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/currency"
)

// The errors read as the rest of a sentence.
var (
	ErrNotAmount = errors.New("is not an amount")
	ErrAmbiguous = errors.New("has one separator and then three digits, as 1.234 does, which could be thousands or decimals")
)

const maxBytes = 80

// A Written is an amount whose decimal mark may be yet to settle.
type Written struct {
	// Number has the digits, and at most one separator: the last.
	Number     string
	IsNegative bool
	// Mark is the decimal mark that the text shows to be in use, '.' or ',', or else 0.
	Mark byte
}

// Parse reads an amount that has nothing else to go by.
func Parse(text string) (*apd.Decimal, error) {
	w, err := Read(text)
	if err != nil {
		return nil, err
	}
	if w.IsAmbiguous() {
		return nil, ErrAmbiguous
	}
	d, _, err := apd.NewFromString(w.Plain(w.Mark))
	if err != nil {
		return nil, ErrNotAmount
	}
	d.Negative = w.IsNegative && !d.IsZero()
	return d, nil
}

// IsAmbiguous reports whether the value depends on the decimal mark.
func (w Written) IsAmbiguous() bool { return w.Mark == 0 && strings.ContainsAny(w.Number, ".,") }

// Plain returns the amount without its sign, as in 2300.00. mark settles an ambiguous one.
func (w Written) Plain(mark byte) string {
	at := strings.IndexAny(w.Number, ".,")
	switch {
	case at < 0:
		return w.Number
	case w.Mark == 0 && w.Number[at] != mark:
		return w.Number[:at] + w.Number[at+1:]
	}
	return strings.Replace(w.Number, ",", ".", 1)
}

// SameSize reports whether two plain decimals are equal but for their signs.
func SameSize(a, b string) bool { return significant(a) == significant(b) }

func significant(plain string) string {
	if strings.Contains(plain, ".") {
		plain = strings.TrimSuffix(strings.TrimRight(plain, "0"), ".")
	}
	return strings.TrimLeft(plain, "-0")
}

// Read takes an amount apart.
func Read(text string) (w Written, err error) {
	first, last := strings.IndexFunc(text, isDigit), strings.LastIndexFunc(text, isDigit)
	if first < 0 || len(text) > maxBytes {
		return w, ErrNotAmount
	}
	if first > 0 && (text[first-1] == '.' || text[first-1] == ',') {
		first--
	}
	if w.IsNegative, err = readAffixes(text[:first], text[last+1:]); err != nil {
		return w, err
	}
	w.Number, w.Mark, err = readNumber(text[first : last+1])
	return w, err
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// readAffixes allows only signs and currencies, so that 2 mil or 10% is not read as 2 or 10.
func readAffixes(before, after string) (isNegative bool, err error) {
	if strings.Count(before, "(") != strings.Count(after, ")") || strings.Contains(before, ")") || strings.Contains(after, "(") {
		return false, ErrNotAmount
	}
	for _, affix := range [...]string{before, after} {
		isNegative = isNegative || strings.ContainsAny(affix, "-−–(")
		for word := range strings.FieldsFuncSeq(affix, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("+-−–()", r) }) {
			switch letters := strings.TrimRightFunc(word, isSymbol); strings.ToUpper(word) {
			case "D", "DB", "DR":
				isNegative = true
			case "C", "CR", "REAL", "REAIS":
			default:
				if hasSymbol := letters != word; hasSymbol && len(letters) <= 2 && !strings.ContainsAny(letters, ".,") {
					continue
				}
				if _, err := currency.ParseISO(letters); err != nil {
					return false, ErrNotAmount
				}
			}
		}
	}
	return isNegative, nil
}

func isSymbol(r rune) bool { return unicode.Is(unicode.Sc, r) }

func isGap(r rune) bool { return r == '\'' || r == '’' || unicode.Is(unicode.Zs, r) }

func readNumber(text string) (number string, mark byte, err error) {
	at := strings.LastIndexAny(text, ".,")
	if at < 0 {
		number, err = ungroup(text, 0)
		return number, 0, err
	}
	mark, whole, fraction := text[at], text[:at], text[at+1:]
	other := '.' + ',' - mark
	if strings.IndexByte(whole, mark) >= 0 { // Only thousands are marked twice.
		number, err = ungroup(text, mark)
		return number, other, err
	}
	if !allDigits(fraction) {
		return "", 0, ErrNotAmount
	}
	if whole == "" {
		return "0" + text, mark, nil
	}
	if allDigits(whole) {
		if len(fraction) == 3 && len(whole) <= 3 && whole[0] != '0' {
			mark = 0
		}
		return text, mark, nil
	}
	number, err = ungroup(whole, other)
	return number + text[at:], mark, err
}

// ungroup joins groups of three digits, or of two before the last, as in India.
func ungroup(text string, separator byte) (string, error) {
	if allDigits(text) {
		return text, nil
	}
	groups := strings.Split(strings.Map(func(r rune) rune {
		if isGap(r) || separator != 0 && r == rune(separator) {
			return ' '
		}
		return r
	}, text), " ")
	for i, group := range groups {
		if n := len(group); !allDigits(group) || n > 3 || n < 2 && i > 0 || n < 3 && i == len(groups)-1 {
			return "", ErrNotAmount
		}
	}
	return strings.Join(groups, ""), nil
}

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isDigit(r) })
}
