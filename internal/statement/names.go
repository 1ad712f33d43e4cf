package statement

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/trilha-audit/trilha/internal/event"
)

// decode takes text that is not UTF-8 for Windows-1252.
func decode(text string) string {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // It maps every byte.
	}
	return text
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}

// fold keeps letters, in lower case and without accents, and digits.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(text))
}

// A name is a column's, as the user gave it.
type name struct {
	// parameter is the one that gave it, as in id_column, if any did.
	parameter, text, folded string
	// nth, unless it is 0, chooses among the columns that fit.
	nth int
}

func newName(parameter, text string) name {
	n := name{parameter: parameter, text: text, folded: fold(text)}
	if before, after, ok := strings.CutLast(text, "#"); ok {
		if nth, err := strconv.Atoi(after); err == nil && nth > 0 {
			n.folded, n.nth = fold(before), nth
		}
	}
	return n
}

func (n name) flag() string { return "--" + strings.ReplaceAll(n.parameter, "_", "-") }

// A header is the names of a row's cells.
type header struct{ texts, folded []string }

func newHeader(cells []string) header {
	h := header{make([]string, len(cells)), make([]string, len(cells))}
	for i, cell := range cells {
		h.texts[i] = trim(decode(cell))
		h.folded[i] = fold(h.texts[i])
	}
	return h
}

// find returns the position of n, or -1. A column that is spelled exactly as n
// wins over those that only fit it.
func (h header) find(n name) (int, error) {
	var exact, fitting []int
	for i, text := range h.texts {
		if text == n.text && text != "" {
			exact = append(exact, i)
		}
		if h.folded[i] == n.folded && n.folded != "" {
			fitting = append(fitting, i)
		}
	}
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case len(fitting) < max(n.nth, 1):
		return -1, nil
	case len(fitting) == 1 || n.nth > 0:
		return fitting[max(n.nth, 1)-1], nil
	}
	text := event.Printable(n.text)
	if n.parameter == "" {
		return -1, invalid("%d columns fit %s; export only one of them", len(fitting), text)
	}
	return -1, invalid("%d columns fit %s; in %s, spell one exactly, or write %s#1 or %s#2 for the first or the second", len(fitting), text, n.flag(), text, text).At(n.parameter)
}

func (h header) has(n name) bool {
	at, err := h.find(n)
	return at >= 0 || err != nil
}

func errNoColumn(n name, known []string) error {
	if n.text == "" {
		return invalid("--id-column is needed: the column that holds execution.external_id%s", listNames(known)).At("id_column")
	}
	return invalid("the statement has no column %s, which %s names%s", event.Printable(n.text), n.flag(), listNames(known)).At(n.parameter)
}

const maxListed = 40

// listNames lists nothing if the names look like a row of data, which a file
// without a header starts with.
func listNames(names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(text string) bool { return text == "" })
	isData := func(text string) bool {
		return event.Printable(text) != text || !strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit)
	}
	if len(names) < 2 || slices.ContainsFunc(names, isData) {
		return "; a row above the data must name the columns"
	}
	if len(names) > maxListed {
		names = append(names[:maxListed], "and more")
	}
	return "; its columns are " + strings.Join(names, ", ")
}

func printableList(names []string) string {
	printable := make([]string, min(len(names), maxListed))
	for i := range printable {
		printable[i] = event.Printable(names[i])
	}
	return strings.Join(printable, ", ")
}
