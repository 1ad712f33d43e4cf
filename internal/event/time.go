package event

import (
	"errors"
	"strings"
	"time"
)

// ErrNoOffset is a time that could be any of several instants.
var ErrNoOffset = errors.New("has no UTC offset; end it with Z or an offset such as -03:00")

// ParseTime reads an RFC 3339 time and returns it in UTC. An error reads as
// the rest of a sentence that starts with the field's name.
func ParseTime(text string) (time.Time, error) {
	// RFC 3339 allows a lower-case t and z, and a space for the T; package time does not.
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	at, err := time.Parse(time.RFC3339, text)
	if at = at.UTC(); err == nil && at.Year() >= 0 && at.Year() <= 9999 {
		return at, nil
	}
	if _, err := time.Parse("2006-01-02T15:04:05", text); err == nil {
		return time.Time{}, ErrNoOffset
	}
	return time.Time{}, errors.New("is not an RFC 3339 time; write it as 2026-01-12T14:32:11-03:00")
}
