package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/loopback"
)

// An upstream is the MCP server behind the gateway.
type upstream struct {
	url       *url.URL
	transport *http.Transport
	// credential is the value of credentialHeader, or empty.
	credentialHeader, credential string
}

func newUpstream(opts Options) (*upstream, error) {
	address, err := url.Parse(opts.Upstream)
	if err != nil {
		return nil, config.CheckEndpoint(opts.Upstream)
	}
	u := &upstream{url: address, transport: newTransport(), credentialHeader: cmp.Or(opts.UpstreamTokenHeader, "Authorization"), credential: opts.UpstreamToken}
	if strings.ContainsFunc(u.credential, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the upstream's token has characters that no header can hold; save it as one line of plain text")
	}
	if opts.UpstreamTokenHeader == "" && u.credential != "" {
		u.credential = "Bearer " + u.credential
	}
	if address.Scheme == "http" && !loopback.Is(address.Hostname()) {
		opts.Log.Warn("calls and results travel to the upstream unencrypted; use https:// unless the network encrypts them")
	}
	return u, nil
}

func newTransport() *http.Transport {
	return &http.Transport{
		// A proxy could read plain HTTP.
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.URL.Scheme == "http" {
				return nil, nil
			}
			return http.ProxyFromEnvironment(r)
		},
		DialContext: (&net.Dialer{Timeout: requestTimeout}).DialContext, TLSHandshakeTimeout: requestTimeout,
		ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: 256,
		// Under Node's and uvicorn's 5 s, so that no call meets a connection as it closes.
		IdleConnTimeout: 4 * time.Second,
	}
}

// send follows no redirect, and never repeats a POST that may have arrived.
func (u *upstream) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	if len(body) > 0 {
		header.Set("Content-Type", "application/json")
	}
	if u.credential != "" {
		header.Set(u.credentialHeader, u.credential)
	}
	return u.transport.RoundTrip(request)
}

// neverConnected reports whether a request certainly did not reach the server.
func neverConnected(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}
