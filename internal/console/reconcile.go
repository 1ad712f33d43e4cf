package console

import (
	"io"
	"mime/multipart"
	"net/url"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// maxFields is more than the form has.
const maxFields = 32

func (c *call) reconcile() error {
	c.r.Body = io.NopCloser(api.NewUpload(c.w, c.r.Body))
	// A browser shows no answer, not even a refusal, until it has sent the whole file.
	defer func() { _, _ = io.Copy(io.Discard, c.r.Body) }()
	file, err := c.readUpToFile()
	if err != nil {
		return err
	}
	params := with(c.r.PostForm, "name", file.FileName(), "since", c.typed("from"), "until", addDays(c.typed("to"), 1))
	params["action"], params["row"] = c.typedLines("action"), c.typedLines("row")
	request, err := reconcile.ParseRequest(params)
	if err != nil {
		return err
	}
	result, err := c.session.Reconcile(c.ctx, request, file)
	if err != nil {
		return err
	}
	return c.show("reconcile", result)
}

// readUpToFile puts the fields in PostForm. The file comes after them, and is left to be streamed.
func (c *call) readUpToFile() (*multipart.Part, error) {
	c.r.PostForm = url.Values{}
	parts, err := c.r.MultipartReader()
	for i := 0; i < maxFields && err == nil; i++ {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		}
		if part.FileName() != "" {
			return part, nil
		}
		var value []byte
		value, err = io.ReadAll(io.LimitReader(part, maxFormBytes/maxFields))
		c.r.PostForm.Add(part.FormName(), string(value))
	}
	if err == io.EOF { //nolint:errorlint // A wrapped one is a form that was cut off.
		return nil, refusal.New(refusal.Invalid, "choose the statement's file")
	}
	return nil, unreadableForm(err)
}
