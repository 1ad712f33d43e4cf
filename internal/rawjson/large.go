package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// IsValid reports whether v is one JSON value with no key twice. Invalid UTF-8
// is allowed. For an object of a million keys, jsontext's own check would take
// several times its size.
func (v Value) IsValid() bool {
	if len(v) <= partBytes {
		return !v.repeatsKey(0)
	}
	return jsontext.Value(v).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) && !v.repeatsKey(0)
}

func (v Value) repeatsKey(depth int) bool {
	if len(v) <= partBytes || depth >= jsontree.MaxDepth { // Each level reads all that is under it again.
		return !jsontext.Value(v).IsValid(jsontext.AllowInvalidUTF8(true))
	}
	if v.Kind() != '{' {
		for item := range v.Items() {
			if item.repeatsKey(depth + 1) {
				return true
			}
		}
		return false
	}
	previous, isFirst := "", true
	for name, value := range v.sortedMembers() {
		if !isFirst && name == previous || value.repeatsKey(depth+1) {
			return true
		}
		previous, isFirst = name, false
	}
	return false
}

// sortedMembers yields a valid object's members in canonical order, and holds
// only the place of each.
func (v Value) sortedMembers() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		var starts []uint32
		isName := true
		for start := range v.places() {
			if isName {
				starts = append(starts, uint32(start)) // No message is allowed 4 GiB.
			}
			isName = !isName
		}
		slices.SortFunc(starts, func(a, b uint32) int {
			first, _ := cutName(v[a:])
			second, _ := cutName(v[b:])
			return jsontree.CompareKeys(string(first), string(second))
		})
		for _, start := range starts {
			name, rest := cutName(v[start:])
			rest = bytes.TrimLeft(rest, ": \t\r\n")
			value, _ := NewDecoder(bytes.NewBuffer(rest)).ReadValue() // It was read before.
			if !yield(string(name), rest[:len(value):len(value)]) {
				return
			}
		}
	}
}

// cutName decodes the string that text starts with, and copies it only if it must.
func cutName(text []byte) (name, rest []byte) {
	end, isEscaped := 1, false
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, isEscaped = end+1, true
		}
	}
	if name = text[1:end]; isEscaped || !utf8.Valid(name) {
		name, _ = jsontext.AppendUnquote(nil, text[:end+1]) // Invalid UTF-8 is replaced.
	}
	return name, text[end+1:]
}
