package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"
	"time"
)

//go:embed document.html
var documentSource string

// Languages are those that a document can be in.
var Languages = []string{"en", "pt"}

// Document returns r as one HTML page that needs nothing else, in one of Languages.
func (r Report) Document(language string, zone *time.Location) (string, error) {
	words, layout := english, "2 January 2006"
	if language == "pt" {
		words, layout = portuguese, "02/01/2006"
	}
	say := func(key string) string {
		if phrase, ok := words[key]; ok {
			return phrase
		}
		return key
	}
	page, err := template.New("").Funcs(template.FuncMap{
		"say": say,
		"list": func(keys []string) string {
			phrases := make([]string, len(keys))
			for i, key := range keys {
				phrases[i] = say("data." + key)
			}
			return strings.Join(phrases, ", ")
		},
		"word": func(prefix, key string) string {
			if phrase, ok := words[prefix+key]; ok {
				return phrase
			}
			return key
		},
		"day":    func(t time.Time) string { return t.In(zone).Format(layout) },
		"moment": func(t time.Time) string { return t.In(zone).Format(layout + " 15:04 (UTC-07:00)") },
	}).Parse(documentSource)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = page.Execute(&out, r)
	return out.String(), err
}
