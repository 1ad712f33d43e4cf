// Package gateway stands between MCP clients and a server, over Streamable HTTP
// or stdio, and passes on only what package mcprecord has recorded.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/loopback"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// Path is where the gateway serves MCP.
const Path = "/mcp"

const (
	// drainTimeout leaves time for the last records in the 30 seconds that Kubernetes allows.
	drainTimeout   = 20 * time.Second
	readTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Options are what a gateway or a wrapper needs.
type Options struct {
	config.Gateway
	// Trail says where to record.
	Trail trilha.Options
	// UpstreamToken is the gateway's own credential for its server.
	UpstreamToken string
	Log           *slog.Logger
}

// connect checks that the token has the role, and returns who it is.
func (o *Options) connect(ctx context.Context, role string) (*mcprecord.Recorder, trilha.Identity, error) {
	o.Trail.RetryFor = cmp.Or(o.RetryFor, -1)
	client, err := trilha.NewClient(o.Trail)
	if err != nil {
		return nil, trilha.Identity{}, err
	}
	self, err := client.WhoAmI(ctx)
	if err != nil {
		return nil, self, fmt.Errorf("no call can be recorded: %w", err)
	}
	if !slices.Contains(self.Roles, role) {
		return nil, self, fmt.Errorf(`the token %q lacks the role %s; set TRILHA_TOKEN to one from "trilha token create --name NAME --role %[2]s"`, self.Name, role)
	}
	if len(self.Roles) > 1 {
		o.Log.Warn("the token can do more than record; outside a trial, give this process one with a single role", "token", self.Name, "role", role)
	}
	recorder, err := mcprecord.NewRecorder(client, o.Records, o.Log)
	return recorder, self, err
}

// A Gateway is a Streamable HTTP endpoint in front of one MCP server.
type Gateway struct {
	opts     Options
	public   *url.URL
	upstream *upstream
	recorder *mcprecord.Recorder
	callers  *authenticator
	memory   *memory
	// stopping ends when the gateway starts to stop.
	stopping context.Context
}

// New checks the trail and the identity provider. localURL is where it will listen.
func New(ctx context.Context, opts Options, localURL string) (*Gateway, error) {
	g := &Gateway{opts: opts}
	var err error
	if g.public, err = url.Parse(cmp.Or(opts.PublicURL, localURL+Path)); err != nil {
		return nil, err
	}
	if g.upstream, err = newUpstream(opts); err != nil {
		return nil, err
	}
	g.opts.Records.Server = cmp.Or(opts.Records.Server, g.upstream.url.Host)
	var self trilha.Identity
	if g.recorder, self, err = g.opts.connect(ctx, roleWriter); err != nil {
		return nil, err
	}
	if g.callers, err = newAuthenticator(ctx, g.opts, self.Trail, g.public); err != nil {
		return nil, err
	}
	g.memory, err = newMemory()
	return g, err
}

// URL is the endpoint to give to clients.
func (g *Gateway) URL() string { return g.public.String() }

// Serve runs until ctx ends. It then waits for the calls in progress, and records
// those that do not finish as unknown.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	g.stopping = ctx
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("GET "+metadataPath, g.callers.serveMetadata)
	mux.HandleFunc("GET "+metadataPath+"/", g.callers.serveMetadata)
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		mux.HandleFunc(method+" "+Path, g.serveMCP)
	}
	server := &http.Server{
		Handler: mux, ErrorLog: slog.NewLogLogger(g.opts.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = server.Shutdown(draining) // Whatever it leaves is closed next.
	g.recorder.Close(draining, "the gateway stopped")
	err = errors.Join(err, server.Close())
	g.upstream.transport.CloseIdleConnections()
	return err
}

// checkOrigin keeps web pages out, and with them DNS rebinding. The upstream
// cannot, since it sees only the gateway.
func (g *Gateway) checkOrigin(r *http.Request) *mcprecord.Refusal {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	if local != nil && local.IP.IsLoopback() && !loopback.Is(host) && !strings.EqualFold(host, g.public.Hostname()) {
		return mcprecord.Refuse(http.StatusForbidden, mcprecord.CodeDenied, "the Host header is not this gateway's; if a proxy sent it, set public_url")
	}
	origin := r.Header.Get("Origin")
	own := []string{"", "http://" + r.Host, "https://" + r.Host}
	if !slices.Contains(own, origin) && !slices.Contains(g.opts.AllowedOrigins, origin) {
		return mcprecord.Refuse(http.StatusForbidden, mcprecord.CodeDenied, "the Origin header is not allowed; list it under allowed_origins")
	}
	return nil
}
