package eventfile

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
)

// EnsureID gives the event id as its event_id if it has none, and reports
// whether it did. Every other byte stays, so the server still sees a key twice.
func (e *Event) EnsureID(id string) (added bool, err error) {
	quoted, err := jsontext.AppendQuote(nil, id)
	if err != nil {
		return false, err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(e.JSON), jsontext.AllowDuplicateNames(true))
	if _, err := decoder.ReadToken(); err != nil {
		return false, err
	}
	var comma []byte
	for decoder.PeekKind() != '}' {
		comma = []byte(",")
		name, err := decoder.ReadToken()
		if err != nil {
			return false, err
		}
		isID := name.String() == "event_id"
		value, err := decoder.ReadValue()
		if err != nil {
			return false, err
		}
		if !isID {
			continue
		}
		if value.Kind() != 'n' {
			return false, nil
		}
		end := int(decoder.InputOffset())
		e.JSON = slices.Concat(e.JSON[:end-len(value)], quoted, e.JSON[end:])
		return true, nil
	}
	e.JSON = slices.Concat([]byte(`{"event_id":`), quoted, comma, e.JSON[1:])
	return true, nil
}
