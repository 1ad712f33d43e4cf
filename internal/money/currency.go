package money

import (
	"strings"
	"unicode"

	"golang.org/x/text/currency"
)

// signs has those that mean one currency only, which $ does not.
var signs = map[string]string{"R$": "BRL", "REAL": "BRL", "REAIS": "BRL", "US$": "USD", "U$": "USD", "€": "EUR", "£": "GBP"}

// Currency returns the ISO code of the one that an amount is written in, or "".
func Currency(text string) string {
	for word := range strings.FieldsFuncSeq(strings.ToUpper(text), func(r rune) bool { return !unicode.IsLetter(r) && !isSymbol(r) }) {
		if code, ok := signs[word]; ok {
			return code
		}
		if _, err := currency.ParseISO(word); err == nil {
			return word
		}
	}
	return ""
}
