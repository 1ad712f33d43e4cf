package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/trilha-audit/trilha/internal/server"
)

// folderFlags point a command at a stopped server's folder.
type folderFlags struct {
	Data  string `placeholder:"DIR" help:"Use the data folder of a stopped server, with no token."`
	Trail string `placeholder:"NAME" help:"With --data, the trail to use (default: main)."`
}

func (f folderFlags) trail() string { return cmp.Or(f.Trail, "main") }

func (f folderFlags) check() error {
	if f.Trail != "" && f.Data == "" {
		return errors.New("--trail needs --data; on a running server, the token chooses the trail")
	}
	return nil
}

// open returns a client of the folder, or without --data of the running server.
func (f folderFlags) open(a *app) (*client, error) {
	if f.Data == "" {
		return a.connect()
	}
	cfg, err := a.config(f.Data)
	if err != nil {
		return nil, err
	}
	handler, folder, err := server.OpenFolder(cfg, f.trail())
	if err != nil {
		return nil, err
	}
	c, stop := serveInProcess(handler)
	c.close = func() { _, _ = stop(), folder.Close() } // Nothing was written, so nothing can be lost.
	return c, nil
}

// serveInProcess connects a client to handler through memory, with no socket.
// A real HTTP server sits between them, so streams and aborts work as they do
// on a network. stop returns once the handler has.
func serveInProcess(handler http.Handler) (c *client, stop func() error) {
	listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	httpServer := &http.Server{Handler: handler}
	go func() { _ = httpServer.Serve(listener) }() // It fails only by being shut down.
	transport := &http.Transport{DialContext: listener.dial, DisableKeepAlives: true}
	return newClient("http://data-folder", "", transport), func() error {
		return httpServer.Shutdown(context.Background())
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "data-folder", Net: "pipe"} }
