package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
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
	builder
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
	root, err := p.parse(data)
	if len(data) > maxKeptBytes || cap(p.open) > maxKeptNodes {
		*p = Parser{}
	}
	if err != nil {
		return Node{}, err
	}
	return root, nil
}

func (p *Parser) parse(data []byte) (Node, *ParseError) {
	p.input = *bytes.NewBuffer(data)
	// Sorting finds duplicate keys for less than the decoder's own check.
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true))
	if _, err := p.decoder.ReadValue(); err != nil {
		return Node{}, explain(err, data)
	}
	if end := p.decoder.InputOffset(); len(bytes.TrimLeft(data[end:], " \t\r\n")) > 0 {
		return Node{}, &ParseError{Cause: ErrSyntax, Offset: end}
	}
	p.builder = builder{source: string(data), open: p.open[:0], closed: p.closed[:0]}
	err := p.value("", 0)
	return p.open[0], err
}

// under puts a container's key or position at the start of e's Pointer.
func (e *ParseError) under(container Kind, key string, position int) *ParseError {
	if container == Array {
		key = strconv.Itoa(position)
	}
	e.Pointer = jsontext.Pointer("").AppendToken(key) + e.Pointer
	return e
}

// explain replaces the decoder's message, which quotes the input.
func explain(err error, data []byte) *ParseError {
	explained := &ParseError{Cause: ErrSyntax}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		explained.Offset, explained.Pointer = syntax.ByteOffset, syntax.JSONPointer
	}
	switch {
	case strings.Count(string(explained.Pointer), "/") > MaxDepth:
		explained.Cause = ErrTooDeep
	case !utf8.Valid(data):
		explained.Cause = ErrEncoding
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		explained.Cause = ErrTruncated
	}
	return explained
}
