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
	requests []request
	clients  int
	limit    time.Duration // stop after this long; 0 for no limit
	repeat   bool          // start over when the requests run out
}

// A tally is what a server answered with 200.
type tally struct {
	events, bytes int64
	elapsed       time.Duration
}

// send fails on the first answer that is not 200.
func (l load) send(ctx context.Context, addr string) (tally, error) {
	group, ctx := errgroup.WithContext(ctx)
	clients := make([]*client, l.clients)
	for i := range clients {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return tally{}, err
		}
		defer conn.Close()
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		clients[i] = &client{conn: conn, answers: bufio.NewReaderSize(conn, 64<<10)}
	}

	var next, events, size atomic.Int64
	began := time.Now()
	for _, c := range clients {
		group.Go(func() error {
			for {
				i := int(next.Add(1) - 1)
				if i >= len(l.requests) && !l.repeat {
					return nil
				}
				r := l.requests[i%len(l.requests)]
				if err := c.exchange(r); err != nil {
					return fmt.Errorf("request %d: %w", i, err)
				}
				events.Add(int64(r.events))
				size.Add(int64(len(r.body)))
				if l.limit > 0 && time.Since(began) >= l.limit {
					return nil
				}
			}
		})
	}
	err := group.Wait()
	return tally{events.Load(), size.Load(), time.Since(began)}, err
}

type client struct {
	conn    net.Conn
	answers *bufio.Reader
}

func (c *client) exchange(r request) error {
	if _, err := (&net.Buffers{r.head, r.body}).WriteTo(c.conn); err != nil {
		return err
	}
	// It reads only the status and the length, which every contender states:
	// net/http's own reader would take time from the server.
	status, err := c.answers.ReadSlice('\n')
	isOK, length := bytes.HasPrefix(status, []byte("HTTP/1.1 200")), -1
	for line := status; err == nil && len(line) > len("\r\n"); {
		if line, err = c.answers.ReadSlice('\n'); bytes.HasPrefix(line, []byte(lengthHeader)) {
			length, err = strconv.Atoi(string(bytes.TrimSpace(line[len(lengthHeader):])))
		}
	}
	if err != nil || length < 0 {
		return cmp.Or(err, errors.New("an answer has no Content-Length"))
	}
	if !isOK {
		detail, _ := c.answers.Peek(min(length, 1000)) // The status alone is enough to fail.
		return fmt.Errorf("the answer is not 200: %s", detail)
	}
	_, err = c.answers.Discard(length)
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
