package cli

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
)

// answerTimeout bounds every call whose work does not grow with the trail.
const answerTimeout = 5 * time.Minute

var errInterrupted = errors.New("interrupted")

// A client calls the API of one server, or of one stopped server's folder.
type client struct {
	api   *trilha.Client
	opts  trilha.Options
	close func()
	// onZone, if set, is told the time zone that an answer names.
	onZone func(name string)
}

func clientOf(opts trilha.Options) (*client, error) {
	calls, err := trilha.NewClient(opts)
	if err != nil {
		return nil, err
	}
	return &client{api: calls, opts: opts, close: calls.Close}, nil
}

// newClient is for a server inside this process, which takes any token.
func newClient(base, token string, transport *http.Transport) *client {
	c, _ := clientOf(trilha.Options{URL: base, Token: cmp.Or(token, "none"), Transport: transport, AllowPlainHTTP: true}) // These options are valid.
	return c
}

func (c *client) Close() { c.close() }

// A request has a body that is JSON Lines if it is a []byte, and else is marshalled.
type request struct {
	method, path string
	query        url.Values
	body         any
}

// A refusal is an answer other than success, fit for a terminal.
type refusal struct{ trilha.Problem }

func (r *refusal) Error() string { return terminal.Line(r.Detail) }

// send returns the response if it is a success, and otherwise a *refusal.
func (c *client) send(ctx context.Context, r request) (*http.Response, error) {
	resp, err := c.api.Send(ctx, trilha.Request{Method: r.method, Path: r.path, Query: r.query, Body: r.body})
	if err == nil && c.onZone != nil && resp.Header.Get(api.TimeZoneHeader) != "" {
		c.onZone(resp.Header.Get(api.TimeZoneHeader))
	}
	return resp, c.explain(ctx, err)
}

// explain makes an error of the Go client, which may quote the server, fit for a terminal.
func (c *client) explain(ctx context.Context, err error) error {
	problem, isRefusal := errors.AsType[*trilha.Problem](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		return errInterrupted
	case isRefusal:
		refused := refusal{*problem}
		refused.Detail = err.Error() // It may also say how often this was tried.
		return &refused
	default:
		return errors.New(terminal.Line(err.Error()))
	}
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
	return fmt.Errorf("the answer of %s is %w", c.opts.URL, trilha.ErrNotTrilha)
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
