package trilha

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// A Request is for a route that has no method on [Client].
type Request struct {
	Method string // GET by default
	Path   string // such as /v1/holds, with each name in it escaped
	Query  url.Values
	// Body is sent as it is if it is a []byte, and otherwise marshalled as JSON.
	// An io.Reader is streamed, left open, and never sent twice.
	Body any
	// ContentType is that of a body that is not marshalled: JSON Lines by default.
	ContentType string
	// Repeatable says that sending it twice does no harm, as with any GET.
	Repeatable bool
}

// Call sends r and reads the answer as a T. It retries a GET or a Repeatable
// request through an outage.
func (c *Client) Call[T any](ctx context.Context, r Request) (answer T, err error) {
	try := func() (err error) {
		answer, err = c.callOnce[T](ctx, r)
		return err
	}
	if _, isStream := r.Body.(io.Reader); !isStream && (r.Repeatable || r.Method == "" || r.Method == http.MethodGet) {
		err = c.retry(ctx, try)
	} else {
		err = try()
	}
	return answer, err
}

func (c *Client) callOnce[T any](ctx context.Context, r Request) (answer T, err error) {
	resp, err := c.Send(ctx, r)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && json.Unmarshal(body, &answer) != nil {
		err = c.errNotTrilha()
	}
	return answer, err
}

func (c *Client) errNotTrilha() error {
	return fmt.Errorf("the answer of %s is %w", c.opts.URL, ErrNotTrilha)
}

// Send tries r once, and returns the response if it is a success. The caller
// closes its body. A refusal is a [*Problem], and a failure to connect or to
// read the body a [*ConnectionError].
func (c *Client) Send(ctx context.Context, r Request) (*http.Response, error) {
	body, contentType, err := r.content()
	if err != nil {
		return nil, err
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(traced, r.Method, c.opts.URL+r.Path, body)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.URL.RawQuery = r.Query.Encode()
	req.Header.Set("Authorization", "Bearer "+c.opts.Token)
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		// Only net/http's own transport is sure to report its connections.
		_, reports := c.opts.Transport.(*http.Transport)
		return nil, c.broken(ctx, connected.Load() || !reports, withoutURL(err))
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, c.readProblem(resp)
	}
	resp.Body = &answerBody{ReadCloser: resp.Body, ctx: ctx, client: c}
	return resp, nil
}

func (r Request) content() (_ io.Reader, contentType string, err error) {
	contentType = cmp.Or(r.ContentType, "application/x-ndjson")
	switch body := r.Body.(type) {
	case nil:
		return nil, "", nil
	case []byte:
		return bytes.NewReader(body), contentType, nil
	case io.Reader:
		return io.NopCloser(body), contentType, nil
	default:
		data, err := json.Marshal(body)
		return bytes.NewReader(data), "application/json", err
	}
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func (c *Client) broken(ctx context.Context, connected bool, err error) error {
	return &ConnectionError{URL: c.opts.URL, Connected: connected, Err: cmp.Or(ctx.Err(), err)}
}

// An answerBody lets whoever copies it tell its failure from the destination's.
type answerBody struct {
	io.ReadCloser
	ctx    context.Context
	client *Client
}

func (b *answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.client.broken(b.ctx, true, err)
	}
	return n, err
}

func (c *Client) readProblem(resp *http.Response) *Problem {
	var p Problem
	if json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), &p) != nil || p.Detail == "" {
		p = Problem{Detail: fmt.Sprintf("%s answered %d %s, which is not an answer of Trilha; check TRILHA_URL and any proxy in between",
			c.opts.URL, resp.StatusCode, http.StatusText(resp.StatusCode))}
	}
	if resp.StatusCode/100 == 3 {
		p.Detail = c.opts.URL + " answered with a redirect, which is never followed with a token; set TRILHA_URL to the server's own address"
	}
	p.Status = resp.StatusCode
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		p.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &p
}
