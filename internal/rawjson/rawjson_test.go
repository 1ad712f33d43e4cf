package rawjson

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// check compares each way of reading an object in place with reading it as a tree.
func check(t rapid.TB, text string) {
	tree, err := jsontree.Parse([]byte(text))
	members := Value(strings.Trim(text, " \t\r\n")).Object()
	if err != nil || tree.Kind != jsontree.Object {
		return
	}
	want := fmt.Sprintf("%x", sha256.Sum256(tree.AppendCanonical(nil)))
	if got, err := members.Hash(); got != want || err != nil {
		t.Fatalf("the hash is %s, %v; want %s", got, err, want)
	}
	for _, member := range members {
		if member.Value.Kind() == '"' {
			if got, _ := io.ReadAll(member.Value.TextReader()); string(got) != tree.TextAt(member.Name) {
				t.Fatalf("%q was misread", member.Name)
			}
		}
	}
	edited, err := jsontree.Parse(members.With("a", Quote("new")).Join())
	if tree.Set("a", jsontree.NewString("new")); err != nil || string(edited.AppendCanonical(nil)) != string(tree.AppendCanonical(nil)) {
		t.Fatalf("the edit went wrong: %v", err)
	}
}

func TestLargeValuesReadAsSmallOnesDo(t *testing.T) {
	characters := rapid.SampledFrom([]string{"a", "é", "😀", `\ud83d\uDE00`, `\u003c`, `\\`, `\"`, `\n`, `\/`, `\\u`, `\udbff\udfff`})
	rapid.Check(t, func(t *rapid.T) {
		// The characters lie across the place where a text is cut.
		text := `"` + strings.Repeat("x", partBytes-rapid.IntRange(0, 30).Draw(t, "before")) + strings.Join(rapid.SliceOfN(characters, 0, 20).Draw(t, "text"), "") + `"`
		object := fmt.Sprintf(` { "text" : %s, "\uFB33": 2300.10, "😀": [ {"b": %[1]s, "a": null}, 1E3, [] ], "a": {} } `, text)
		if !jsontext.Value(object).IsValid() {
			t.Fatal("the case is not JSON")
		}
		check(t, object)
	})
}

// A large value is checked in another way than a small one, and must be judged alike.
func FuzzLargeValuesAreValidAsSmallOnesAre(f *testing.F) {
	for _, members := range []string{
		`"a":1,"b" : {"a":2}`, `"a":1,"b":2,"a":3`, `"a":1,"\u0061":2`, `"":1,"":2`, `"":1`, `"a\"":1,"a\\":2`, `"a":[{"b":1,"b":2}]`,
		"\"\xff\":1,\"\xfe\":2", "\"\xff\":1", `"\ud83d\ude00":1,"😀":2`, `"😀":1,"\uffff":2`, `"a":1,`, `"a":1}]} {"b":[{"c":1`,
	} {
		f.Add(members)
	}
	f.Fuzz(func(t *testing.T, members string) {
		text := `{"in":[{"pad":"` + strings.Repeat("x", partBytes) + `",` + members + `}]}`
		want := jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true))
		if got := Value(text).IsValid(); got != want {
			t.Fatalf("%s: got %t", members, got)
		}
		if tree, err := jsontree.Parse([]byte(text)); err == nil {
			if got, _ := Value(text).Object().Hash(); got != fmt.Sprintf("%x", sha256.Sum256(tree.AppendCanonical(nil))) {
				t.Fatalf("%s: the hash is not that of its canonical JSON", members)
			}
		}
	})
}

func FuzzObject(f *testing.F) {
	f.Add(`{"b": [1.0, {"d":"\u00e9", "c":true}], "a": "x"}`)
	f.Fuzz(func(t *testing.T, text string) { check(t, text) })
}
