package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/record"
)

// parsePages gives each page its own copy of the files that start with _. They
// are part of the program, so a mistake in one panics.
func parsePages(functions template.FuncMap) map[string]*template.Template {
	shared := template.Must(template.New("_layout.html").Funcs(functions).ParseFS(files, "templates/_*.html"))
	names, _ := fs.Glob(files, "templates/[a-z]*.html")
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
}

// functions all return plain values, never template.HTML, so whatever they are given stays text.
func (c *Console) functions(l *language) template.FuncMap {
	style, _ := files.ReadFile("assets/console.css")
	version := sha256.Sum256(style)
	return template.FuncMap{
		"language": l.tag.String, "t": l.say, "name": l.name, "knows": l.knows, "sentence": l.sentence,
		"moment": l.Moment, "day": l.Day, "date": l.date, "number": l.number, "money": l.Money, "bytes": l.bytes,
		"pieces": piecesOf, "visible": visible, "clip": clip, "isSystem": record.IsSystem, "isTitle": isTitle,
		"link":  c.sealer.linkTo,
		"asset": func(name string) string { return Root + "assets/" + name + "?v=" + hex.EncodeToString(version[:6]) },
		"tone":  func(code any) string { return tones[fmt.Sprint(code)] },
		"sum":   func(n int64) int64 { return n }, // A template follows a pointer only to call a function that takes its value.
		"list":  func(items ...any) []any { return items },
		"has":   slices.Contains[[]string],
		"roles": func() []string { return access.Roles },
	}
}

// tones are the colours of badges. Any other code is neutral.
var tones = map[string]string{
	"ok": "good", "approved": "good", "intact": "good", "passed": "good", "settled": "good",
	"error": "bad", "denied": "bad", "rejected": "bad", "altered": "bad", "incomplete": "bad", "unreadable": "bad", "contradicted": "bad",
	"started": "warn", "unknown": "warn", "open": "warn",
}
