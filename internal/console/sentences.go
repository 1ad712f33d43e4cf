package console

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/words"
)

// A translation is of something that another package says, in English only.
type translation struct {
	english    *regexp.Regexp
	portuguese string
}

var verb = regexp.MustCompile(`%[sdvq]`)

// readFormats returns the Portuguese for each English format string.
func readFormats() (formats map[string]string) {
	data, _ := files.ReadFile("text/sentences.yaml")
	if err := yaml.Load(data, &formats); err != nil {
		panic(err) // The file is part of the program.
	}
	return formats
}

var translations = sync.OnceValue(func() (all []translation) {
	formats := readFormats()
	// The longest first, since a short format may fit another's sentence.
	for _, format := range slices.SortedFunc(maps.Keys(formats), func(a, b string) int { return len(b) - len(a) }) {
		all = append(all, translation{regexp.MustCompile("^" + verb.ReplaceAllString(regexp.QuoteMeta(format), "(.*?)") + "$"), formats[format]})
	}
	return all
})

// toPortuguese leaves in English what it has no translation of.
func toPortuguese(english string) string {
	for _, t := range translations() {
		if parts := t.english.FindStringSubmatch(english); parts != nil {
			return verb.ReplaceAllStringFunc(t.portuguese, func(string) string {
				parts = parts[1:]
				return toPortuguese(parts[0])
			})
		}
	}
	return english
}

var flagName = regexp.MustCompile(`--[a-z]+(-[a-z]+)*`)

// sentence words a refusal or a note for a page, where a command's flags are fields.
func (l *language) sentence(text string) string {
	if l.Language == words.Portuguese {
		text = toPortuguese(text)
	}
	text = flagName.ReplaceAllStringFunc(text, func(flag string) string {
		if field := strings.ReplaceAll(flag[2:], "-", "_"); l.knows("statement", field) {
			return "“" + l.name("statement", field) + "”"
		}
		return flag
	})
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}
