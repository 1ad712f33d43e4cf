// Package eventid gives an event in JSON its id, and changes nothing else in it.
package eventid

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
)

// ErrNotObject does not say more, since the decoder's own errors quote the event.
var ErrNotObject = errors.New("not one valid JSON object")

// Ensure returns the event and its event_id, which is fallback if it was missing,
// null or empty. Every other byte stays, so the server still sees a key twice or
// text that is not UTF-8. The id is empty if it is not a string.
func Ensure(event []byte, fallback string) (withID []byte, id string, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(event), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, "", ErrNotObject
	}
	// A missing id goes between head and tail.
	head, tail := event[:decoder.InputOffset()], event[decoder.InputOffset():]
	before, after, hasID := `"event_id":`, "", false
	if decoder.PeekKind() != '}' {
		after = ","
	}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadToken()
		if err != nil {
			return nil, "", ErrNotObject
		}
		isID := name.String() == "event_id"
		value, err := decoder.ReadValue()
		switch end := int(decoder.InputOffset()); {
		case err != nil:
			return nil, "", ErrNotObject
		case isID && (value.Kind() == 'n' || string(value) == `""`):
			head, tail, before, after = event[:end-len(value)], event[end:], "", ""
		case isID:
			text, _ := jsontext.AppendUnquote(nil, value) // The server says what is wrong with it.
			id, hasID = string(text), true
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, "", ErrNotObject
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, "", ErrNotObject
	}
	if hasID {
		return event, id, nil
	}
	quoted, err := jsontext.AppendQuote([]byte(before), fallback)
	return slices.Concat(head, quoted, []byte(after), tail), fallback, err
}
