package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/gateway"
	"github.com/trilha-audit/trilha/internal/loopback"
	"github.com/trilha-audit/trilha/internal/server"
)

type mcpCmd struct {
	Upstream string   `placeholder:"URL" help:"The Streamable HTTP endpoint of the MCP server."`
	Listen   string   `placeholder:"HOST:PORT" help:"The address to serve /mcp on (default: 127.0.0.1:7421)."`
	Config   string   `placeholder:"FILE" help:"A YAML file of the gateway's own settings."`
	Command  []string `arg:"" optional:"" help:"After --, a stdio MCP server and its arguments."`
}

func (mcpCmd) Help() string {
	return `A call reaches the server only once it is recorded, and its result reaches the client only once the outcome is.

With --upstream, it is a gateway. TRILHA_TOKEN is a writer token, and each caller shows an agent-user token or one of your identity provider's. TRILHA_MCP_UPSTREAM_TOKEN is the gateway's own credential for the server.

With a command, it wraps that server. TRILHA_TOKEN is the agent-user token of the person who uses it.

Examples:

  trilha mcp --upstream http://127.0.0.1:8000/mcp
  trilha mcp --config gateway.yaml
  trilha mcp -- node server.js --read-only`
}

func (cmd mcpCmd) Run(ctx context.Context, a *app) error {
	cfg, err := config.LoadGateway(cmd.Config)
	if err != nil {
		return err
	}
	cfg.Listen, cfg.Upstream = cmp.Or(cmd.Listen, cfg.Listen), cmp.Or(cmd.Upstream, cfg.Upstream)
	switch wraps := len(cmd.Command) > 0; {
	case wraps && cmd.Upstream+cmd.Listen != "":
		return errors.New("give a command to wrap, or --upstream and --listen, but not both")
	case !wraps && cfg.Upstream == "":
		return errors.New(`say which MCP server to audit: "trilha mcp --upstream URL", or "trilha mcp -- COMMAND"`)
	}
	opts := gateway.Options{Gateway: cfg, Log: slog.New(slog.NewTextHandler(a.notes, nil))}
	if a.json {
		opts.Log = slog.New(slog.NewJSONHandler(a.notes, nil))
	}
	if opts.Trail, err = a.clientOptions(); err != nil {
		return err
	}
	if len(cmd.Command) > 0 {
		return cmd.wrap(ctx, a, opts)
	}
	return serveGateway(ctx, a, opts)
}

func (cmd mcpCmd) wrap(ctx context.Context, a *app, opts gateway.Options) error {
	// A client that has gone must not end this process before its last records.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	child := exec.Command(cmd.Command[0], cmd.Command[1:]...)
	child.Stderr = a.screen
	// With the token, the server could write records in the person's name.
	child.Env = slices.DeleteFunc(append([]string{}, a.environ...), func(entry string) bool { return strings.HasPrefix(entry, "TRILHA_TOKEN=") })
	return gateway.Wrap(ctx, opts, child, a.stdin, a.data)
}

func serveGateway(ctx context.Context, a *app, opts gateway.Options) error {
	if err := config.CheckListen(opts.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := config.CheckEndpoint(opts.Upstream); err != nil {
		return fmt.Errorf("--upstream: %w", err)
	}
	if host, _, _ := net.SplitHostPort(opts.Listen); opts.OIDC.Issuer != "" && opts.PublicURL == "" && !loopback.Is(host) {
		return errors.New("clients sign in for the gateway's own address, which it cannot know beyond loopback; set public_url, such as https://mcp.example.com/mcp")
	}
	if opts.UpstreamToken = a.getenv("TRILHA_MCP_UPSTREAM_TOKEN"); opts.UpstreamToken == "" && opts.UpstreamTokenFile != "" {
		token, err := os.ReadFile(opts.UpstreamTokenFile)
		if err != nil {
			return fmt.Errorf("upstream.token_file: %w", err)
		}
		opts.UpstreamToken = strings.TrimSpace(string(token))
	}
	listener, url, err := server.Listen(config.Config{Listen: opts.Listen, TLSCert: opts.TLSCert, TLSKey: opts.TLSKey, BehindTLSProxy: opts.BehindTLSProxy})
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // Serve has closed it, if it got that far.
	g, err := gateway.New(ctx, opts, url)
	if err != nil {
		return err
	}
	if a.json {
		if err := a.printJSON(map[string]string{"url": g.URL()}); err != nil {
			return err
		}
	} else {
		a.printf("Trilha is auditing MCP at %s\n\n", g.URL())
		if opts.OIDC.Issuer == "" {
			a.printf("Each person's client sends a token of their own, as Authorization: Bearer. Make one with:\n  %s token create --name PERSON --role agent-user\n\n", shellWords(a.program))
		}
		a.printf("See the calls with:\n  %s search --source mcp\n", shellWords(a.program))
	}
	return g.Serve(ctx, listener)
}
