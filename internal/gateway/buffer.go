package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/edsrzf/mmap-go"

	"github.com/trilha-audit/trilha/internal/rawjson"
)

const (
	// maxHeapBytes is the largest message that is held on the Go heap.
	maxHeapBytes = 1 << 20
	copyBytes    = 32 << 10
)

var errTooLarge = errors.New("too large")

// A buffer holds one message, which must be whole before it can be recorded. A
// large one moves to mapped memory, where it costs its own size: on the heap it
// would be copied as it grew, and then allow as much garbage again.
//
// Nothing may point into it after reset.
type buffer struct {
	data   []byte
	mapped mmap.MMap
	limit  int
}

func (b *buffer) Write(p []byte) (n int, err error) {
	size := len(b.data) + len(p)
	if size > b.limit {
		return 0, errTooLarge
	}
	if size > maxHeapBytes && b.mapped == nil {
		if b.mapped, err = mmap.MapRegion(nil, b.limit, mmap.COPY, mmap.ANON, 0); err != nil {
			return 0, err
		}
		b.data = append(b.mapped[:0], b.data...)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *buffer) reset() {
	if b.mapped != nil {
		_ = b.mapped.Unmap() // It fails only for what is not mapped.
		b.data, b.mapped = nil, nil
	}
	b.data = b.data[:0]
}

// A lineReader ends a line at CR too, as event streams and some servers' standard
// input do. No peer can then find a second message inside one.
type lineReader struct {
	*bufio.Reader
	afterCR bool
}

func newLineReader(r io.Reader) *lineReader { return &lineReader{Reader: bufio.NewReader(r)} }

// readLine gives the next line to use, in parts, and stops at use's first error.
func (r *lineReader) readLine(use func(part []byte) error) error {
	for {
		if _, err := r.Peek(1); err != nil {
			return err
		}
		part, _ := r.Peek(r.Buffered())
		end := bytes.IndexAny(part, "\r\n")
		if endsCRLF := r.afterCR && part[0] == '\n'; endsCRLF {
			_, _ = r.Discard(1)
			r.afterCR = false
			continue
		}
		if r.afterCR = false; end >= 0 {
			part = part[:end]
		}
		if err := use(part); err != nil {
			return err
		}
		_, _ = r.Discard(len(part))
		if end >= 0 {
			last, _ := r.ReadByte()
			r.afterCR = last == '\r'
			return nil
		}
	}
}

func (b *buffer) add(part []byte) error {
	_, err := b.Write(part)
	return err
}

// writePieces copies them through the heap, because an HTTP/2 writer may still be
// reading its argument after it has failed.
func writePieces(w io.Writer, pieces rawjson.Pieces) error {
	out := make([]byte, 0, min(pieces.Len(), copyBytes))
	for _, piece := range pieces {
		for len(piece) > 0 {
			if len(out) == cap(out) {
				if _, err := w.Write(out); err != nil {
					return err
				}
				out = out[:0]
			}
			n := min(len(piece), cap(out)-len(out))
			out, piece = append(out, piece[:n]...), piece[n:]
		}
	}
	_, err := w.Write(out)
	return err
}
