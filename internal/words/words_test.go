package words

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestSpeaker(t *testing.T) {
	catalog := NewCatalog(fstest.MapFS{
		"text/en.yaml": {Data: []byte("reads: {one: '{{.Who}} read it once', other: '{{.Who}} read it {{.Count}} times'}\nlonely: x")},
		"text/pt.yaml": {Data: []byte("reads: {one: '{{.Who}} leu uma vez', other: '{{.Who}} leu {{.Count}} vezes'}")},
	}, "text")
	en, pt := catalog.In(English, time.UTC), catalog.In(Portuguese, time.FixedZone("", -3*3600))
	at := time.Date(2026, time.March, 1, 2, 0, 5, 0, time.UTC)
	for _, c := range [][2]string{
		{en.Say("reads", "Who", "<b>{{.Count}}", "Count", 1), "<b>{{.Count}} read it once"},
		{pt.Say("reads", "Who", "Ana", "Count", 2), "Ana leu 2 vezes"},
		{en.Moment(at), "1 Mar 2026 02:00:05 UTC"},
		{pt.Moment(at), "28/02/2026 23:00:05 UTC-03:00"},
		{en.Money("-1234567.500", "USD"), "USD -1,234,567.500"},
		{pt.Money("9007199254740993.10", ""), "9.007.199.254.740.993,10"},
		{pt.Number("123"), "123"},
		{pt.Number("1e3"), "1e3"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	if !strings.HasPrefix(en.Say("reads", "Count", 1), "%!") || !strings.HasPrefix(en.Say("unknown"), "%!") {
		t.Error("a mistake does not show")
	}
	if got := catalog.Untranslated(); !slices.Equal(got, []string{"lonely"}) {
		t.Errorf("untranslated: %q", got)
	}
}

func TestParse(t *testing.T) {
	for tag, want := range map[string]string{"": "en", "pt-BR": "pt", "PT_br": "pt", "en-GB": "en", "es": ""} {
		if got, err := Parse(tag); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", tag, got, err)
		}
	}
}
