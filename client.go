package trilha

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/internal/loopback"
)

// Options say where a server is and how to call it. Only URL and Token are required.
type Options struct {
	// URL is the server's address, such as https://trilha.example.com:7420.
	URL string
	// Token is a secret from "trilha token create". It chooses the trail.
	Token string
	// PublicKey is the line in the server's trail.pub. With it, a receipt counts
	// only under a checkpoint signed by this key, or one that it was rotated to.
	PublicKey string

	// RetryFor is how long a call goes on trying once it has met an outage: 30
	// seconds by default. If it is negative there is only one try. A context's
	// deadline ends a call sooner.
	RetryFor time.Duration
	// TryTimeout is how long one try to record may take: 20 seconds by default.
	// Reads have only their context's deadline.
	TryTimeout time.Duration
	// BeforeRetry is told why a call's try, counted from 1, met an outage. It
	// ends the call by returning false. Calls may use it concurrently.
	BeforeRetry func(try int, err error) bool

	// Transport replaces the client's own, for instance to trust a private authority.
	Transport http.RoundTripper
	// AllowPlainHTTP lets the token and the events go unencrypted beyond this
	// machine, for a network that encrypts them by other means.
	AllowPlainHTTP bool
}

// FromEnv returns the options in TRILHA_URL, TRILHA_TOKEN and TRILHA_PUBLIC_KEY.
func FromEnv() Options {
	return Options{URL: os.Getenv("TRILHA_URL"), Token: os.Getenv("TRILHA_TOKEN"), PublicKey: os.Getenv("TRILHA_PUBLIC_KEY")}
}

// A Client calls one trail of one server. It is safe for concurrent use, and
// is best shared: concurrent calls to record then travel together.
type Client struct {
	opts Options
	http *http.Client
	key  note.Verifier // nil if checkpoints are not checked
	// handovers lead from key to the trail's others, as far as they are known.
	handovers atomic.Pointer[keychain.Chain]
	queue     queue
}

// NewClient checks opts, and does not call the server. Its errors do not quote
// the options, in case a secret was put in the wrong one.
func NewClient(opts Options) (*Client, error) {
	opts.URL, opts.Token = strings.TrimRight(opts.URL, "/"), strings.TrimSpace(opts.Token)
	opts.RetryFor, opts.TryTimeout = cmp.Or(opts.RetryFor, 30*time.Second), cmp.Or(opts.TryTimeout, 20*time.Second)
	u, err := url.Parse(opts.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(opts.URL, "?#"):
		return nil, errors.New("TRILHA_URL is not a server's address; write it like https://trilha.example.com:7420, with no user or query")
	case u.Scheme == "http" && !opts.AllowPlainHTTP && !loopback.Is(u.Hostname()):
		return nil, fmt.Errorf("refusing to send a token to %s over plain HTTP; set TRILHA_URL to the server's https:// address", u.Host)
	case opts.Token == "":
		return nil, errors.New(`there is no token; set TRILHA_TOKEN to one from "trilha token create"`)
	case strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New(`the token has spaces or characters that no token has; copy it again, without "Bearer"`)
	}
	if opts.Transport == nil {
		opts.Transport = &http.Transport{Proxy: proxyOfHTTPS, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	}
	c := &Client{opts: opts, http: &http.Client{
		Transport:     opts.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.queue.post = c.postEvents
	c.handovers.Store(new(keychain.Chain))
	if opts.PublicKey != "" {
		if c.key, err = note.NewVerifier(strings.TrimSpace(opts.PublicKey)); err != nil {
			return nil, errors.New("not a trail's public key: expected the one line of trail.pub, in the form ORIGIN+ID+KEY")
		}
	}
	return c, nil
}

// Close drops idle connections. There is nothing to flush: an event is either
// durable when its call returns, or reported as failed.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// proxyOfHTTPS keeps plain HTTP from a proxy, which would see the token.
func proxyOfHTTPS(r *http.Request) (*url.URL, error) {
	if r.URL.Scheme != "https" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(r)
}
