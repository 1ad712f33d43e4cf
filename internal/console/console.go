// Package console is the door onto a server's trails for people with a browser.
// Like package api, it leaves every decision to package access. Its pages are
// rendered here and run no script, and it keeps nothing between requests.
package console

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// Root is the path that the console is served under.
const Root = "/console/"

const (
	defaultSessionLifetime = 8 * time.Hour
	maxFormBytes           = 1 << 20
	// maxSignInBytes is all that someone who is not yet known can make the server hold.
	maxSignInBytes = 4 << 10
)

// A Backend is what the console serves.
type Backend interface {
	Authenticate(ctx context.Context, secret, route string) (*access.Session, error)
	// Gate returns nil for a trail that does not exist.
	Gate(ctx context.Context, trail string) (*access.Gate, error)
}

// Options are those of one server.
type Options struct {
	config.Console
	// ListensAt stands for URL, if that is not set.
	ListensAt string
	// IsEncrypted says that browsers reach the server over TLS.
	IsEncrypted bool
	Zone        *time.Location
	Logger      *slog.Logger
}

// A Console is safe for concurrent use.
type Console struct {
	Options
	backend Backend
	sealer  sealer
	// languages parses the pages when the first is asked for.
	languages func() map[string]*language
	routes    map[string]route
	// provider is nil if there is no identity provider.
	provider *provider
}

// New seals with a key of the main trail's.
func New(backend Backend, main *access.Gate, opts Options) (c *Console, err error) {
	opts.SessionLifetime = cmp.Or(opts.SessionLifetime, defaultSessionLifetime)
	c = &Console{Options: opts, backend: backend, routes: routes(), sealer: newSealer(main.Trail)}
	if opts.OIDC.Issuer != "" {
		if c.provider, err = newProvider(opts.OIDC, c.address("sso/return")); err != nil {
			return nil, err
		}
	}
	c.languages = sync.OnceValue(c.loadLanguages)
	return c, nil
}

func (c *Console) address(page string) string { return cmp.Or(c.URL, c.ListensAt) + Root + page }

// Beside serves the console, sends a browser there from /, and leaves the rest to api.
func (c *Console) Beside(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isOurs := strings.CutPrefix(r.URL.Path, Root)
		switch {
		case isOurs:
			c.serve(w, r, name)
		case r.Method == http.MethodGet && (r.URL.Path+"/" == Root || r.URL.Path == "/" && strings.Contains(r.Header.Get("Accept"), "text/html")):
			http.Redirect(w, r, Root, http.StatusSeeOther)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

var securityHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// A call is one request being answered.
type call struct {
	*Console
	ctx      context.Context
	w        http.ResponseWriter
	r        *http.Request
	language *language

	// name is the route's path under Root.
	name    string
	route   route
	visit   access.Visit
	session *access.Session
	// params are those that were sealed in the link.
	params url.Values

	// refused is shown above the form that caused it.
	refused     error
	isStreaming bool
}

func (c *Console) serve(w http.ResponseWriter, r *http.Request, name string) {
	for header, value := range securityHeaders {
		w.Header().Set(header, value)
	}
	if file, ok := strings.CutPrefix(name, "assets/"); ok {
		serveAsset(w, r, file)
		return
	}
	k := &call{Console: c, ctx: r.Context(), w: w, r: r, name: name, route: c.routes[name], params: url.Values{}}
	k.chooseLanguage()
	err := k.answer()
	if kind := refusal.KindOf(err); kind != 0 && k.mayRetry(kind) {
		k.refused = err
		err = k.route.retry(k)
	}
	if err != nil {
		k.fail(err)
	}
}

func (c *call) mayRetry(kind refusal.Kind) bool {
	hasAccess := c.route.needs == nil || c.session != nil && kind != refusal.Unauthenticated && c.session.May(*c.route.needs)
	return c.route.retry != nil && hasAccess && !c.isStreaming
}

var errCrossSite = refusal.New(refusal.Forbidden, "another site sent this request, so it was refused; open the console and try again there")

// isCrossSite lets another site do one thing: link to a page.
func isCrossSite(r *http.Request) bool {
	site, into := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Sec-Fetch-Dest")
	return new(http.CrossOriginProtection).Check(r) != nil || (site == "cross-site" || site == "same-site") && into != "document"
}

func (c *call) answer() error {
	// Elsewhere HEAD would be a read that returns nothing, or would use a link up.
	isKnown := c.route.method == c.r.Method || c.r.Method == http.MethodHead && c.name == "sign-in"
	if isCrossSite(c.r) {
		return errCrossSite
	}
	if !isKnown {
		c.route = route{needs: &access.Identify}
	}
	// Before the body is read, so that only those who may send one cost memory.
	if c.route.needs != nil {
		if err := c.admit(); err != nil {
			return err
		}
	}
	if !isKnown {
		return errNoPage
	}
	if c.r.Method == http.MethodPost && !c.route.takesFile {
		limit := int64(maxFormBytes)
		if c.session == nil {
			limit = maxSignInBytes
		}
		c.r.Body = http.MaxBytesReader(c.w, c.r.Body, limit)
		if err := c.r.ParseForm(); err != nil {
			return unreadableForm(err)
		}
	}
	return c.route.handle(c)
}

var errNoPage = refusal.New(refusal.NotFound, "there is no such page; choose one from the menu")

func (c *call) admit() (err error) {
	if err := c.resume(); err != nil {
		return err
	}
	if c.params, err = c.sealer.openLink(c.r.URL.Query().Get("s")); err != nil {
		return err
	}
	c.session.Concerning(c.params.Get("event"), c.params)
	return c.session.Require(c.ctx, *c.route.needs)
}

func unreadableForm(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal.New(refusal.TooLarge, "the form is too large; shorten it")
	}
	return refusal.New(refusal.Malformed, "the form did not arrive whole; send it again")
}

// what says, in the record of a refusal, what was tried.
func (c *call) what() string {
	if c.route.handle == nil {
		return "unknown"
	}
	return c.route.method + " " + Root + c.name
}

// typed returns a field of the form, without the spaces that pasting leaves around it.
func (c *call) typed(field string) string {
	return strings.TrimSpace(strings.ToValidUTF8(c.r.PostForm.Get(field), "\uFFFD"))
}

// typedLines returns a field that has one value on each line.
func (c *call) typedLines(field string) (lines []string) {
	for line := range strings.Lines(c.typed(field)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c *call) goTo(link string) error {
	http.Redirect(c.w, c.r, link, http.StatusSeeOther)
	return nil
}

// done goes to a page that says what was done, unless it was refused.
func (c *call) done(err error, page, what string) error {
	if err != nil {
		return err
	}
	return c.goTo(Root + page + "?done=" + what)
}
