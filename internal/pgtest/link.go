package pgtest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A Link carries a client's connections to a server, and can make the client look frozen.
type Link struct {
	// URL is the database's, by way of the link.
	URL string

	// frozen is held to freeze, and shared to pass data on.
	frozen    sync.RWMutex
	thaw      atomic.Pointer[func()]
	allowance atomic.Pointer[atomic.Int64]
	tripped   chan struct{}
}

// NewLink listens until the test ends.
func NewLink(t testing.TB, to string) *Link {
	t.Helper()
	u, err := url.Parse(to)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	target := u.Host
	u.Host = listener.Addr().String()
	l := &Link{URL: u.String(), tripped: make(chan struct{})}
	t.Cleanup(func() { must(t, listener.Close()) })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client, target)
		}
	}()
	return l
}

func (l *Link) carry(client net.Conn, target string) {
	defer func() { _ = client.Close() }() // Either end may have gone first.
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(gate{l, server}, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

type gate struct {
	*Link
	to io.Writer
}

func (g gate) Write(data []byte) (int, error) {
	if left := g.allowance.Load(); left != nil && left.Add(-int64(len(data))) < 0 && g.allowance.CompareAndSwap(left, nil) {
		g.Freeze()
		close(g.tripped)
	}
	g.frozen.RLock()
	defer g.frozen.RUnlock()
	return g.to.Write(data)
}

// Freeze holds back whatever the client sends, until Thaw.
func (l *Link) Freeze() {
	l.frozen.Lock()
	l.thaw.Store(new(l.frozen.Unlock))
}

// FreezeAfter freezes once about that many more bytes have passed, and then closes the channel. It works once.
func (l *Link) FreezeAfter(bytes int64) <-chan struct{} {
	left := new(atomic.Int64)
	left.Store(bytes)
	l.allowance.Store(left)
	return l.tripped
}

// Thaw does nothing unless the link is frozen.
func (l *Link) Thaw() {
	if unlock := l.thaw.Swap(nil); unlock != nil {
		(*unlock)()
	}
}
