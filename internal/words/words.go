// Package words says things to people, in English or Brazilian Portuguese. A
// package keeps its sentences in en.yaml and pt.yaml, in go-i18n's format.
package words

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/nicksnyder/go-i18n/v2/i18n/template"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/language"
)

// The languages.
const (
	English    = "en"
	Portuguese = "pt"
)

// Languages are all that there are.
var Languages = []string{English, Portuguese}

// Parse reads a language's tag, with or without a region. An empty one is English.
func Parse(tag string) (string, error) {
	code, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(tag)), "_", "-"), "-")
	switch {
	case code == "":
		return English, nil
	case slices.Contains(Languages, code):
		return code, nil
	}
	return "", errors.New("must be en or pt")
}

// A Catalog has one package's sentences. It is safe for concurrent use.
type Catalog struct{ load func() catalogFiles }

type catalogFiles struct {
	bundle *i18n.Bundle
	ids    map[string]map[string]bool // by language
}

// NewCatalog takes embedded files, and reads dir/en.yaml and dir/pt.yaml when first used.
func NewCatalog(files fs.FS, dir string) *Catalog {
	return &Catalog{sync.OnceValue(func() catalogFiles {
		loaded := catalogFiles{i18n.NewBundle(language.English), map[string]map[string]bool{}}
		loaded.bundle.RegisterUnmarshalFunc("yaml", func(data []byte, v any) error { return yaml.Load(data, v) })
		for _, code := range Languages {
			file, err := loaded.bundle.LoadMessageFileFS(files, dir+"/"+code+".yaml")
			if err != nil {
				panic(err) // The files are part of the program.
			}
			loaded.ids[code] = map[string]bool{}
			for _, message := range file.Messages {
				loaded.ids[code][message.ID] = true
			}
		}
		return loaded
	})}
}

// Untranslated returns the ids that only one language has, for a test.
func (c *Catalog) Untranslated() []string {
	en, pt := c.load().ids[English], c.load().ids[Portuguese]
	all := slices.AppendSeq(slices.Collect(maps.Keys(en)), maps.Keys(pt))
	return slices.DeleteFunc(all, func(id string) bool { return en[id] && pt[id] })
}

// A Speaker says a Catalog's sentences in one language, and times in one zone.
type Speaker struct {
	Language  string
	Zone      *time.Location
	localizer *i18n.Localizer
	ids       map[string]bool
}

// In takes one of Languages.
func (c *Catalog) In(code string, zone *time.Location) Speaker {
	return Speaker{code, zone, i18n.NewLocalizer(c.load().bundle, code), c.load().ids[code]}
}

// Knows reports whether there is a sentence with that id.
func (s Speaker) Knows(id string) bool { return s.ids[id] }

// strict makes a value that was not given an error, and not "<no value>".
var strict = &template.TextParser{Option: "missingkey=error"}

// Say fills a sentence from pairs of a name and a value, as plain text. The value
// named Count chooses the plural. A mistake shows in the result, after "%!".
func (s Speaker) Say(id string, pairs ...any) string {
	data := make(map[string]any, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		data[fmt.Sprint(pair[0])] = pair[len(pair)-1]
	}
	text, err := s.localizer.Localize(&i18n.LocalizeConfig{MessageID: id, TemplateData: data, PluralCount: data["Count"], TemplateParser: strict})
	if err != nil {
		return fmt.Sprintf("%%!%s(%v)", id, err)
	}
	return text
}

// Day writes a date.
func (s Speaker) Day(t time.Time) string {
	if s.Language == Portuguese {
		return t.In(s.Zone).Format("02/01/2006")
	}
	return t.In(s.Zone).Format("2 Jan 2006")
}

// Moment writes a time to the second, with its zone.
func (s Speaker) Moment(t time.Time) string {
	return s.Day(t) + strings.TrimSuffix(t.In(s.Zone).Format(" 15:04:05 UTC-07:00"), "+00:00")
}

// Number writes a decimal, such as -2300.50, with the language's separators and
// every digit as it is. Any other text comes back unchanged.
func (s Speaker) Number(decimal string) string {
	unsigned := strings.TrimPrefix(decimal, "-")
	whole, fraction, hasFraction := strings.Cut(unsigned, ".")
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return decimal
	}
	thousands, point := ",", "."
	if s.Language == Portuguese {
		thousands, point = ".", ","
	}
	out := []byte(decimal[:len(decimal)-len(unsigned)])
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 {
			out = append(out, thousands...)
		}
		out = append(out, whole[i])
	}
	if hasFraction {
		return string(out) + point + fraction
	}
	return string(out)
}

// Money writes an amount after its currency, which may be empty.
func (s Speaker) Money(amount, currency string) string {
	return strings.TrimSpace(currency + " " + s.Number(amount))
}
