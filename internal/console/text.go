package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// A piece of recorded text is plain, or is a mask.
type piece struct {
	Text string
	// Kind is set for a mask, and Pseudonym if it has one.
	Kind, Pseudonym string
}

var maskPattern = regexp.MustCompile(`\[(cpf|cnpj|email|phone|pix_key|card|iban|id|personal|secret|vault)(?::([a-z0-9]{16}))?\]`)

func piecesOf(text string) (pieces []piece) {
	end := 0
	for _, at := range maskPattern.FindAllStringSubmatchIndex(text, -1) {
		mask := piece{Text: text[at[0]:at[1]], Kind: text[at[2]:at[3]]}
		if at[4] >= 0 {
			mask.Pseudonym = text[at[4]:at[5]]
		}
		pieces, end = append(pieces, piece{Text: visible(text[end:at[0]])}, mask), at[1]
	}
	return append(pieces, piece{Text: visible(text[end:])})
}

// visible spells out the characters that could hide or reorder what a reader sees.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) || r == '\u200b' || r == '\ufeff' {
			fmt.Fprintf(&out, "⟨%U⟩", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// clip shortens text for a list, and shows that it did.
func clip(length int, text string) string {
	for i := range text {
		if length--; length < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
