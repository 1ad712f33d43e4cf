package console

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// A view is what a page's template is given.
type view struct {
	call *call
	Page string
	// Data is the page's own.
	Data any
	// Form has what to fill the page's fields with.
	Form url.Values
	// Problem is why the request was refused, and Status its HTTP status.
	Problem string
	Status  int
}

// Caller returns nil before sign-in.
func (v view) Caller() *access.Token {
	if v.call.session == nil {
		return nil
	}
	return new(v.call.session.Token())
}

func (v view) Trail() string { return v.call.session.TrailName() }
func (v view) HasSSO() bool  { return v.call.provider != nil }

// Query returns a parameter that is not sealed.
func (v view) Query(name string) string { return v.call.r.URL.Query().Get(name) }

// Asked returns a parameter of the link, masked if it is personal data.
func (v view) Asked(name string) string { return v.call.displayed(v.call.params).Get(name) }

// Browses reports whether the caller may search without naming anyone.
func (v view) Browses() bool { return v.call.session.May(access.Browse) }

// ReadsWhole reports whether the caller gets every field of an event.
func (v view) ReadsWhole() bool { return v.call.session.May(access.ReadWhole) }

// May reports whether the caller may use a route.
func (v view) May(name string) bool { return v.call.session.May(*v.call.routes[name].needs) }

// Link returns the address of a page with this one's parameters, changed by names and values in turn.
func (v view) Link(page string, pairs ...string) string {
	return v.call.sealer.link(page, with(v.call.params, append([]string{"cursor", ""}, pairs...)...))
}

// Address is the page's own, for sharing.
func (v view) Address() string {
	scheme := "http://"
	if v.call.IsEncrypted {
		scheme = "https://"
	}
	return cmp.Or(v.call.URL, scheme+v.call.r.Host) + v.call.here()
}

// In returns the address of the page in another language. That of a form's answer is its form's.
func (v view) In(language string) string {
	query := url.Values{"lang": {language}}
	for _, kept := range []string{"s", "next"} {
		query = with(query, kept, v.Query(kept))
	}
	if v.call.routes[v.Page].method != http.MethodGet {
		return Root + "?" + query.Encode()
	}
	return Root + v.Page + "?" + query.Encode()
}

type menuGroup struct {
	Name  string
	Pages []string
}

// Menu has only what the caller may open.
func (v view) Menu() (groups []menuGroup) {
	for _, group := range menu {
		if pages := slices.DeleteFunc(slices.Clone(group.Pages), func(page string) bool { return !v.May(page) }); len(pages) > 0 {
			groups = append(groups, menuGroup{group.Name, pages})
		}
	}
	return groups
}

// show answers with a page. It is rendered whole first, so that half of one is never taken for all.
func (c *call) show(page string, data any) error {
	v := view{call: c, Page: page, Data: data, Form: c.r.PostForm, Status: http.StatusOK}
	if c.r.Method == http.MethodGet && c.session != nil {
		v.Form = c.displayed(c.params)
	}
	if c.refused != nil {
		problem := api.ProblemOf(c.refused)
		v.Problem, v.Status = problem.Detail, problem.Status
	}
	var html bytes.Buffer
	if err := c.language.pages[page].Execute(&html, v); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	c.w.WriteHeader(v.Status)
	_, err := c.writer(func() {}).Write(html.Bytes())
	return err
}

func (c *call) fail(err error) {
	kind := refusal.KindOf(err)
	if kind == 0 && !errors.Is(err, errReaderLeft) && c.ctx.Err() == nil {
		c.Logger.Error("a console request failed", "route", c.what(), "error", err)
	}
	switch {
	case c.isStreaming:
		// Only a broken connection tells the browser that what came is not all.
		panic(http.ErrAbortHandler)
	case kind == refusal.Unauthenticated:
		c.askToSignIn()
	default:
		c.refused, c.params = err, nil
		if c.show("problem", nil) != nil && !c.isStreaming {
			http.Error(c.w, "the server failed", http.StatusInternalServerError)
		}
	}
}

// download returns a writer that starts a file when it is first written to. Until
// then the call can still be refused.
func (c *call) download(mediaType, fileName string) io.Writer {
	return c.writer(func() {
		c.w.Header().Set("Content-Type", mediaType)
		c.w.Header().Set("Content-Disposition", `attachment; filename="`+fileName+`"`)
	})
}

func (c *call) writer(start func()) io.Writer { return &response{c, start} }

type response struct {
	*call
	start func()
}

// A browser that takes longer than writeTimeout over writeChunk is dropped.
const (
	writeChunk   = 256 << 10
	writeTimeout = time.Minute
)

var errReaderLeft = errors.New("the browser stopped reading")

func (r *response) Write(data []byte) (int, error) {
	if !r.isStreaming {
		r.isStreaming = true
		r.start()
	}
	control := http.NewResponseController(r.w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for chunk := range slices.Chunk(data, writeChunk) {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // Or Write fails too.
		if _, err := r.w.Write(chunk); err != nil {
			return 0, errReaderLeft
		}
	}
	return len(data), nil
}

// serveAsset lets browsers keep a file, since pages ask for it by its version.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	if name == "" || strings.Contains(name, "/") {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "assets/"+name)
}
