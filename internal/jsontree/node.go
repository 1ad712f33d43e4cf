// Package jsontree holds a JSON value as a tree, so that an event is read once
// and then validated, masked, indexed and written as canonical JSON.
//
// Canonical JSON is RFC 8785, except that a number keeps its literal.
package jsontree

import (
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Kind is the JSON type of a Node.
type Kind uint8

// The kinds of value. The zero Node is null.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// A Node is one JSON value. Its strings are valid UTF-8.
type Node struct {
	Kind Kind
	// Key is the member's name, when the parent is an object.
	Key string
	// Text is a string's unescaped content, or the literal of a number or bool.
	Text string
	// Items are an array's elements, or an object's members in canonical order.
	// Whoever changes a member's Key must call SortMembers.
	Items []Node
}

// NewString returns a string value.
func NewString(text string) Node { return Node{Kind: String, Text: text} }

// Get follows member names and returns nil if one is absent. n may be nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil || n.Kind != Object {
			return nil
		}
		n = n.member(key)
	}
	return n
}

// fewMembers is up to where looking at each is faster than halving, since most
// keys differ in length.
const fewMembers = 48

func (n *Node) member(key string) *Node {
	candidates := n.Items
	if len(candidates) > fewMembers {
		i, _ := n.find(key)
		candidates = candidates[i:min(i+1, len(candidates))]
	}
	for i := range candidates {
		if candidates[i].Key == key {
			return &candidates[i]
		}
	}
	return nil
}

// TextAt returns the Text at path, or "" if nothing is there.
func (n *Node) TextAt(path ...string) string {
	if found := n.Get(path...); found != nil {
		return found.Text
	}
	return ""
}

// ItemsAt returns the Items at path, or nil if nothing is there.
func (n *Node) ItemsAt(path ...string) []Node {
	if found := n.Get(path...); found != nil {
		return found.Items
	}
	return nil
}

// At returns the value that an RFC 6901 pointer names, or nil.
func (n *Node) At(pointer string) *Node {
	for token := range jsontext.Pointer(pointer).Tokens() {
		if n == nil || n.Kind != Array {
			n = n.Get(token)
			continue
		}
		i, err := strconv.Atoi(token)
		if err != nil || i < 0 || i >= len(n.Items) {
			return nil
		}
		n = &n.Items[i]
	}
	return n
}

// Replace changes n's value and keeps its Key.
func (n *Node) Replace(value Node) {
	value.Key = n.Key
	*n = value
}

// Set adds or replaces a member of the object n.
func (n *Node) Set(key string, value Node) {
	value.Key = key
	if i, found := n.find(key); found {
		n.Items[i] = value
	} else {
		n.Items = slices.Insert(n.Items, i, value)
	}
}

// Delete removes a member of the object n, if it is there.
func (n *Node) Delete(key string) {
	if i, found := n.find(key); found {
		n.Items = slices.Delete(n.Items, i, i+1)
	}
}

// SortMembers puts the members of the object n in canonical order.
func (n *Node) SortMembers() {
	slices.SortFunc(n.Items, func(a, b Node) int { return CompareKeys(a.Key, b.Key) })
}

func (n *Node) find(key string) (int, bool) {
	low, high := 0, len(n.Items)
	for low < high {
		middle := (low + high) / 2
		switch order := CompareKeys(n.Items[middle].Key, key); {
		case order == 0:
			return middle, true
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// AppendCanonical appends n's canonical JSON to dst.
func (n *Node) AppendCanonical(dst []byte) []byte {
	switch n.Kind {
	case Null:
		return append(dst, "null"...)
	case String:
		return appendQuoted(dst, n.Text)
	case Array:
		return append(n.appendItems(append(dst, '[')), ']')
	case Object:
		return append(n.appendItems(append(dst, '{')), '}')
	default:
		return append(dst, n.Text...)
	}
}

func (n *Node) appendItems(dst []byte) []byte {
	for i := range n.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.Kind == Object {
			dst = append(appendQuoted(dst, n.Items[i].Key), ':')
		}
		dst = n.Items[i].AppendCanonical(dst)
	}
	return dst
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // It fails only on invalid UTF-8, which it replaces.
	return dst
}

// AppendShape appends bytes that are the same only for equal values, as canonical
// JSON is. They cost less, and are only for hashing.
func (n *Node) AppendShape(dst []byte) []byte {
	dst = append(binary.AppendUvarint(append(dst, byte(n.Kind)), uint64(len(n.Key))), n.Key...)
	dst = append(binary.AppendUvarint(dst, uint64(len(n.Text))), n.Text...)
	dst = binary.AppendUvarint(dst, uint64(len(n.Items)))
	for i := range n.Items {
		dst = n.Items[i].AppendShape(dst)
	}
	return dst
}

// CompareKeys orders by UTF-16 code unit, as RFC 8785 requires. That differs
// from byte order only where a character beyond U+FFFF meets one from U+E000.
func CompareKeys(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b))
	}
	if a[i] < 0xEE || b[i] < 0xEE {
		return cmp.Compare(a[i], b[i])
	}
	ra, _ := utf8.DecodeRuneInString(a[i:])
	rb, _ := utf8.DecodeRuneInString(b[i:])
	return slices.Compare(utf16.AppendRune(nil, ra), utf16.AppendRune(nil, rb))
}
