package terminal

import (
	"encoding/json/v2"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"São João 日本 🙂 \ufffd":     "São João 日本 🙂 \ufffd",
		"\x1b[2J\x07\x00":          `\u001b[2J\u0007\u0000`,
		"a\r\nb\tc":                `a\u000d\u000ab\u0009c`,
		"\x7f\u0085\u009b":         `\u007f\u0085\u009b`,
		"\u202e\u2066\u200f\u061c": `\u202e\u2066\u200f\u061c`,
		"\u2028\u2029":             `\u2028\u2029`,
		"\x9b\xc3":                 `\x9b\xc3`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWriterWhereverWritesAreCut(t *testing.T) {
	const text = "é\u202e🙂\u009b\tb\r\nc\rd\xe2\x80\n"
	const want = "é\\u202e🙂\\u009b\tb\nc\\u000dd\\xe2\\x80\n"
	for i := range len(text) {
		for j := i; j < len(text); j++ {
			var got strings.Builder
			w := NewWriter(&got)
			for _, part := range []string{text[:i], text[i:j], text[j:]} {
				if n, err := w.Write([]byte(part)); n != len(part) || err != nil {
					t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
				}
			}
			if got.String() != want {
				t.Fatalf("cut at %d and %d: got %q, want %q", i, j, got.String(), want)
			}
		}
	}
}

func TestWriterKeepsTheMeaningOfJSON(t *testing.T) {
	const value = "\\\u202e\x7f\u009b\x1b\r\n"
	var escaped strings.Builder
	if err := json.MarshalWrite(NewWriter(&escaped), value); err != nil {
		t.Fatal(err)
	}
	var got string
	if err := json.Unmarshal([]byte(escaped.String()), &got); err != nil || got != value {
		t.Errorf("%s reads as %q, %v", escaped.String(), got, err)
	}
	if strings.ContainsFunc(escaped.String(), steers) {
		t.Errorf("%q has a raw control character", escaped.String())
	}
}
