package rulesfile

import (
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/retention"
)

func same(a, b retention.Rules) bool {
	return slices.Equal(a.Retention, b.Retention) && slices.Equal(a.Masking, b.Masking)
}

// A field that the file lacked would be lost by "rules show" and "rules set".
func TestTheFileHasEveryFieldOfTheAPI(t *testing.T) {
	for _, value := range []any{&retention.Rules{}, &retention.Rule{}, &mask.Rule{}} {
		var want []field
		for f, v := range reflect.ValueOf(value).Elem().Fields() {
			key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			want = append(want, field{key, v.Addr().Interface()})
		}
		if got := fieldsOf(value); !slices.Equal(got, want) {
			t.Errorf("%T has the fields %v, want %v", value, got, want)
		}
	}
}

func TestSpellingsOfOneFile(t *testing.T) {
	want := retention.Rules{Retention: []retention.Rule{{Action: "1.10", Keep: "5y", LegalDuty: true}}, Masking: []mask.Rule{{Pattern: `a/\d`}}}
	const plain = "retention:\n- action: 1.10\n  keep: 5y\n  legal_duty: true\nmasking:\n- pattern: a/\\d\n"
	for _, text := range []string{
		plain,
		"\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"---\n" + plain + "---\n",
		strings.Replace(plain, "pattern: ", "pattern: |\n    ", 1),
		"{\n\t" + `"retention":[{"action":"1.10","keep":"5y","keep_personal":null,"legal_duty":true}],"masking":[{"pattern":"a\/\\d"}]}`,
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !same(got.Rules, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "there are no rules in it",
		"# none\n":                                "there are no rules in it",
		"{}":                                      "there are no rules in it",
		"retention:\nmasking:\n":                  "there are no rules in it",
		"masking: []\nretension: []":              `line 2: unknown key "retension"; the keys here are retention, masking`,
		"retention:\n- action: a\n  kep: 5y":      `line 3: unknown key "kep"`,
		"masking:\n- key: a\n  key: b":            "line 3: key is already set on line 2",
		"masking:\n  key: a":                      "line 1: masking must be a list",
		"masking:\n- key:a":                       `line 2: expected "key: value"`,
		"masking:\n- pattern: #\\d+":              "line 2: pattern needs one value",
		"masking:\n- pattern: [A-Z]":              "line 2: pattern needs one value",
		"retention:\n- action: *\n":               "line 2: not valid YAML or JSON",
		"retention:\n- legal_duty:\n":             "line 2: legal_duty must be true or false",
		"retention:\n- legal_duty: sim\n":         "line 2: legal_duty must be true or false",
		"masking: []\n---\nretention: []":         "line 2: a second YAML document",
		"masking:\n- key: m\xe3e\n":               "save it as plain text in UTF-8",
		strings.Repeat("# padding\n", maxBytes/9): "larger than 1 MiB",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzWhatIsShownCanBeSet(f *testing.F) {
	for _, text := range []string{"*", "null", "~", "true", "1e3", " a ", "a\n", "# a", `'\d"`, "a: b", "\x1b\u0085\u2028\uFEFF", "masking: [{key: a}]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Read(strings.NewReader(text)); err == nil {
			if _, err := json.Marshal(file.Rules); err != nil {
				t.Errorf("the rules cannot be sent: %v", err)
			}
		}
		if !utf8.ValidString(text) || len(text) > mask.MaxRuleBytes {
			return
		}
		want := retention.Rules{Retention: []retention.Rule{{Action: text, LegalDuty: true}}, Masking: []mask.Rule{{Pattern: text}}}
		shown, err := Format(want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Read(strings.NewReader(string(shown))); err != nil || !same(got.Rules, want) {
			t.Errorf("%s gave %+v, %v", shown, got, err)
		}
	})
}
