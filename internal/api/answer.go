package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

const (
	jsonType      = "application/json"
	jsonLinesType = "application/x-ndjson"
	problemType   = "application/problem+json"
	textType      = "text/plain; charset=utf-8"
	zipType       = "application/zip"
)

// asStored leaves seals and records byte for byte as they are.
var asStored = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

// answer takes the two results of a call to package access.
func (c *call) answer(value any, err error) error {
	if err != nil {
		return err
	}
	data, err := json.Marshal(value, asStored)
	if err != nil {
		return err
	}
	return c.send(jsonType, append(data, '\n'))
}

func (c *call) send(mediaType string, data []byte) error {
	c.w.Header()["Content-Length"] = []string{strconv.Itoa(len(data))}
	_, err := (&response{call: c, mediaType: mediaType}).Write(data)
	return err
}

// download returns a writer that starts a successful answer when it is first
// written to. Until then the call can still be refused.
func (c *call) download(mediaType, fileName string) io.Writer {
	return &response{call: c, mediaType: mediaType, fileName: fileName}
}

type response struct {
	*call
	mediaType, fileName string
}

// A caller that takes longer than writeTimeout over writeChunk is dropped.
const (
	writeChunk   = 256 << 10
	writeTimeout = time.Minute
	// neverWaits is the size of an answer that fits in net/http's buffer.
	neverWaits = 2048
)

var errCallerLeft = errors.New("the caller stopped reading")

func (r *response) Write(data []byte) (int, error) {
	if !r.isStreaming {
		r.isStreaming = true
		r.setHeaders(r.mediaType)
		if r.fileName != "" {
			r.w.Header().Set("Content-Disposition", `attachment; filename="`+r.fileName+`"`)
		}
	}
	for chunk := range slices.Chunk(data, writeChunk) {
		if len(chunk) > neverWaits || r.fileName != "" {
			_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Or Write fails too.
		}
		if _, err := r.w.Write(chunk); err != nil {
			return 0, errCallerLeft
		}
	}
	if r.fileName != "" {
		// HTTP/2 would end the download at the deadline, while the server looks for more.
		_ = http.NewResponseController(r.w).SetWriteDeadline(time.Time{})
	}
	return len(data), nil
}

var noStore, noSniff = []string{"no-store"}, []string{"nosniff"}

func (c *call) setHeaders(mediaType string) {
	header := c.w.Header()
	header["Content-Type"], header["Cache-Control"], header["X-Content-Type-Options"] = []string{mediaType}, noStore, noSniff
}

var statuses = map[refusal.Kind]int{
	refusal.Malformed:       http.StatusBadRequest,
	refusal.Unauthenticated: http.StatusUnauthorized,
	refusal.Forbidden:       http.StatusForbidden,
	refusal.NotFound:        http.StatusNotFound,
	refusal.WrongMethod:     http.StatusMethodNotAllowed,
	refusal.TooSlow:         http.StatusRequestTimeout,
	refusal.Conflict:        http.StatusConflict,
	refusal.TooLarge:        http.StatusRequestEntityTooLarge,
	refusal.Invalid:         http.StatusUnprocessableEntity,
	refusal.Busy:            http.StatusTooManyRequests,
	refusal.Unavailable:     http.StatusServiceUnavailable,
}

func (c *call) fail(err error) {
	if refusal.KindOf(err) == 0 && !errors.Is(err, errCallerLeft) && c.r.Context().Err() == nil {
		c.log.Error("a request failed", "route", c.route, "error", err)
	}
	if c.isStreaming {
		// Only a broken connection tells the caller that what came is not all.
		panic(http.ErrAbortHandler)
	}
	problem := ProblemOf(err)
	c.refusals[problem.Status].Add(1)
	data, _ := json.Marshal(problem, jsontext.AllowInvalidUTF8(true)) // Nothing else in it can fail.
	data = append(data, '\n')
	c.setHeaders(problemType)
	header := c.w.Header()
	header.Set("Content-Length", strconv.Itoa(len(data)))
	switch problem.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	if c.hasUnreadBody() {
		// Or net/http would wait for the body before it answers.
		header.Set("Connection", "close")
		_ = http.NewResponseController(c.w).EnableFullDuplex() // HTTP/2 has it anyway.
		defer c.linger()
	}
	c.w.WriteHeader(problem.Status)
	_, _ = c.w.Write(data) // There is nobody left to tell.
}

// ProblemOf returns what a caller is told of err.
func ProblemOf(err error) trilha.Problem {
	p := trilha.Problem{Status: http.StatusInternalServerError, Detail: "the server failed; its log says why"}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		p = trilha.Problem{Status: statuses[refused.Kind], Detail: refused.Error(), Event: refused.Event, Field: refused.Field}
	} else if slices.ContainsFunc([]error{trail.ErrCorrupt, trail.ErrAltered, vault.ErrDamaged, index.ErrDamaged}, func(damage error) bool { return errors.Is(err, damage) }) {
		p.Detail = "the stored data that this request needs was damaged or changed; run trilha verify"
	}
	p.Title = http.StatusText(p.Status)
	return p
}
