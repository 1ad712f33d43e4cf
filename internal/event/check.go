package event

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// A fault is a place where an event breaks the schema.
type fault struct {
	kind    refusal.Kind
	path    []string
	problem string
}

func invalid(format string, args ...any) *fault {
	return &fault{kind: refusal.Invalid, problem: fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) *fault {
	return &fault{kind: refusal.TooLarge, problem: fmt.Sprintf(format, args...)}
}

func (f *fault) under(key string) *fault {
	f.path = slices.Insert(f.path, 0, key)
	return f
}

func (f *fault) refusal() error {
	var pointer jsontext.Pointer
	for _, key := range f.path {
		pointer = pointer.AppendToken(key)
	}
	name := strings.Join(f.path, ".")
	if len(f.path) == 0 {
		name = "an event"
	}
	return refusal.New(f.kind, "%s %s", name, f.problem).At(string(pointer))
}

// check validates n, and normalises it in place.
func (s *shape) check(n *jsontree.Node) *fault {
	switch s.form {
	case anyJSON:
		return nil
	case object, dictionary:
		return s.checkObject(n)
	case list:
		return s.checkList(n)
	case count:
		if _, err := strconv.ParseUint(n.Text, 10, 63); n.Kind != jsontree.Number || err != nil {
			return invalid("must be a whole number, 0 or more, without quotes")
		}
	case quantity:
		if _, err := strconv.ParseFloat(n.Text, 64); n.Kind != jsontree.Number || err != nil || n.Text[0] == '-' {
			return invalid("must be a number, 0 or more, without quotes")
		}
	case decimal:
		if n.Kind != jsontree.String || !isDecimal(n.Text) {
			return invalid(`must be a decimal string such as "2300.00": in quotes, with a point, and no symbol or thousands separator`)
		}
	default:
		return s.checkString(n)
	}
	return nil
}

func (s *shape) checkString(n *jsontree.Node) *fault {
	switch {
	case n.Kind != jsontree.String && s.form == instant:
		return invalid("must be an RFC 3339 string, such as 2026-01-12T14:32:11Z")
	case n.Kind != jsontree.String:
		return invalid("must be a string; put it in quotes")
	case s.form == id && len(n.Text) > trilha.MaxIDBytes:
		return tooLarge("is longer than %d bytes; use a shorter id", trilha.MaxIDBytes)
	case s.form == enum && !slices.Contains(s.choices, n.Text):
		return invalid("must be one of %s", strings.Join(s.choices, ", "))
	case s.form == instant:
		at, err := ParseTime(n.Text)
		if err != nil {
			return invalid("%v", err)
		}
		n.Text = at.Format(time.RFC3339Nano)
	}
	return nil
}

func (s *shape) checkList(n *jsontree.Node) *fault {
	if n.Kind != jsontree.Array {
		return invalid("must be a list")
	}
	if s.maxItems > 0 && len(n.Items) > s.maxItems {
		return tooLarge("has more than %d entries; spread them over several events", s.maxItems)
	}
	for i := range n.Items {
		if n.Items[i].Kind == jsontree.Null {
			continue
		}
		if f := s.element.check(&n.Items[i]); f != nil {
			return f.under(strconv.Itoa(i))
		}
	}
	n.Items = slices.DeleteFunc(n.Items, isNull)
	return nil
}

func (s *shape) checkObject(n *jsontree.Node) *fault {
	if n.Kind != jsontree.Object {
		return invalid("must be a JSON object")
	}
	for i := range n.Items {
		member := &n.Items[i]
		memberShape := s.element
		if s.form == object {
			memberShape = s.members[member.Key]
		}
		if memberShape == nil {
			return invalid("%s", s.explainUnknown(member.Key)).under(Printable(member.Key))
		}
		if member.Kind == jsontree.Null {
			continue
		}
		if f := memberShape.check(member); f != nil {
			return f.under(Printable(member.Key))
		}
	}
	// An empty event_id is absent too: taken as an id, it would join unrelated events.
	n.Items = slices.DeleteFunc(n.Items, func(member jsontree.Node) bool {
		return isNull(member) || s == eventShape && member.Key == "event_id" && member.Text == ""
	})
	for _, key := range s.required {
		if member := n.Get(key); member == nil || member.Kind == jsontree.String && strings.TrimSpace(member.Text) == "" {
			return s.members[key].missing().under(key)
		}
	}
	return nil
}

func (s *shape) missing() *fault {
	if len(s.required) > 0 {
		return s.members[s.required[0]].missing().under(s.required[0])
	}
	return invalid("is required")
}

func isNull(n jsontree.Node) bool { return n.Kind == jsontree.Null }

func isDecimal(text string) bool {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return isDigits(whole) && (!hasPoint || isDigits(fraction))
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
