// Package eventfile splits a file or a pipe into events, in constant memory.
// It takes JSON objects and arrays of them, in any sequence, which covers one
// object, one array and JSON Lines. What an event holds is the server's concern.
package eventfile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilha-audit/trilha"
)

// A Position says where an event starts. Both numbers count from 1.
type Position struct {
	Number, Line int64
}

func (p Position) String() string { return fmt.Sprintf("event %d (line %d)", p.Number, p.Line) }

// An Event is one object of the input.
type Event struct {
	Position
	JSON jsontext.Value // as written, less the white space between tokens
}

// An Error says which event could not be read. It quotes none of it.
type Error struct {
	Position
	Reason string
}

func (e *Error) Error() string { return e.String() + " " + e.Reason }

// A Reader yields the events of one input.
type Reader struct {
	decoder *jsontext.Decoder
	window  *window
	count   int64
}

// NewReader reads UTF-8, or UTF-16 that starts with a byte order mark.
func NewReader(r io.Reader) *Reader {
	w := &window{source: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), line: 1}
	return &Reader{decoder: jsontext.NewDecoder(w, jsontext.AllowDuplicateNames(true)), window: w}
}

// Next returns the next event as soon as its last byte has arrived, or
// [io.EOF]. Any error but the source's own is an [*Error], and is final.
func (r *Reader) Next() (Event, error) {
	for r.atOuterBracket() {
		if _, err := r.decoder.ReadToken(); err != nil {
			return Event{}, r.explain(err)
		}
		r.window.advance(r.decoder.InputOffset())
	}
	value, err := r.decoder.ReadValue()
	if err != nil {
		return Event{}, r.explain(err)
	}
	event := Event{r.nextPosition(), value.Clone()}
	if value.Kind() != '{' {
		return Event{}, &Error{event.Position, "is not a JSON object; " + expected}
	}
	if err := event.JSON.Compact(); err != nil {
		return Event{}, r.explain(err)
	}
	if len(event.JSON) > trilha.MaxEventBytes {
		return Event{}, r.explain(errTooLarge)
	}
	r.window.advance(r.decoder.InputOffset())
	r.count++
	return event, nil
}

func (r *Reader) atOuterBracket() bool {
	kind := r.decoder.PeekKind()
	return kind == ']' || kind == '[' && r.decoder.StackDepth() == 0
}

func (r *Reader) nextPosition() Position {
	unread := r.window.unread.Bytes()
	separators := len(unread) - len(bytes.TrimLeft(unread, " \t\r\n,"))
	return Position{r.count + 1, r.window.lineAt(r.window.offset + int64(separators))}
}

const expected = "give one object, an array of objects, or one object on each line"

var errTooLarge = errors.New("event too large")

func (r *Reader) explain(err error) error {
	at := r.nextPosition()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return &Error{at, fmt.Sprintf("is larger than the limit of %d MiB; keep the bulk elsewhere and record a reference to it", trilha.MaxEventBytes>>20)}
	case !isSyntax:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{at, "is cut short: the input ends before a closing quote, brace or bracket"}
	}
	advice := expected
	if r.window.invalidUTF8At(syntax.ByteOffset) {
		advice = "save the file as UTF-8"
	}
	// The outer error is left out because it quotes keys, which may be personal.
	return &Error{at, fmt.Sprintf("is not valid JSON: on line %d, %v; %s", r.window.lineAt(syntax.ByteOffset), syntax.Err, advice)}
}
