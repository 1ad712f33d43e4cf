package api

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/refusal"
)

const (
	// ReadTimeout is how long a request may take to arrive, and one more second
	// for each minBytesPerSecond of it that has. A server must set it.
	ReadTimeout       = 5 * time.Second
	minBytesPerSecond = 32 << 10

	// maxHeldBytes bounds the bodies of all the requests in progress.
	maxHeldBytes   = 128 << 20
	maxPooledBytes = 4 << 20
	maxOtherBytes  = 64 << 10
)

// A body is a request's, as far as it has been read.
type body struct {
	bytes.Buffer
	held    int64
	isWhole bool
}

var bodies = sync.Pool{New: func() any { return new(body) }}

// readBody returns bytes that are valid until the call ends.
func (c *call) readBody(limit int64) ([]byte, error) {
	if encoding := c.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refusal.New(refusal.Malformed, "the body is compressed; send it as it is, with no Content-Encoding")
	}
	if c.r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	c.body = bodies.Get().(*body)
	_, err := c.body.ReadFrom(&meteredReader{call: c, limit: limit, start: time.Now()})
	switch {
	case refusal.KindOf(err) != 0:
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refusal.New(refusal.TooSlow, "the body arrived too slowly, and nothing was recorded; send it again")
	case err != nil:
		return nil, refusal.New(refusal.Malformed, "the body was cut short, and nothing was recorded; send it again")
	}
	c.body.isWhole = true
	return c.body.Bytes(), nil
}

func tooLarge(limit int64) error {
	if limit < 1<<20 {
		return refusal.New(refusal.TooLarge, "the body is larger than %d KiB, which this route never needs", limit>>10)
	}
	return refusal.New(refusal.TooLarge, "the request is larger than %d MiB; send its events in several", limit>>20)
}

func (c *call) releaseBody() {
	if c.body == nil {
		return
	}
	c.bodyBytes.Add(-c.body.held)
	if c.body.Cap() <= maxPooledBytes {
		c.body.Reset()
		c.body.held, c.body.isWhole = 0, false
		bodies.Put(c.body)
	}
	c.body = nil
}

// A meteredReader counts bytes as they arrive, so a caller cannot reserve
// memory by only announcing a large body.
type meteredReader struct {
	*call
	limit   int64
	start   time.Time
	allowed time.Duration
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if earned := time.Duration(m.body.held/minBytesPerSecond) * time.Second; earned > m.allowed {
		// A stall ends the request soon, however much came before it.
		m.allowed = min(earned, time.Since(m.start))
		_ = http.NewResponseController(m.w).SetReadDeadline(m.start.Add(m.allowed + ReadTimeout)) // Or the first one holds.
	}
	n, err := m.r.Body.Read(p)
	m.body.held += int64(n)
	switch total := m.bodyBytes.Add(int64(n)); {
	case m.body.held > m.limit:
		return n, tooLarge(m.limit)
	case total > maxHeldBytes && m.body.held > maxOtherBytes:
		return n, refusal.New(refusal.Busy, "the server is holding too many large requests, and nothing of this one was recorded; try again shortly")
	}
	return n, err
}

// readJSON reads a small body. An empty one is the zero T.
func readJSON[T any](c *call) (T, error) { return readJSONUpTo[T](c, maxOtherBytes) }

// withJSON makes a handler of a function that takes the body.
func withJSON[T any](handle func(*call, T) error) func(*call) error {
	return func(c *call) error {
		value, err := readJSON[T](c)
		if err != nil {
			return err
		}
		return handle(c, value)
	}
}

func readJSONUpTo[T any](c *call, limit int64) (value T, err error) {
	data, err := c.readBody(limit)
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); err != nil || len(data) == 0 {
		return value, err
	}
	err = json.Unmarshal(data, &value, json.RejectUnknownMembers(true))
	if err == nil {
		return value, nil
	}
	// The decoder's own message would quote the body.
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.JSONPointer == "" {
		return value, refusal.New(refusal.Malformed, "the body must be one JSON object, in UTF-8, with each key once")
	}
	field, problem := event.Printable(string(semantic.JSONPointer)), "has the wrong type or form"
	if errors.Is(err, json.ErrUnknownName) {
		problem = "is not a known field"
	}
	return value, refusal.New(refusal.Invalid, "%s %s; see %s", field, problem, openAPIPath).At(field)
}

func (c *call) hasUnreadBody() bool {
	return c.r.ContentLength != 0 && (c.body == nil || !c.body.isWhole)
}

// A refused body is read and dropped for as long as it comes at the pace that
// any body must, up to maxLingerBytes.
const (
	lingerBytes    = int64(ReadTimeout/time.Second) * minBytesPerSecond
	maxLingerBytes = 1 << 30
)

// linger is for the many clients that look for an answer only once they have
// sent it all, and would see a reset connection instead.
func (c *call) linger() {
	c.releaseBody()
	control := http.NewResponseController(c.w)
	for dropped, err := int64(0), control.Flush(); err == nil && dropped < maxLingerBytes; dropped += lingerBytes {
		if err = control.SetReadDeadline(time.Now().Add(ReadTimeout)); err == nil {
			_, err = io.CopyN(io.Discard, c.r.Body, lingerBytes)
		}
	}
}
