package jsontree

import (
	"encoding/json/jsontext"
	"errors"
	"strings"
	"testing"
)

func TestCanonical(t *testing.T) {
	for input, want := range map[string]string{
		` { "b" : 1 , "a" : [ true , null ] } `: `{"a":[true,null],"b":1}`,
		`[2300.10,9007199254740993,1E3,-0]`:     `[2300.10,9007199254740993,1E3,-0]`,
		`"\u00e9\/\u003c\u2028\u001f\u007f\n"`:  "\"é/<\u2028\\u001f\x7f\\n\"",
		// UTF-16 puts the emoji first, and UTF-8 would put it last.
		`{"\uFB33":1,"😀":2,"":3}`: "{\"\":3,\"😀\":2,\"\uFB33\":1}",
	} {
		tree, err := Parse([]byte(input))
		if got := string(tree.AppendCanonical(nil)); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", input, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for input, want := range map[string]error{
		`{"secret":1,"\u0073ecret":2}`: ErrDuplicateKey,
		"\"secret\xff\"":               ErrEncoding,
		`{"secret":`:                   ErrTruncated,
		``:                             ErrTruncated,
		`{"secret":1} {}`:              ErrSyntax,
		`{"secret":01}`:                ErrSyntax,
		`"\ud800 secret"`:              ErrSyntax,
		nested(MaxDepth + 1):           ErrTooDeep,
		nested(20_000):                 ErrTooDeep,
		nested(MaxDepth):               nil,
	} {
		_, err := Parse([]byte(input))
		if !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v; want %v, without the input", input, err, want)
		}
	}
}

func TestEditing(t *testing.T) {
	tree, err := Parse([]byte(`{"a/b":[{"c":1}],"m":2,"z":3}`))
	if err != nil {
		t.Fatal(err)
	}
	tree.At("/a~1b/0/c").Replace(NewString("x"))
	tree.Set("n", NewString("y"))
	tree.Set("m", Node{})
	tree.Delete("z")
	if got, want := string(tree.AppendCanonical(nil)), `{"a/b":[{"c":"x"}],"m":null,"n":"y"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if tree.At("/a~1b/1") != nil || tree.Get("n", "deeper") != nil {
		t.Error("found a value that is not there")
	}
}

// FuzzParse holds the tree to the standard library's own RFC 8785.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"b":[1.50,"\u00e9"],"a":{"😀":1,"\ufb33":null}}`, `{"a":1,"a":2}`, `[1,]`, `"\ud83d"`, `{1:2}`, `-0e+1`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tree, err := Parse(data)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		want := jsontext.Value(data).Clone()
		wantErr := want.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got error %v, want %v", data, err, wantErr)
		}
		if got := tree.AppendCanonical(nil); err == nil && string(got) != string(want) {
			t.Fatalf("%q: got %s, want %s", data, got, want)
		}
	})
}
