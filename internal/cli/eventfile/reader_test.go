package eventfile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/trilha-audit/trilha"
)

func readAll(r io.Reader) (events []Event, err error) {
	for reader := NewReader(r); ; {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return events, nil
		}
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

func utf16(t testing.TB, order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

const (
	first  = `{"n":2300.10,"big":9007199254740993,"e":1E3,"n":-0}`
	second = `{"text":"São \u00e3 [ { 🙂"}`
)

func TestShapes(t *testing.T) {
	for name, test := range map[string]struct {
		input string
		lines [2]int64
	}{
		"JSON Lines":       {first + "\n" + second + "\n", [2]int64{1, 2}},
		"CRLF, blank, BOM": {"\ufeff\r\n" + first + "\r\n \r\n" + second + "\r\n\r\n", [2]int64{2, 4}},
		"concatenated":     {first + second, [2]int64{1, 1}},
		"array":            {"[\n" + first + "\n,\n" + second + "\n]", [2]int64{2, 4}},
		"arrays":           {"[]\n[" + first + "]\n[" + second + "]", [2]int64{2, 3}},
		"indented":         {strings.ReplaceAll(first, ",", ",\n\t") + "\n" + second, [2]int64{1, 5}},
		"UTF-16LE":         {utf16(t, unicode.LittleEndian, unicode.UseBOM, first+"\r\n"+second), [2]int64{1, 2}},
		"UTF-16BE":         {utf16(t, unicode.BigEndian, unicode.UseBOM, first+"\n"+second), [2]int64{1, 2}},
	} {
		want := []Event{{Position{1, test.lines[0]}, []byte(first)}, {Position{2, test.lines[1]}, []byte(second)}}
		if got, err := readAll(strings.NewReader(test.input)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ input, want string }{
		{"{}\n\n42", "event 2 (line 3) is not a JSON object"},
		{"[{},\n[{}]]", "event 2 (line 2) is not a JSON object"},
		{"{}\n{\"ana@example.com\":\n\n oops}", "event 2 (line 2) is not valid JSON: on line 4, invalid character 'o'"},
		{"{}\n{\"a\":1\n{}", "event 2 (line 2) is not valid JSON: on line 3"},
		{"{}\n{\"a\":\"S\xe3o\"}", "event 2 (line 2) is not valid JSON: on line 2, invalid UTF-8; save the file as UTF-8"},
		{"\ufeff{\"a\":\"S\xe3o\"}", "save the file as UTF-8"},
		{utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, first), "save the file as UTF-8"},
		{"{}\n{\"a\":", "event 2 (line 2) is cut short"},
		{"[{}\n", "event 2 (line 2) is cut short"},
		{"{}]", "event 2 (line 1) is not valid JSON"},
		{`{"a":"` + strings.Repeat("x", trilha.MaxEventBytes) + `"}`, "event 1 (line 1) is larger than the limit of 4 MiB"},
	} {
		_, err := readAll(strings.NewReader(test.input))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "ana@") {
			t.Errorf("%.40q: got %v, want %s", test.input, err, test.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnEndlessValueIsRefused(t *testing.T) {
	_, err := readAll(io.MultiReader(strings.NewReader("{}\n{\"a\":\""), endless{}))
	if err == nil || !strings.Contains(err.Error(), "event 2 (line 2) is larger") {
		t.Errorf("got %v", err)
	}
}

func TestAnEventArrivesBeforeTheSourceIsReadAgain(t *testing.T) {
	broken := errors.New("broken pipe")
	for _, input := range []string{first, "[" + first} {
		events, err := readAll(io.MultiReader(strings.NewReader(input), iotest.ErrReader(broken)))
		if len(events) != 1 || !errors.Is(err, broken) {
			t.Errorf("%s: got %d events and %v", input, len(events), err)
		}
	}
}

func TestEnsureID(t *testing.T) {
	for input, want := range map[string]string{
		`{}`:                               `{"event_id":"new"}`,
		`{"a":{"event_id":"inner"}}`:       `{"event_id":"new","a":{"event_id":"inner"}}`,
		`{"a":1.0,"event_id":null,"b":2}`:  `{"a":1.0,"event_id":"new","b":2}`,
		`{"event_id":null,"event_id":"b"}`: `{"event_id":null,"event_id":"b"}`, // The server refuses it.
		`{"a":1,"event\u005fid":"mine"}`:   `{"a":1,"event\u005fid":"mine"}`,
		`{"event_id":7}`:                   `{"event_id":7}`,
	} {
		event := Event{JSON: []byte(input)}
		added, err := event.EnsureID("new")
		if err != nil || string(event.JSON) != want || added != (input != want) {
			t.Errorf("%s: got %s, %t, %v", input, event.JSON, added, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		first + "\n" + second, "[" + first + ",\r\n{}]", "\ufeff{}", "[[", "{}]", `{"event_id":null}`, "{\"a\":\"\xff\"}",
		utf16(f, unicode.LittleEndian, unicode.UseBOM, second),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		events, err := readAll(bytes.NewReader(input))
		if _, positioned := errors.AsType[*Error](err); err != nil && !positioned {
			t.Fatalf("an error without a position: %v", err)
		}
		slowly, slowErr := readAll(iotest.OneByteReader(bytes.NewReader(input)))
		if !reflect.DeepEqual(events, slowly) || (err == nil) != (slowErr == nil) {
			t.Fatalf("at once: %v, %v; byte by byte: %v, %v", events, err, slowly, slowErr)
		}

		// Input that is one valid JSON value must lose nothing.
		if whole := jsontext.Value(bytes.Clone(input)); err == nil && whole.IsValid() && whole.Compact() == nil {
			var parts []string
			for _, event := range events {
				parts = append(parts, string(event.JSON))
			}
			if joined := strings.Join(parts, ","); string(whole) != joined && string(whole) != "["+joined+"]" {
				t.Fatalf("%s was read as %s", whole, joined)
			}
		}

		for i, event := range events {
			if event.Number != int64(i+1) || i > 0 && event.Line < events[i-1].Line || bytes.ContainsAny(event.JSON, "\r\n") {
				t.Fatalf("event %d is %v", i, event)
			}
			if _, err := event.EnsureID(fmt.Sprint(i)); err != nil || !event.JSON.IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Fatalf("with an id: %s, %v", event.JSON, err)
			}
			if added, _ := event.EnsureID("again"); added {
				t.Fatalf("got a second id: %s", event.JSON)
			}
		}
	})
}
