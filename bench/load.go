package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A request is rendered before the clock starts: the load generator shares the
// machine with the server, so it does as little as it can.
type request struct {
	head, body []byte
	events     int
}

func (s *server) head(methodAndPath, headers string) []byte {
	return fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s\r\n", methodAndPath, s.addr, s.token, headers)
}

// A load is requests sent in order by clients, each of which waits for one answer
// before it sends again.
type load struct {
	requests  []request
	clients   int
	limit     time.Duration // stop after this long; 0 for no limit
	repeat    bool          // start over when the requests run out
	overloads bool          // a 429 is expected
}

// A tally is what a server answered with 200.
type tally struct {
	events, bytes int64
	refused       int64 // requests that got a 429 instead
	elapsed       time.Duration
}

// An exchange makes one request of a contender, and waits for its answer.
type exchange func(request) error

// connect returns a client that lasts until ctx ends.
func (s *server) connect(ctx context.Context) (*client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &client{conn: conn, answers: bufio.NewReaderSize(conn, 64<<10)}, nil
}

// send fails on the first answer that is not 200.
func (l load) send(ctx context.Context, s *server) (tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	clients := slices.Repeat([]exchange{s.inProcess}, l.clients)
	for i := 0; i < len(clients) && s.inProcess == nil; i++ {
		c, err := s.connect(ctx)
		if err != nil {
			return tally{}, err
		}
		clients[i] = c.exchange
	}

	var next, events, size, refused atomic.Int64
	began := time.Now()
	for _, exchange := range clients {
		group.Go(func() error {
			for {
				i := int(next.Add(1) - 1)
				if i >= len(l.requests) && !l.repeat {
					return nil
				}
				r := l.requests[i%len(l.requests)]
				switch err := exchange(r); {
				case l.overloads && errors.Is(err, errBusy):
					refused.Add(1)
				case err != nil:
					return fmt.Errorf("request %d: %w", i, err)
				default:
					events.Add(int64(r.events))
					size.Add(int64(len(r.body)))
				}
				if l.limit > 0 && time.Since(began) >= l.limit {
					return nil
				}
			}
		})
	}
	err := group.Wait()
	return tally{events.Load(), size.Load(), refused.Load(), time.Since(began)}, err
}

type client struct {
	conn    net.Conn
	answers *bufio.Reader
	length  int // of the last answer
}

var errBusy = errors.New("the answer is 429")

func (c *client) exchange(r request) error {
	if _, err := (&net.Buffers{r.head, r.body}).WriteTo(c.conn); err != nil {
		return err
	}
	// It reads only the status and the length, which every contender states:
	// net/http's own reader would take time from the server.
	status, err := c.answers.ReadSlice('\n')
	isOK, isBusy, length := bytes.HasPrefix(status, []byte("HTTP/1.1 200")), bytes.HasPrefix(status, []byte("HTTP/1.1 429")), -1
	for line := status; err == nil && len(line) > len("\r\n"); {
		if line, err = c.answers.ReadSlice('\n'); bytes.HasPrefix(line, []byte(lengthHeader)) {
			length, err = strconv.Atoi(string(bytes.TrimSpace(line[len(lengthHeader):])))
		}
	}
	if err != nil || length < 0 {
		return cmp.Or(err, errors.New("an answer has no Content-Length"))
	}
	if !isOK && !isBusy {
		detail, _ := c.answers.Peek(min(length, 1000)) // The status alone is enough to fail.
		return fmt.Errorf("the answer is not 200: %s", detail)
	}
	if c.length, err = c.answers.Discard(length); err == nil && isBusy {
		return errBusy
	}
	return err
}

const lengthHeader = "Content-Length:"

func requireOK(resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	detail, _ := io.ReadAll(io.LimitReader(resp.Body, 1000)) // The status alone is enough to fail.
	return fmt.Errorf("answered %s: %s", resp.Status, detail)
}
