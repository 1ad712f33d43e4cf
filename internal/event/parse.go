// Package event reads events as callers send them and checks them against the
// schema, which is the trilha.Event type.
package event

import (
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// ReservedPrefix starts the actions and event ids of the server's own records.
const ReservedPrefix = "trilha."

// AuthorityPrefix starts the actions that give or take away authority.
const AuthorityPrefix = "authority."

// Parse reads one caller's event. It drops null fields and puts times in UTC.
// An error is a refusal.
func Parse(data []byte) (jsontree.Node, error) { return ParseWith(new(jsontree.Parser), data) }

// ParseWith is Parse, for a tree that lasts until parser's next use.
func ParseWith(parser *jsontree.Parser, data []byte) (jsontree.Node, error) {
	if len(data) > trilha.MaxEventBytes {
		return jsontree.Node{}, refusal.New(refusal.TooLarge,
			"the event is larger than 4 MiB; keep the large part elsewhere and name it in input_ref")
	}
	event, err := parser.Parse(data)
	if err != nil {
		return jsontree.Node{}, explainSyntax(err)
	}
	if fault := eventShape.check(&event); fault != nil {
		return jsontree.Node{}, fault.refusal()
	}
	for _, field := range []string{"action", "event_id"} {
		if HasPrefixFold(event.TextAt(field), ReservedPrefix) {
			return jsontree.Node{}, refusal.New(refusal.Invalid,
				"%s starts with %q, which is reserved for the server's own records; choose another", field, ReservedPrefix).At("/" + field)
		}
	}
	if id := event.TextAt("event_id"); id == "/" || id == "." || id == ".." {
		return jsontree.Node{}, refusal.New(refusal.Invalid, "event_id is %q, which no URL can name; choose another", id).At("/event_id")
	}
	if kind, found := mask.Unmistakable(event.TextAt("event_id")); found {
		return jsontree.Node{}, refusal.New(refusal.Invalid,
			"event_id holds personal or secret data (%s), and an id can never be masked or erased; use an opaque id, such as a UUID", kind).At("/event_id")
	}
	return event, nil
}

// HasPrefixFold reports whether an action would read as starting with prefix,
// so that letter case or leading space cannot get round a rule about it.
func HasPrefixFold(action, prefix string) bool {
	action = strings.TrimSpace(action)
	return len(action) >= len(prefix) && strings.EqualFold(action[:len(prefix)], prefix)
}

func explainSyntax(err error) error {
	parse, ok := errors.AsType[*jsontree.ParseError](err)
	if !ok {
		return err
	}
	// The pointer stops where the schema does: keys beyond it may be personal.
	var pointer jsontext.Pointer
	s := eventShape
	for key := range parse.Pointer.Tokens() {
		if s = s.members[key]; s == nil {
			break
		}
		pointer = pointer.AppendToken(key)
	}
	where := ""
	if pointer != "" {
		where = strings.Join(slices.Collect(pointer.Tokens()), ".") + ": "
	}
	kind, advice := refusal.Malformed, "send each event as one JSON object"
	switch {
	case errors.Is(err, jsontree.ErrTooDeep):
		kind, advice = refusal.TooLarge, "flatten it"
	case errors.Is(err, jsontree.ErrDuplicateKey):
		advice = "keep one of them"
	case errors.Is(err, jsontree.ErrEncoding):
		advice = "save or send it as UTF-8"
	}
	return refusal.New(kind, "%s%v; %s", where, err, advice).At(string(pointer))
}
