package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A contender is one way of keeping an audit trail.
type contender struct {
	name   string
	stores bool // it keeps events, and can search them
	// start fills in s. The caller stops s, after an error too.
	start func(ctx context.Context, b *benchmark, s *server) error
}

var contenders = []contender{
	{name: "trilha", stores: true, start: startTrilha},
	{name: "recipe", stores: true, start: startRecipe},
	{name: "ceiling", start: startCeiling},
}

// A server is a contender that is running on fresh storage.
type server struct {
	dir       string // its own empty folder
	data      string // the folder that counts as its disk
	addr      string
	token     string
	processes []*process
	// holds checks that it has everything that it acknowledged.
	holds func(context.Context, tally) error
	// beforeReads, if set, is the upkeep that a server in service would have had.
	beforeReads func(context.Context) error
}

func startTrilha(ctx context.Context, b *benchmark, s *server) error {
	s.data = filepath.Join(s.dir, "data")
	if err := s.serve(ctx, b.trilha, "serve", "--data", s.data, "--listen"); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(s.data, "owner.token"))
	if err != nil {
		return err
	}
	s.token = strings.TrimSpace(string(token))
	before, err := logSize(ctx, s)
	s.holds = func(ctx context.Context, sent tally) error {
		const ownRecords = 10 // The server may record a few acts of its own meanwhile.
		after, err := logSize(ctx, s)
		if grown := after - before; err == nil && (grown < sent.events || grown > sent.events+ownRecords) {
			return fmt.Errorf("acknowledged %d events, but its log grew by %d", sent.events, grown)
		}
		return err
	}
	return err
}

func logSize(ctx context.Context, s *server) (int64, error) {
	note, err := s.get(ctx, "/v1/checkpoint")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(note), "\n")
	size, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseInt(size, 10, 64)
}

func startRecipe(ctx context.Context, b *benchmark, s *server) error {
	c, err := startCluster(ctx, b.postgresBin, s.dir)
	if err != nil {
		return err
	}
	s.processes, s.data, s.holds = append(s.processes, c.process), c.tablespace, c.holds
	s.beforeReads = func(ctx context.Context) error { return c.exec(ctx, "VACUUM ANALYZE audit_log") }
	if err := c.prepare(ctx, len(b.corpus.lines)*3/2); err != nil {
		return err
	}
	return s.serve(ctx, b.self, peerCommand, "recipe", c.url)
}

func startCeiling(ctx context.Context, b *benchmark, s *server) error {
	s.holds = func(ctx context.Context, sent tally) error {
		read, err := s.get(ctx, "/bytes")
		if err == nil && string(read) != strconv.FormatInt(sent.bytes, 10) {
			return fmt.Errorf("acknowledged %d bytes, but read %s", sent.bytes, read)
		}
		return err
	}
	return s.serve(ctx, b.self, peerCommand, "ceiling")
}

// serve starts the HTTP server, with a free loopback address as its last argument.
func (s *server) serve(ctx context.Context, path string, args ...string) error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.addr = l.Addr().String()
	if err := l.Close(); err != nil {
		return err
	}
	cmd := command(context.WithoutCancel(ctx), s.dir, nil, path, append(args, s.addr)...)
	p, err := start(ctx, cmd, syscall.SIGTERM, func(ctx context.Context) error {
		_, err := s.get(ctx, "/readyz")
		return err
	})
	if err == nil {
		s.processes = append(s.processes, p)
	}
	return err
}

// stop stops the processes, last first. A second call does nothing.
func (s *server) stop() (err error) {
	for _, p := range slices.Backward(s.processes) {
		err = errors.Join(err, p.stop())
	}
	s.processes = nil
	return err
}

// get makes a request that is not timed.
func (s *server) get(ctx context.Context, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.addr+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if err := requireOK(resp); err != nil {
		return nil, fmt.Errorf("GET %s: %w", path, err)
	}
	return io.ReadAll(resp.Body)
}
