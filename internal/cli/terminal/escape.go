// Package terminal keeps other people's text from steering a terminal, and
// draws progress on one.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Is reports whether stream is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Line returns s with every control character spelled out, line breaks and
// tabs included, so that it cannot pass for another row or column.
func Line(s string) string {
	return string(escape([]byte(s), func(rune) bool { return false }))
}

// A Writer spells out control characters other than line breaks and tabs. It
// spells them as JSON does, so that JSON keeps its meaning.
type Writer struct {
	w    io.Writer
	held []byte // the start of a character, or of a CRLF, that a Write cut
}

// NewWriter returns a Writer onto w. Text that ends in a newline is never held back.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

func (w *Writer) Write(p []byte) (int, error) {
	text := append(w.held, p...)
	end := completeLen(text)
	w.held = bytes.Clone(text[end:])
	text = bytes.ReplaceAll(text[:end], []byte("\r\n"), []byte("\n"))
	if _, err := w.w.Write(escape(text, func(r rune) bool { return r == '\n' || r == '\t' })); err != nil {
		return 0, err
	}
	return len(p), nil
}

// completeLen returns how much of text means the same whatever follows it.
func completeLen(text []byte) int {
	for i := max(0, len(text)-utf8.UTFMax); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) || string(text[i:]) == "\r" {
			return i
		}
	}
	return len(text)
}

func escape(text []byte, keep func(rune) bool) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02x`, text[0])
		case steers(r) && !keep(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
