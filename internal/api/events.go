package api

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/proof"
)

func (c *call) record() error {
	data, err := c.readBody(trilha.MaxRequestBytes)
	if err != nil {
		return err
	}
	mediaType := strings.ToLower(c.r.Header.Get("Content-Type"))
	isLines := strings.Contains(mediaType, "ndjson") || strings.Contains(mediaType, "jsonl")
	events, err := event.Split(data, isLines)
	if err != nil {
		return err
	}
	receipts, err := c.session.Append(c.r.Context(), events)
	if err != nil && !isLines && hasSeveralObjects(events[0]) {
		return refusal.New(refusal.Malformed, "the body has one event after another; send it with Content-Type: %s, or put them in an array", jsonLinesType)
	}
	return c.answer(receipts, err)
}

func hasSeveralObjects(data []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	return decoder.SkipValue() == nil && decoder.PeekKind() == '{'
}

func (c *call) search() error { return c.answer(c.session.Search(c.r.Context(), c.params)) }

func (c *call) show() error {
	return c.answer(c.session.Show(c.r.Context(), c.r.PathValue("event_id")))
}

func (c *call) reveal(req RevealRequest) error {
	return c.answer(c.session.Reveal(c.r.Context(), c.r.PathValue("event_id"), req.Reason))
}

func (c *call) export() error {
	format, err := export.FindFormat(c.params.Get("format"), c.params.Get("separator"))
	if err != nil {
		return err
	}
	return c.session.Export(c.r.Context(), c.params, format, func(window trilha.Window) io.Writer {
		c.stateWindow(window)
		return c.download(format.MediaType, "trilha-export."+format.Name)
	})
}

func (c *call) stateWindow(window trilha.Window) {
	data, _ := json.Marshal(window) // Its times are in the years 0 to 9999.
	c.w.Header().Set(WindowHeader, string(data))
}

func (c *call) bundle(req BundleRequest) error {
	order := access.BundleOrder{Filters: c.params, Earlier: bytesOrNil(req.Checkpoint), Reveal: req.Reveal, Reason: req.Reason}
	return c.session.Bundle(c.r.Context(), order, c.sendBundle)
}

func (c *call) sendBundle(bundle *export.Bundle) error {
	if bundle.Selection != nil {
		c.stateWindow(bundle.Selection.Window)
	}
	c.w.Header().Set(RecordCountHeader, strconv.FormatInt(bundle.Len(), 10))
	return bundle.Write(c.r.Context(), c.download(zipType, "trilha-bundle.zip"))
}

func (c *call) verify(req VerifyRequest) (err error) {
	opts := proof.Options{Earlier: bytesOrNil(req.Checkpoint)}
	if req.Key != nil {
		if opts.Key, err = proof.ParseKey(*req.Key); err != nil {
			return refusal.New(refusal.Invalid, "key: %v", err).At("/key")
		}
	}
	return c.answer(c.session.Verify(c.r.Context(), opts))
}

// bytesOrNil keeps an empty text apart from none, so that an empty file does
// not turn a check off.
func bytesOrNil(text *string) []byte {
	if text == nil {
		return nil
	}
	return append([]byte{}, *text...)
}

func (c *call) checkpoint() error {
	signed, err := c.session.Checkpoint(c.r.Context())
	if err != nil {
		return err
	}
	return c.send(textType, signed)
}
