package event

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/refusal"
)

const whiteSpace = " \t\r\n"

// Split cuts a request's body into events, which point into body. The body is
// one object or an array of them, or with jsonLines one on each line.
func Split(body []byte, jsonLines bool) ([][]byte, error) {
	body = bytes.Trim(bytes.TrimPrefix(body, []byte("\uFEFF")), whiteSpace)
	var events [][]byte
	var err error
	switch {
	case jsonLines:
		events = splitLines(body)
	case bytes.HasPrefix(body, []byte("[")):
		events, err = splitArray(body)
	case len(body) > 0:
		events = [][]byte{body}
	}
	switch {
	case err != nil:
		return nil, err
	case len(events) == 0:
		return nil, refusal.New(refusal.Malformed, "the request holds no event; send a JSON object, an array of them, or application/x-ndjson")
	case len(events) > trilha.MaxRequestEvents:
		return nil, refusal.New(refusal.TooLarge, "the request holds more than %d events; send them in several", trilha.MaxRequestEvents)
	}
	return events, nil
}

func splitLines(body []byte) (events [][]byte) {
	for line := range bytes.Lines(body) {
		if line = bytes.Trim(line, whiteSpace); len(line) > 0 {
			events = append(events, line)
		}
		if len(events) > trilha.MaxRequestEvents {
			break
		}
	}
	return events
}

func splitArray(body []byte) (events [][]byte, err error) {
	// Keys and encoding are left to Parse, which can point at the field.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() != ']' {
		start := decoder.InputOffset()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, refusal.InEvent(explainElement(body[start:]), len(events))
		}
		end := int(decoder.InputOffset())
		if events = append(events, body[end-len(value):end]); len(events) > trilha.MaxRequestEvents {
			return events, nil
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, refusal.New(refusal.Malformed, "the array of events is not closed properly")
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, refusal.New(refusal.Malformed, "something follows the array of events; send one array")
	}
	return events, nil
}

// explainElement says what is wrong at the start of rest, in Parse's words.
func explainElement(rest []byte) error {
	rest = bytes.TrimLeft(rest, ","+whiteSpace)
	if _, err := Parse(rest[:min(len(rest), trilha.MaxEventBytes)]); err != nil {
		return err
	}
	return refusal.New(refusal.Malformed, "not valid JSON; separate the events with commas and close the array")
}
