package console

import (
	"embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	tags "golang.org/x/text/language"

	"github.com/trilha-audit/trilha/internal/words"
)

//go:embed assets templates/* text
var files embed.FS

var catalog = words.NewCatalog(files, "text")

// A language has the pages, with the words that go in them.
type language struct {
	words.Speaker
	tag   tags.Tag
	pages map[string]*template.Template
}

// languageTags are in the order of words.Languages.
var languageTags = []tags.Tag{tags.English, tags.BrazilianPortuguese}

func (c *Console) loadLanguages() map[string]*language {
	languages := map[string]*language{}
	for i, code := range words.Languages {
		l := &language{Speaker: catalog.In(code, c.Zone), tag: languageTags[i]}
		l.pages = parsePages(c.functions(l))
		languages[code] = l
	}
	return languages
}

func (c *call) chooseLanguage() {
	languages := c.languages()
	if c.language = languages[c.r.URL.Query().Get("lang")]; c.language != nil {
		c.setCookie("language", c.language.Language, 365*24*time.Hour)
	} else if c.language = languages[c.readCookie("language")]; c.language == nil {
		_, best := tags.MatchStrings(tags.NewMatcher(languageTags), c.r.Header.Get("Accept-Language"))
		c.language = languages[words.Languages[best]]
	}
}

// say is Say, where a Count is also given as N, with its digits grouped.
func (l *language) say(id string, pairs ...any) string {
	if at := slices.Index(pairs, any("Count")); at >= 0 {
		n := l.number(pairs[at+1])
		// Only 1 is singular, although the rules for Portuguese would have 0 so too.
		if pairs[at+1] = 2; n == "1" {
			pairs[at+1] = 1
		}
		pairs = append(pairs, "N", n)
	}
	return l.Say(id, pairs...)
}

func (l *language) number(n any) string { return l.Number(fmt.Sprint(n)) }

// name returns the words for a code, or the code itself if it has none.
func (l *language) name(kind string, code any) string {
	if l.knows(kind, code) {
		return l.Say(fmt.Sprint(kind, ".", code))
	}
	return fmt.Sprint(code)
}

func (l *language) knows(kind string, code any) bool { return l.Knows(fmt.Sprint(kind, ".", code)) }

// date formats t in the server's zone, with the month's name in the language.
func (l *language) date(t time.Time, layout string) string {
	t = t.In(l.Zone)
	return strings.Replace(t.Format(layout), t.Format("Jan"), l.name("month", int(t.Month())), 1)
}

// bytes uses the units that warehouses bill in.
func (l *language) bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprint(n, " B")
	}
	size, units := float64(n)/1024, "KMGTPE"
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return l.Number(fmt.Sprintf("%.1f", size)) + "\u00a0" + units[:1] + "iB"
}
