// Package api is the HTTP door onto a server's trails. It reads requests and
// writes answers, and leaves every decision to package access.
package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
)

// A Backend is what the API serves.
type Backend interface {
	// Authenticate returns the session of a secret, which may be empty.
	Authenticate(ctx context.Context, secret, route string) (*access.Session, error)
	// Ready returns why events cannot be recorded now, or nil.
	Ready(ctx context.Context) error
	CreateTrail(ctx context.Context, by *access.Session, name string) (NewTrail, error)
	ListTrails(ctx context.Context, by *access.Session) (TrailList, error)
	Backup(ctx context.Context, by *access.Session, w io.Writer) error
}

type door struct {
	backend Backend
	log     *slog.Logger
	// bodyBytes is the size of all the request bodies that are held in memory.
	bodyBytes atomic.Int64
	refusals  refusalCounts
}

// A call is one request being answered.
type call struct {
	*door
	w http.ResponseWriter
	r *http.Request

	route   string
	session *access.Session
	params  url.Values

	body        *body
	isStreaming bool
}

// NewHandler returns the handler of every route.
func NewHandler(backend Backend, log *slog.Logger) http.Handler {
	d := &door{backend: backend, log: log}
	byPath := map[string][]route{"/": nil}
	for _, r := range routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	mux := http.NewServeMux()
	for path, candidates := range byPath {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			c := &call{door: d, w: w, r: r}
			defer c.releaseBody()
			if err := c.serve(candidates); err != nil {
				c.fail(err)
			}
		})
	}
	return mux
}

func (c *call) serve(candidates []route) (err error) {
	// A load balancer may probe with HEAD. Elsewhere it would be a read that returns nothing.
	i := slices.IndexFunc(candidates, func(r route) bool { return r.method == c.r.Method || r.needs == nil && c.r.Method == http.MethodHead })
	if c.route = "unknown"; i >= 0 {
		if c.route = candidates[i].method + " " + candidates[i].path; candidates[i].needs == nil {
			return candidates[i].handle(c)
		}
	}
	if c.session, err = c.backend.Authenticate(c.r.Context(), bearerOf(c.r), c.route); err != nil {
		return err
	}
	if i < 0 {
		return c.refuseRoute(candidates)
	}
	r := &candidates[i]
	var queryErr error
	if c.r.URL.RawQuery != "" {
		c.params, queryErr = url.ParseQuery(c.r.URL.RawQuery)
	}
	c.session.Concerning(c.r.PathValue("event_id"), c.params)
	// Before the body is read, so that only those who may send one cost memory.
	if err := c.session.Require(c.r.Context(), *r.needs); err != nil {
		return err
	}
	if queryErr != nil {
		return refusal.New(refusal.Malformed, "the query is not properly encoded; write %% as %%25 and ; as %%3B")
	}
	if err := search.CheckParameters(c.params, r.params); err != nil {
		return err
	}
	if r.needs != &access.Append {
		c.w.Header().Set(TimeZoneHeader, c.session.TimeZone())
	}
	return r.handle(c)
}

func bearerOf(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

func (c *call) refuseRoute(candidates []route) error {
	if len(candidates) == 0 {
		return refusal.New(refusal.NotFound, "there is no such route; %s lists them", openAPIPath)
	}
	var methods []string
	for _, r := range candidates {
		methods = append(methods, r.method)
	}
	c.w.Header().Set("Allow", strings.Join(methods, ", "))
	return refusal.New(refusal.WrongMethod, "this route takes only %s", strings.Join(methods, " or "))
}
