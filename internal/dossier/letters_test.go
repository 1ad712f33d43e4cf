package dossier

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestEverySentenceIsInBothLanguages(t *testing.T) {
	if ids := catalog.Untranslated(); len(ids) > 0 {
		t.Errorf("only one language has %q", ids)
	}
}

func TestDrawable(t *testing.T) {
	for text, want := range map[string]string{
		"Ação, Łódź, Việt, Ελλάς, Жук, R$ € ±": "Ação, Łódź, Việt, Ελλάς, Жук, R$ € ±",
		"Joa\u0303o\r\n": "João\n",
		"山田 x":           "⟦U+5C71 U+7530⟧ x",
		"\u05e9\u0645":   "⟦U+05E9 U+0645⟧",
		"1\u202e23\x00😀": "1⟦U+202E⟧23⟦U+0000 U+1F600⟧",
		"⟦":              "⟦U+27E6⟧",
	} {
		if got := drawable(text); got != want {
			t.Errorf("%+q is drawn as %q", text, got)
		}
	}
}

var spelled = regexp.MustCompile(`⟦[^⟧]*⟧`)

// Whatever is set in lines can be read back from them, but for white space.
func TestNoCharacterIsDropped(t *testing.T) {
	s := newSheet()
	s.use(bodyStyle)
	withoutSpace := func(text string) string { return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "") }
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		page := withoutSpace(strings.Join(s.pdf.SplitText(drawable(text), 12), ""))
		read := spelled.ReplaceAllStringFunc(page, func(group string) (letters string) {
			for _, number := range strings.Split(strings.Trim(group, "⟦⟧"), "U+")[1:] {
				r, _ := strconv.ParseInt(number, 16, 32)
				letters += string(rune(r))
			}
			return letters
		})
		if withoutSpace(read) != withoutSpace(norm.NFC.String(text)) {
			t.Fatalf("%+q came out as %+q", text, page)
		}
	})
}
