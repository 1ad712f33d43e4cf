package jsontree

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
)

// A builder makes a tree of a text that package jsontext has found valid, so it
// has no syntax to check. That costs half of what asking for each token does.
type builder struct {
	// source is a copy of the input, which unescaped strings point into.
	source string
	at     int
	// open holds the items of the containers that are not yet closed, and
	// closed those of the others.
	open, closed []Node
}

// next skips white space and separators, and returns the byte after them.
func (b *builder) next() byte {
	for c := b.source[b.at]; ; c = b.source[b.at] {
		if c > ' ' && c != ',' && c != ':' {
			return c
		}
		b.at++
	}
}

// value adds the next value to b.open. It fills the node in place, since copying nodes is most of the work.
func (b *builder) value(key string, depth int) *ParseError {
	b.open = append(b.open, Node{Key: key})
	n := &b.open[len(b.open)-1]
	switch b.next() {
	case '{':
		return b.container(Object, '}', depth+1)
	case '[':
		return b.container(Array, ']', depth+1)
	case '"':
		n.Kind, n.Text = String, b.text()
	case 't', 'f':
		n.Kind, n.Text = Bool, b.literal()
	case 'n':
		b.literal()
	default:
		n.Kind, n.Text = Number, b.literal()
	}
	return nil
}

func (b *builder) literal() string {
	start := b.at
	for ; b.at < len(b.source); b.at++ {
		if c := b.source[b.at]; c <= ' ' || c == ',' || c == ']' || c == '}' {
			break
		}
	}
	return b.source[start:b.at]
}

func (b *builder) text() string {
	start := b.at
	b.at += 2 + strings.IndexByte(b.source[start+1:], '"')
	escape := strings.IndexByte(b.source[start:b.at], '\\')
	if escape < 0 {
		return b.source[start+1 : b.at-1]
	}
	for b.at = start + escape; b.source[b.at] != '"'; b.at++ {
		if b.source[b.at] == '\\' {
			b.at++
		}
	}
	b.at++
	text, _ := jsontext.AppendUnquote(nil, b.source[start:b.at]) // It is valid.
	return string(text)
}

// container fills in the last node of b.open.
func (b *builder) container(kind Kind, closing byte, depth int) *ParseError {
	if depth > MaxDepth {
		return &ParseError{Cause: ErrTooDeep, Offset: int64(b.at)}
	}
	first, isSorted := len(b.open), true
	var key string
	for b.at++; b.next() != closing; {
		position := len(b.open) - first
		if previous := key; kind == Object {
			key = b.text()
			isSorted = isSorted && (position == 0 || CompareKeys(previous, key) < 0)
		}
		if err := b.value(key, depth); err != nil {
			return err.under(kind, key, position)
		}
	}
	b.at++

	n := &b.open[first-1]
	n.Kind, n.Items, b.open = kind, b.keep(b.open[first:], depth == 1), b.open[:first]
	if isSorted {
		return nil
	}
	n.SortMembers()
	for i := 1; i < len(n.Items); i++ {
		if key := n.Items[i].Key; key == n.Items[i-1].Key {
			return (&ParseError{Cause: ErrDuplicateKey, Offset: int64(b.at)}).under(kind, key, 0)
		}
	}
	return nil
}

// keep moves a container's items out of b.open.
func (b *builder) keep(items []Node, isRoot bool) []Node {
	if len(b.closed)+len(items) > cap(b.closed) {
		b.closed = make([]Node, 0, max(len(items), min(2*cap(b.closed)+32, maxKeptNodes)))
	}
	start := len(b.closed)
	if b.closed = append(b.closed, items...); isRoot {
		return b.closed[start:] // Nothing follows it, so Set may use what is left.
	}
	return slices.Clip(b.closed[start:])
}
