package eventfile

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/trilha-audit/trilha"
)

// maxWindow leaves room for an event of the largest size to be indented.
const maxWindow = trilha.MaxRequestBytes

// A window keeps what the decoder has read since the last event ended, to turn
// offsets into lines and to stop an endless value from filling the memory.
type window struct {
	source       io.Reader
	unread       bytes.Buffer
	offset, line int64 // of the first byte of unread
}

func (w *window) Read(p []byte) (int, error) {
	if w.unread.Len() > maxWindow {
		return 0, errTooLarge
	}
	n, err := w.source.Read(p)
	w.unread.Write(p[:n])
	return n, err
}

func (w *window) advance(offset int64) {
	w.line = w.lineAt(offset)
	w.unread.Next(int(offset - w.offset))
	w.offset = offset
}

func (w *window) lineAt(offset int64) int64 {
	before, _ := w.cut(offset)
	return w.line + int64(bytes.Count(before, []byte("\n")))
}

// invalidUTF8At also counts NUL, which is how UTF-16 without a mark looks.
func (w *window) invalidUTF8At(offset int64) bool {
	_, after := w.cut(offset)
	r, size := utf8.DecodeRune(after)
	return size == 1 && (r == utf8.RuneError || r == 0)
}

func (w *window) cut(offset int64) (before, after []byte) {
	unread := w.unread.Bytes()
	i := min(max(offset-w.offset, 0), int64(len(unread)))
	return unread[:i], unread[i:]
}
