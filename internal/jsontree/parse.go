package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how many arrays and objects may be nested, the outermost included.
const MaxDepth = 64

// The causes of a ParseError.
var (
	ErrSyntax       = errors.New("not valid JSON")
	ErrTruncated    = errors.New("the JSON ends before it is complete")
	ErrEncoding     = errors.New("not valid UTF-8")
	ErrDuplicateKey = errors.New("an object has the same key twice")
	ErrTooDeep      = fmt.Errorf("nested more than %d levels deep", MaxDepth)
)

// A ParseError says why and where parsing stopped.
type ParseError struct {
	Cause  error
	Offset int64
	// Pointer is made of the input's own keys, which may be personal data, so
	// Error leaves it out.
	Pointer jsontext.Pointer
}

func (e *ParseError) Error() string { return fmt.Sprintf("%v (near byte %d)", e.Cause, e.Offset) }
func (e *ParseError) Unwrap() error { return e.Cause }

// A Parser builds each tree in the memory of the one before, which is much
// faster than new memory. The zero value is ready.
type Parser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	// source is a copy of the input, which unescaped strings point into.
	source string
	// open holds the items of the containers that are not yet closed, and
	// closed those of the others.
	open, closed []Node
}

// These keep one huge value from pinning its memory.
const (
	maxKeptNodes = 4096
	maxKeptBytes = 64 << 10
)

// Parse reads exactly one JSON value. The tree does not refer to data. An
// error is a *ParseError.
func Parse(data []byte) (Node, error) { return new(Parser).Parse(data) }

// Parse is the package's, but the tree's nodes are valid only until the next
// call. Its strings stay valid.
func (p *Parser) Parse(data []byte) (Node, error) {
	p.input, p.source, p.open, p.closed = *bytes.NewBuffer(data), string(data), p.open[:0], p.closed[:0]
	// Sorting finds duplicate keys for less than the decoder's own check.
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true))

	root, err := p.value(0)
	if err == nil {
		if _, trailing := p.decoder.ReadToken(); !errors.Is(trailing, io.EOF) {
			err = ErrSyntax
		}
	}
	if err != nil {
		root, err = Node{}, p.explain(err)
	}
	if len(data) > maxKeptBytes || cap(p.open) > maxKeptNodes {
		*p = Parser{}
	}
	return root, err
}

// keep moves a container's items out of p.open.
func (p *Parser) keep(items []Node, isRoot bool) []Node {
	if len(p.closed)+len(items) > cap(p.closed) {
		p.closed = make([]Node, 0, max(len(items), min(2*cap(p.closed)+32, maxKeptNodes)))
	}
	start := len(p.closed)
	if p.closed = append(p.closed, items...); isRoot {
		return p.closed[start:] // Nothing follows it, so Set may use what is left.
	}
	return slices.Clip(p.closed[start:])
}

func (p *Parser) value(depth int) (Node, error) {
	switch p.decoder.PeekKind() {
	case '{':
		return p.container(Object, '}', depth+1)
	case '[':
		return p.container(Array, ']', depth+1)
	case '"':
		text, err := p.unquoted()
		return Node{Kind: String, Text: text}, err
	case '0':
		text, err := p.literal()
		return Node{Kind: Number, Text: text}, err
	case 't', 'f':
		text, err := p.literal()
		return Node{Kind: Bool, Text: text}, err
	default:
		_, err := p.literal()
		return Node{}, err
	}
}

func (p *Parser) container(kind Kind, closing jsontext.Kind, depth int) (Node, error) {
	if depth > MaxDepth {
		return Node{}, ErrTooDeep
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return Node{}, err
	}
	first := len(p.open)
	for p.decoder.PeekKind() != closing {
		var key string
		var err error
		if kind == Object {
			if key, err = p.unquoted(); err != nil {
				return Node{}, err
			}
		}
		item, err := p.value(depth)
		if err != nil {
			return Node{}, err
		}
		item.Key = key
		p.open = append(p.open, item)
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return Node{}, err
	}

	node := Node{Kind: kind, Items: p.keep(p.open[first:], depth == 1)}
	p.open = p.open[:first]
	if kind == Object {
		node.SortMembers()
		for i := 1; i < len(node.Items); i++ {
			if key := node.Items[i].Key; key == node.Items[i-1].Key {
				return Node{}, &ParseError{ErrDuplicateKey, p.decoder.InputOffset(), p.decoder.StackPointer().AppendToken(key)}
			}
		}
	}
	return node, nil
}

func (p *Parser) literal() (string, error) {
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(p.decoder.InputOffset())
	return p.source[end-len(raw) : end], nil
}

func (p *Parser) unquoted() (string, error) {
	quoted, err := p.literal()
	if err != nil {
		return "", err
	}
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	return string(text), err
}

// explain replaces the decoder's message, which quotes the input.
func (p *Parser) explain(err error) *ParseError {
	if ours, ok := errors.AsType[*ParseError](err); ok {
		return ours
	}
	explained := &ParseError{ErrSyntax, p.decoder.InputOffset(), p.decoder.StackPointer()}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		explained.Offset, explained.Pointer = syntax.ByteOffset, syntax.JSONPointer
	}
	switch {
	case errors.Is(err, ErrTooDeep):
		explained.Cause = ErrTooDeep
	case !utf8.ValidString(p.source):
		explained.Cause = ErrEncoding
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		explained.Cause = ErrTruncated
	}
	return explained
}
