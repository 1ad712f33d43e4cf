// Package refusal is the error for a request that Trilha will not carry out.
// Its text is meant for the caller, and never repeats personal data.
package refusal

import (
	"errors"
	"fmt"
)

// Kind tells a door which status to answer with.
type Kind int

// The kinds of refusal.
const (
	Malformed Kind = iota + 1
	Invalid
	TooLarge
	TooSlow
	Conflict
	NotFound
	WrongMethod
	Unauthenticated
	Forbidden
	Busy
	Unavailable
)

// An Error names the cause of a refusal and the next step.
type Error struct {
	Kind   Kind
	Detail string
	// Event is the position in the request of the event at fault, if one is.
	Event *int
	// Field is a JSON Pointer into that event, or the name of a parameter.
	Field string
}

// New returns a refusal with a formatted detail.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Event != nil {
		return fmt.Sprintf("event %d: %s", *e.Event, e.Detail)
	}
	return e.Detail
}

// At points e at a field.
func (e *Error) At(field string) *Error {
	e.Field = field
	return e
}

// InEvent points a refusal at an event of the request. Other errors pass through.
func InEvent(err error, position int) error {
	refused, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	placed := *refused
	placed.Event = &position
	return &placed
}

// KindOf returns the kind of a refusal, and 0 for any other error.
func KindOf(err error) Kind {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Kind
	}
	return 0
}
