package eventid

import (
	"encoding/json/jsontext"
	"testing"
)

func TestEnsure(t *testing.T) {
	for _, c := range []struct{ event, want, id string }{
		{`{}`, `{"event_id":"new"}`, "new"},
		{" {\n\"a\":1.50} ", " {\"event_id\":\"new\",\n\"a\":1.50} ", "new"},
		{`{"a":{"event_id":"inner"}}`, `{"event_id":"new","a":{"event_id":"inner"}}`, "new"},
		{`{"a":1, "event_id" : null ,"b":2}`, `{"a":1, "event_id" : "new" ,"b":2}`, "new"},
		{`{"event_id":""}`, `{"event_id":"new"}`, "new"},
		{`{"event\u005fid":"\u00e9"}`, `{"event\u005fid":"\u00e9"}`, "é"},
		{`{"event_id":7}`, `{"event_id":7}`, ""},
		{``, ``, ""}, {`[{}]`, ``, ""}, {`{"a":1`, ``, ""}, {`{},{}`, ``, ""}, {"{}\n{}", ``, ""}, {`{"event_id":"e",}`, ``, ""},
	} {
		got, id, err := Ensure([]byte(c.event), "new")
		if string(got) != c.want || id != c.id || (err != nil) != (c.want == "") {
			t.Errorf("%s gave %s, %q, %v", c.event, got, id, err)
		}
	}
}

func FuzzEnsure(f *testing.F) {
	f.Add([]byte(`{"a":[1,{"b":null}],"event_id":null}`))
	f.Fuzz(func(t *testing.T, event []byte) {
		isObject := func(v jsontext.Value) bool {
			return v.Kind() == '{' && v.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		}
		first, id, err := Ensure(event, "first")
		if isObject(event) != (err == nil) {
			t.Fatal(err)
		}
		if again, sameID, _ := Ensure(first, "second"); err == nil && (!isObject(first) || string(again) != string(first) || sameID != id) {
			t.Fatalf("%s became %s, and then %s", event, first, again)
		}
	})
}
