package dossier

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
)

// DejaVu Sans Condensed 2.37, under the licence in font/LICENSE, which each file also carries.
var (
	//go:embed font/DejaVuSansCondensed.ttf
	regularFont []byte
	//go:embed font/DejaVuSansCondensed-Bold.ttf
	boldFont []byte
)

var fonts = sync.OnceValue(func() (parsed []*sfnt.Font) {
	for _, file := range [][]byte{regularFont, boldFont} {
		font, err := sfnt.Parse(file)
		if err != nil {
			panic(err) // The files are part of the program.
		}
		parsed = append(parsed, font)
	}
	return parsed
})

// plainScripts read correctly when set one letter after another, from left to right.
var plainScripts = []*unicode.RangeTable{unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Armenian, unicode.Georgian, unicode.Common}

// The brackets around characters that are given by their numbers.
const opening, closing = '⟦', '⟧'

func isDrawable(r rune) bool {
	if r == '\n' || ' ' <= r && r <= '~' {
		return true
	}
	direction, _ := bidi.LookupRune(r)
	// The PDF library reaches only the first 65,536 characters.
	if r > 0xFFFF || r == opening || r == closing || direction.Class() == bidi.R || direction.Class() == bidi.AL ||
		!unicode.In(r, plainScripts...) || !unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S, unicode.Zs) {
		return false
	}
	for _, font := range fonts() {
		if glyph, err := font.GlyphIndex(nil, r); err != nil || glyph == 0 {
			return false
		}
	}
	return true
}

// drawable spells out, as ⟦U+5C71 U+7530⟧, whatever would be lost or misread on the page.
func drawable(text string) string {
	var out strings.Builder
	isSpelling := false
	for _, r := range norm.NFC.String(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text)) {
		switch ok := isDrawable(r); {
		case ok && isSpelling:
			out.WriteString(string(closing) + string(r))
			isSpelling = false
		case ok:
			out.WriteRune(r)
		case isSpelling:
			fmt.Fprintf(&out, " %U", r)
		default:
			fmt.Fprintf(&out, "%c%U", opening, r)
			isSpelling = true
		}
	}
	if isSpelling {
		out.WriteRune(closing)
	}
	return out.String()
}
