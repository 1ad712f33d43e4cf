package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
)

func reconcileRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/v1/reconcile", id: "reconcile", summary: "Compare the trail with a statement: CSV, xlsx, JSON or JSON Lines, known by its content",
		needs: &access.Reconcile, params: reconcile.Parameters, takes: mediaTypes{"application/octet-stream"}, gives: reconcile.Result{}, handle: (*call).reconcile,
	}}
}

func (c *call) reconcile() error {
	req, err := reconcile.ParseRequest(c.params)
	if err != nil {
		return err
	}
	if encoding := c.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" || strings.HasPrefix(c.r.Header.Get("Content-Type"), "multipart/") {
		return refusal.New(refusal.Malformed, "the body must be the file itself, not compressed and in no form; with curl, use --data-binary @FILE")
	}
	return c.answer(c.session.Reconcile(c.r.Context(), req, NewUpload(c.w, c.r.Body)))
}

// uploadStall is long, since the rows of a query come as the database finds them.
const uploadStall = 2 * time.Minute

// NewUpload reads a body of any size for as long as it keeps coming. Its
// failures are refusals.
func NewUpload(w http.ResponseWriter, body io.Reader) io.Reader {
	return &upload{control: http.NewResponseController(w), body: body}
}

type upload struct {
	control *http.ResponseController
	body    io.Reader
}

func (u *upload) Read(p []byte) (int, error) {
	_ = u.control.SetReadDeadline(time.Now().Add(uploadStall)) // Or the server's own holds.
	n, err := u.body.Read(p)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		// net/http goes on reading, to notice a caller who leaves, and the comparison may be long.
		_ = u.control.SetReadDeadline(time.Time{})
		err = io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = refusal.New(refusal.TooSlow, "the statement stopped arriving, and nothing was recorded; send it again")
	default:
		err = refusal.New(refusal.Malformed, "the statement was cut short on its way, and nothing was recorded; send it again")
	}
	return n, err
}
