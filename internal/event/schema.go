package event

import (
	"encoding/json/jsontext"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
)

type form int

const (
	anyJSON form = iota
	text
	id
	enum
	instant
	decimal
	count
	quantity
	list
	object
	dictionary
)

// A shape is what one place in an event may hold.
type shape struct {
	form     form
	choices  []string          // enum
	element  *shape            // list, dictionary
	maxItems int               // list; 0 leaves it to the event's size
	members  map[string]*shape // object
	required []string          // object
}

var eventShape = shapeOf(reflect.TypeFor[trilha.Event](), "")

func shapeOf(t reflect.Type, tag reflect.StructTag) *shape {
	switch {
	case t == reflect.TypeFor[jsontext.Value]():
		return &shape{form: anyJSON}
	case t == reflect.TypeFor[time.Time]():
		return &shape{form: instant}
	case t == reflect.TypeFor[*int64]():
		return &shape{form: count}
	case t == reflect.TypeFor[*float64]():
		return &shape{form: quantity}
	case t.Kind() == reflect.Struct:
		return objectShape(t)
	case t.Kind() == reflect.Map:
		return &shape{form: dictionary, element: shapeOf(t.Elem(), tag)}
	case t.Kind() == reflect.Slice:
		maxItems, _ := strconv.Atoi(tag.Get("maxItems"))
		return &shape{form: list, element: shapeOf(t.Elem(), tag), maxItems: maxItems}
	case tag.Get("enum") != "":
		return &shape{form: enum, choices: strings.Split(tag.Get("enum"), ",")}
	case tag.Get("as") == "id":
		return &shape{form: id}
	case tag.Get("as") == "decimal":
		return &shape{form: decimal}
	default:
		return &shape{form: text}
	}
}

func objectShape(t reflect.Type) *shape {
	s := &shape{form: object, members: map[string]*shape{}}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",omitzero")
		s.members[name] = shapeOf(field.Type, field.Tag)
		if !optional {
			s.required = append(s.required, name)
		}
	}
	return s
}

// shapeAt returns nil for a path that no event can have. A list is looked
// through, with or without a position in the path.
func shapeAt(path []string) *shape {
	s := eventShape
	for _, key := range path {
		if s.form == list {
			s = s.element
			if _, err := strconv.Atoi(key); err == nil {
				continue
			}
		}
		switch s.form {
		case anyJSON:
			return s
		case dictionary:
			s = s.element
		default:
			if s = s.members[key]; s == nil {
				return nil
			}
		}
	}
	return s
}

// HasPath reports whether an event can hold a value at path.
func HasPath(path ...string) bool { return shapeAt(path) != nil }

// Choices returns the values that the field at path is limited to, if it is.
func Choices(path ...string) []string {
	if s := shapeAt(path); s != nil {
		return s.choices
	}
	return nil
}
