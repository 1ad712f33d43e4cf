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

func (b *builder) value(depth int) (Node, *ParseError) {
	switch b.next() {
	case '{':
		return b.container(Object, '}', depth+1)
	case '[':
		return b.container(Array, ']', depth+1)
	case '"':
		return Node{Kind: String, Text: b.text()}, nil
	case 't', 'f':
		return Node{Kind: Bool, Text: b.literal()}, nil
	case 'n':
		b.literal()
		return Node{}, nil
	default:
		return Node{Kind: Number, Text: b.literal()}, nil
	}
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

func (b *builder) container(kind Kind, closing byte, depth int) (Node, *ParseError) {
	if depth > MaxDepth {
		return Node{}, &ParseError{Cause: ErrTooDeep, Offset: int64(b.at)}
	}
	first := len(b.open)
	for b.at++; b.next() != closing; {
		var key string
		if kind == Object {
			key = b.text()
		}
		position := len(b.open) - first
		item, err := b.value(depth)
		if err != nil {
			return Node{}, err.under(kind, key, position)
		}
		item.Key = key
		b.open = append(b.open, item)
	}
	b.at++

	node := Node{Kind: kind, Items: b.keep(b.open[first:], depth == 1)}
	if b.open = b.open[:first]; kind == Object {
		node.SortMembers()
		for i := 1; i < len(node.Items); i++ {
			if key := node.Items[i].Key; key == node.Items[i-1].Key {
				return Node{}, (&ParseError{Cause: ErrDuplicateKey, Offset: int64(b.at)}).under(kind, key, 0)
			}
		}
	}
	return node, nil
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
