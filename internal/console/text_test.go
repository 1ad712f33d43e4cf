package console

import (
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/words"
)

func readAll(t *testing.T, from fs.FS, wants func(path string) bool) string {
	var all strings.Builder
	err := fs.WalkDir(from, ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && wants(path) {
			var data []byte
			data, err = fs.ReadFile(from, path)
			all.Write(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestEveryPhraseIsInBothLanguages(t *testing.T) {
	if ids := catalog.Untranslated(); len(ids) > 0 {
		t.Errorf("only one language has %v", ids)
	}
	templates := readAll(t, files, func(path string) bool { return strings.HasPrefix(path, "templates/") })
	var wanted []string
	for _, use := range regexp.MustCompile(`\bt "([^"]+)"`).FindAllStringSubmatch(templates, -1) {
		wanted = append(wanted, use[1])
	}
	english := readAll(t, files, func(path string) bool { return path == "text/en.yaml" })
	for _, id := range regexp.MustCompile(`(?m)^page\.[^:]+`).FindAllString(english, -1) {
		if !slices.Contains(wanted, id) {
			t.Errorf("no page uses %s", id)
		}
	}
	for _, role := range access.Roles {
		wanted = append(wanted, "role."+role, "may."+role)
	}
	for _, kind := range findings.Kinds {
		wanted = append(wanted, "finding."+string(kind))
	}
	for _, id := range wanted {
		if !catalog.In(words.English, time.UTC).Knows(id) {
			t.Errorf("%s has no words", id)
		}
	}
}

// A sentence that is reworded where it is said would otherwise turn English unnoticed.
func TestTranslatedSentencesAreStillSaid(t *testing.T) {
	source := readAll(t, os.DirFS(".."), func(path string) bool { return strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") })
	for format, portuguese := range readFormats() {
		longest := slices.MaxFunc(verb.Split(format, -1), func(a, b string) int { return len(a) - len(b) })
		// Some sentences are given their first word apart.
		if _, rest, _ := strings.Cut(longest, " "); !strings.Contains(source, longest) && (rest == "" || !strings.Contains(source, strings.TrimSpace(rest))) {
			t.Errorf("nothing says %q any more; update text/sentences.yaml", format)
		}
		if len(verb.FindAllString(portuguese, -1)) > len(verb.FindAllString(format, -1)) {
			t.Errorf("the translation of %q has too many verbs", format)
		}
	}
}

func TestSentence(t *testing.T) {
	for _, c := range []struct{ language, said, want string }{
		{"pt", "this token may not export; that needs the role auditor or compliance", "O seu acesso não permite exportar; é preciso o papel auditor ou compliance."},
		{"pt", "a sentence that is new", "A sentence that is new."},
		{"en", "--id-column is needed, and --json is no field", "“Id column” is needed, and --json is no field."},
	} {
		if got := (&language{Speaker: catalog.In(c.language, time.UTC)}).sentence(c.said); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestEveryFieldOfAnEventHasAPlace(t *testing.T) {
	placed := map[string]bool{"action": true, "occurred_at": true, "seen": true} // The heading has two, and no record has seen.
	for _, part := range layout {
		for spec := range strings.FieldsSeq(part.fields) {
			path, _, _ := strings.Cut(spec, ":")
			if placed[path] = true; !catalog.In(words.English, time.UTC).Knows("field." + path) {
				t.Errorf("%s has no label", path)
			}
		}
	}
	var check func(prefix string, of reflect.Type)
	check = func(prefix string, of reflect.Type) {
		for f := range of.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if path := prefix + name; !placed[path] && f.Type.Kind() == reflect.Struct {
				check(path+".", f.Type)
			} else if !placed[path] {
				t.Errorf("an event's page leaves out %s", path)
			}
		}
	}
	check("", reflect.TypeFor[trilha.Event]())
}

func TestChanges(t *testing.T) {
	for changes, want := range map[string]string{
		`{"before":{"a":1,"b":{"c":"x","d":2},"gone":true},"after":{"a":1,"b":{"c":"y","d":2},"new":[1]}}`: "b › c: x→y; gone: true→-; new: -→[1]; a: 1=1; b › d: 2=2; ",
		`{"before":"1","after":1}`:                  ": 1→1; ",
		`{"before":{"a":{}},"after":{"a":{"b":1}}}`: `a: {}→{"b":1}; `,
		`{"after":{"a":""}}`:                        `a: -→""; `,
	} {
		tree, err := jsontree.Parse([]byte(changes))
		if err != nil {
			t.Fatal(err)
		}
		side := func(v *value) string {
			if v == nil {
				return "-"
			}
			return v.Plain()
		}
		got := ""
		for _, c := range (value{tree}).Changes() {
			got += c.Path + ": " + side(c.Before) + map[bool]string{true: "=", false: "→"}[c.IsSame] + side(c.After) + "; "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", changes, got, want)
		}
	}
}

func TestPieces(t *testing.T) {
	got := piecesOf("to [cpf:k3f9a27qm2xd4t8b][vault] [cpf:short]\u202e\x00\n")
	want := []piece{{Text: "to "}, {"[cpf:k3f9a27qm2xd4t8b]", "cpf", "k3f9a27qm2xd4t8b"}, {}, {"[vault]", "vault", ""}, {Text: " [cpf:short]⟨U+202E⟩⟨U+0000⟩\n"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
