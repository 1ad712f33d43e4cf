// Package rawjson reads, edits and hashes JSON where it lies. It is for messages
// that must be passed on as they came, and that may be too large to copy.
package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"iter"
	"slices"
)

// A Value is one JSON value, with no space around it. Nil is an absent one.
type Value []byte

// NewDecoder reads JSON that was checked before, or that is only being searched.
// Given a [bytes.Buffer], it returns values that point into it.
func NewDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Quote returns text as a JSON string.
func Quote(text string) Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 is replaced.
	return quoted
}

// Kind returns v's kind, which for an absent value is null.
func (v Value) Kind() jsontext.Kind {
	if len(v) == 0 {
		return 'n'
	}
	return jsontext.Value(v).Kind()
}

// Text returns a copy of a string's content, or "" for any other value.
func (v Value) Text() string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // Invalid UTF-8 is replaced.
	return string(text)
}

// Items yields an array's elements, or an object's names and values in turn.
// It stops where v stops being JSON.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for start, end := range v.places() {
			if !yield(v[start:end:end]) {
				return
			}
		}
	}
}

// places yields where each of v's items starts and ends.
func (v Value) places() iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		if kind := v.Kind(); kind != '[' && kind != '{' {
			return
		}
		decoder := NewDecoder(bytes.NewBuffer(v))
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
			var item jsontext.Value
			if item, err = decoder.ReadValue(); err != nil {
				return
			}
			// The decoder's own slice is good only until its next call.
			end := int(decoder.InputOffset())
			if !yield(end-len(item), end) {
				return
			}
		}
	}
}

// A Member is one name of an object, and its value.
type Member struct {
	Name  string
	Value Value
}

// An Object is members in the order in which they were written.
type Object []Member

// Object returns v's members, or none if v is not an object.
func (v Value) Object() (members Object) {
	if v.Kind() != '{' {
		return nil
	}
	var name Value
	for item := range v.Items() {
		if name == nil {
			name = item
			continue
		}
		members, name = append(members, Member{name.Text(), item}), nil
	}
	return members
}

// Get returns the value of the member with exactly that name, or nil.
func (o Object) Get(name string) Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Without returns o less some members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// Pieces are JSON in parts, most of which point into the text that was edited.
type Pieces [][]byte

// Pieces spells o, with each value byte for byte as it was.
func (o Object) Pieces() Pieces { return append(o.open(), []byte("}")) }

// With spells o with one member set.
func (o Object) With(name string, value ...[]byte) Pieces {
	return slices.Concat(append(o.Without(name), Member{Name: name}).open(), value, Pieces{[]byte("}")})
}

func (o Object) open() Pieces {
	pieces := append(make(Pieces, 0, 2*len(o)+2), []byte("{"))
	for i, member := range o {
		var head []byte
		if i > 0 {
			head = []byte(",")
		}
		pieces = append(pieces, append(append(head, Quote(member.Name)...), ':'), member.Value)
	}
	return pieces
}

// Join returns a copy of p in one piece.
func (p Pieces) Join() []byte { return bytes.Join(p, nil) }

// Len returns the size of p in bytes.
func (p Pieces) Len() (size int) {
	for _, piece := range p {
		size += len(piece)
	}
	return size
}
