package event

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/refusal"
)

func with(members string) string { return `{"action":"pay","actor":{"id":"a"},` + members + `}` }

func TestParseNormalises(t *testing.T) {
	for members, want := range map[string]string{
		`"occurred_at":"2026-01-12T11:32:11.50-03:00"`: `,"occurred_at":"2026-01-12T14:32:11.5Z"`,
		`"reviewer":{"at":"2026-01-12 14:32:11z"}`:     `,"reviewer":{"at":"2026-01-12T14:32:11Z"}`,
		`"subject":null,"event_id":"","model":null`:    ``,
		`"metadata":{"kept":null,"n":2300.10}`:         `,"metadata":{"kept":null,"n":2300.10}`,
	} {
		tree, err := Parse([]byte(with(members)))
		if got, want := string(tree.AppendCanonical(nil)), `{"action":"pay","actor":{"id":"a"}`+want+`}`; err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", members, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		event       string
		kind        refusal.Kind
		field, says string
	}{
		{`[]`, refusal.Invalid, "", "must be a JSON object"},
		{`{"actor":{"id":"a"}}`, refusal.Invalid, "/action", "is required"},
		{`{"action":"pay"}`, refusal.Invalid, "/actor/id", "is required"},
		{`{"action":"pay","actor":{"id":" "}}`, refusal.Invalid, "/actor/id", "is required"},
		{`{"action":" Trilha.removed","actor":{"id":"a"}}`, refusal.Invalid, "/action", "reserved"},
		{with(`"event_id":"trilha.token_created:x"`), refusal.Invalid, "/event_id", "reserved"},
		{with(`"event_id":"529.982.247-25"`), refusal.Invalid, "/event_id", "data (cpf)"},
		{with(`"event_id":"ana@example.com"`), refusal.Invalid, "/event_id", "data (email)"},
		{with(`"event_id":".."`), refusal.Invalid, "/event_id", "no URL"},
		{with(`"ts":"x"`), refusal.Invalid, "/ts", "did you mean occurred_at"},
		{with(`"correlationId":"x"`), refusal.Invalid, "/correlationId", "did you mean correlation_id"},
		{with(`"nonce":"x"`), refusal.Invalid, "/nonce", "written by the server"},
		{with(`"ana@example.com":1`), refusal.Invalid, "/[email]", "put it under metadata"},
		{with(`"52998224725":1`), refusal.Invalid, "/[name withheld]", "not a known field"},
		{with(`"occurred_at":"2026-01-12T14:32:11"`), refusal.Invalid, "/occurred_at", "no UTC offset"},
		{with(`"decision":"maybe"`), refusal.Invalid, "/decision", "approved, rejected, auto"},
		{with(`"execution":{"amount":2300.00}`), refusal.Invalid, "/execution/amount", "decimal string"},
		{with(`"execution":{"amount":"2.300,00"}`), refusal.Invalid, "/execution/amount", "decimal string"},
		{with(`"execution":{"rows":1.5}`), refusal.Invalid, "/execution/rows", "whole number"},
		{with(`"about":[{},{"id":7}]`), refusal.Invalid, "/about/1/id", "must be a string"},
		{with(`"metadata":{"ana@example.com":1,"ana@example.com":2}`), refusal.Malformed, "/metadata", "same key twice"},
		{with(`"metadata":` + strings.Repeat("[", 64) + strings.Repeat("]", 64)), refusal.TooLarge, "/metadata", "64 levels"},
		{with(`"trace_id":"` + strings.Repeat("x", trilha.MaxIDBytes+1) + `"`), refusal.TooLarge, "/trace_id", "512 bytes"},
		{with(`"seen":["a"` + strings.Repeat(`,"a"`, trilha.MaxListEntries) + `]`), refusal.TooLarge, "/seen", "10000 entries"},
		{with(`"input":"` + strings.Repeat("x", trilha.MaxEventBytes) + `"`), refusal.TooLarge, "", "4 MiB"},
	} {
		_, err := Parse([]byte(c.event))
		got, ok := errors.AsType[*refusal.Error](err)
		if !ok || got.Kind != c.kind || got.Field != c.field || !strings.Contains(got.Detail, c.says) {
			t.Errorf("%.80s: got %#v, want kind %d at %q, saying %q", c.event, err, c.kind, c.field, c.says)
		} else if strings.Contains(got.Detail, "ana@") || strings.Contains(got.Detail, "529") {
			t.Errorf("%q repeats personal data", got.Detail)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		body      string
		jsonLines bool
		want      []string
	}{
		{"\uFEFF {\n\"a\":1}\n", false, []string{"{\n\"a\":1}"}},
		{`[ {"a":"],"} , {} ]`, false, []string{`{"a":"],"}`, `{}`}},
		{"\uFEFF{}\r\n\r\n  \n{\"a\":1}", true, []string{`{}`, `{"a":1}`}},
	} {
		events, err := Split([]byte(c.body), c.jsonLines)
		if err != nil || !slices.EqualFunc(events, c.want, func(got []byte, want string) bool { return string(got) == want }) {
			t.Errorf("%q gives %q, %v; want %q", c.body, events, err, c.want)
		}
	}
	for body, want := range map[string]refusal.Kind{
		``: refusal.Malformed, `[]`: refusal.Malformed, `[{}`: refusal.Malformed, `[{}][{}]`: refusal.Malformed,
		`[{}` + strings.Repeat(`,{}`, trilha.MaxRequestEvents) + `]`: refusal.TooLarge,
	} {
		if _, err := Split([]byte(body), false); refusal.KindOf(err) != want {
			t.Errorf("%.20q gives %v; want a refusal of kind %d", body, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(with(`"occurred_at":"2026-01-12T11:32:11-03:00","about":[{"id":"x"},null],"execution":{"rows":3,"amount":"1.0"},"versions":{"a":"1"}`)), false)
	f.Add([]byte(`[`+with(`"metadata":[1,{"a":null}]`)+`,{}]`), false)
	f.Add([]byte(with(`"seen":["x"]`)+"\n{"), true)
	f.Fuzz(func(t *testing.T, body []byte, jsonLines bool) {
		events, err := Split(body, jsonLines)
		if err != nil && refusal.KindOf(err) == 0 {
			t.Fatalf("%v is no refusal", err)
		}
		for _, data := range events {
			tree, err := Parse(data)
			if err != nil {
				if refusal.KindOf(err) == 0 {
					t.Fatalf("%v is no refusal", err)
				}
				continue
			}
			canonical := tree.AppendCanonical(nil)
			if again, err := Parse(canonical); err != nil || string(again.AppendCanonical(nil)) != string(canonical) {
				t.Fatalf("%s changes when it is read again: %v", canonical, err)
			}
			if err := json.Unmarshal(canonical, new(trilha.Event), json.RejectUnknownMembers(true)); err != nil {
				t.Fatalf("%s was accepted, but is no trilha.Event: %v", canonical, err)
			}
		}
	})
}
