package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
)

// answerTimeout bounds every call whose work does not grow with the trail.
const answerTimeout = 5 * time.Minute

var errInterrupted = errors.New("interrupted")

// A client calls the API of one server, or of one stopped server's folder.
type client struct {
	base, token string
	http        *http.Client
	close       func()
}

func newClient(base, token string, transport *http.Transport) *client {
	return &client{
		base: strings.TrimRight(base, "/"), token: token,
		http: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		close: transport.CloseIdleConnections,
	}
}

func (c *client) Close() { c.close() }

// A request has a body that is JSON Lines if it is a []byte, and else is marshalled.
type request struct {
	method, path string
	query        url.Values
	body         any
}

// A refusal is an answer other than success.
type refusal struct {
	trilha.Problem
	retryAfter time.Duration
}

func (r *refusal) Error() string { return terminal.Line(r.Detail) }

// send returns the response if it is a success, and otherwise a *refusal.
func (c *client) send(ctx context.Context, r request) (*http.Response, error) {
	body, isLines := r.body.([]byte)
	contentType := "application/x-ndjson"
	if !isLines && r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
		contentType = "application/json"
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		defer func() { _ = resp.Body.Close() }()
		return nil, c.readRefusal(resp)
	}
	return resp, nil
}

// explain drops the request's URL from err, since a query may be personal.
func (c *client) explain(ctx context.Context, err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isUntrusted:
		return fmt.Errorf("the certificate of %s is not trusted (%s); if a private authority issued it, add that one to this machine's trusted certificates", c.base, terminal.Line(err.Error()))
	case errors.Is(ctx.Err(), context.Canceled):
		return errInterrupted
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in %v; check the server's log", c.base, answerTimeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf(`nothing answers at %s; start the server with "trilha serve", or check TRILHA_URL`, c.base)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf(`the answer of %s broke off; try again, and if it recurs see the server's log and run "trilha verify"`, c.base)
	default:
		return fmt.Errorf("the connection to %s failed: %s", c.base, terminal.Line(err.Error()))
	}
}

func (c *client) readRefusal(resp *http.Response) *refusal {
	var r refusal
	if json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), &r.Problem) != nil || r.Detail == "" {
		r.Problem = trilha.Problem{Detail: fmt.Sprintf("%s answered %d %s, which is not an answer of Trilha; check TRILHA_URL and any proxy in between",
			c.base, resp.StatusCode, http.StatusText(resp.StatusCode))}
	}
	if resp.StatusCode/100 == 3 {
		r.Detail = c.base + " answered with a redirect, which is never followed with a token; set TRILHA_URL to the server's own address"
	}
	r.Status = resp.StatusCode
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		r.retryAfter = time.Duration(seconds) * time.Second
	}
	return &r
}

// read returns the whole body of the answer.
func (c *client) read(ctx context.Context, r request) ([]byte, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return body, nil
}

// decode reads the answer as a T, however long it takes.
func decode[T any](ctx context.Context, c *client, r request) (answer T, err error) {
	body, err := c.read(ctx, r)
	if err != nil {
		return answer, err
	}
	if json.Unmarshal(body, &answer) != nil {
		return answer, c.errNotTrilha()
	}
	return answer, nil
}

func (c *client) errNotTrilha() error {
	return fmt.Errorf("the answer of %s is not what Trilha sends; check TRILHA_URL and any proxy in between", c.base)
}

// download copies the answer to w, however long it takes.
func (c *client) download(ctx context.Context, r request, w io.Writer, bar *terminal.Progress) (_ http.Header, size int64, err error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	output := &checkedWriter{w: w}
	size, err = io.Copy(output, &countingReader{r: resp.Body, onRead: func(n int64) { bar.Set(n, 0) }})
	if err != nil && output.err == nil {
		err = c.explain(ctx, err)
	}
	return resp.Header, size, err
}

// call is decode within answerTimeout.
func call[T any](ctx context.Context, c *client, r request) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return decode[T](ctx, c, r)
}

// fetch connects for one call, which it makes with send.
func fetch[T any](ctx context.Context, a *app, send func(context.Context, *client, request) (T, error), r request) (answer T, err error) {
	c, err := a.connect()
	if err != nil {
		return answer, err
	}
	defer c.Close()
	return send(ctx, c, r)
}

// awaitChange is decode for a change whose work grows with the trail, and which is safe to repeat.
func awaitChange[T any](ctx context.Context, c *client, r request) (T, error) {
	var isSent atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { isSent.Store(true) }})
	answer, err := decode[T](traced, c, r)
	if refused, ok := errors.AsType[*refusal](err); err == nil || !isSent.Load() || ok && refused.Status < http.StatusInternalServerError {
		return answer, err
	}
	return answer, fmt.Errorf("%w\nThe server may have done some or all of it. Running the same command again is safe, and finishes it", err)
}

// ask is a whole command of one call: it prints the answer as JSON, or with printText.
func ask[T any](ctx context.Context, a *app, r request, printText func(T) error) error {
	answer, err := fetch(ctx, a, call[T], r)
	if err != nil {
		return err
	}
	return printAnswer(a, answer, printText)
}

func printAnswer[T any](a *app, answer T, printText func(T) error) error {
	if a.json {
		return a.printJSON(answer)
	}
	return printText(answer)
}

// segment escapes dots too where a router would take them for a step in the path.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return url.PathEscape(name)
}
