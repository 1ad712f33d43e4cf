package main

import (
	"context"
	"encoding/json/v2"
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

	"github.com/trilha-audit/trilha/bench/peer"
)

// A contender is one way of keeping an audit trail.
type contender struct {
	name   string
	stores bool // it keeps events, and can search them
	// isTrilha and needsPostgres say which programs it runs.
	isTrilha, needsPostgres bool
	// start fills in s. The caller stops s, after an error too.
	start func(ctx context.Context, b *benchmark, s *server) error
}

var contenders = []contender{
	{name: "trilha", stores: true, isTrilha: true, start: startEmbedded},
	{name: "trilha-postgres", stores: true, isTrilha: true, needsPostgres: true, start: startOnPostgres},
	{name: "recipe", stores: true, needsPostgres: true, start: startRecipe},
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

func startEmbedded(ctx context.Context, b *benchmark, s *server) error {
	s.data = filepath.Join(s.dir, "data")
	return startTrilha(ctx, b, s)
}

// startOnPostgres runs Trilha as in production, under the role that its set-up command creates.
func startOnPostgres(ctx context.Context, b *benchmark, s *server) error {
	c, err := s.startPostgres(ctx, b)
	if err != nil {
		return err
	}
	setup := command(ctx, s.dir, nil, b.trilha, "postgres", "setup", "--json", c.url)
	output, err := setup.CombinedOutput()
	if err != nil {
		return fmt.Errorf("trilha postgres setup: %w\n%s", err, output)
	}
	var logins struct{ Server struct{ URL string } }
	if err := json.Unmarshal(output, &logins, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	return startTrilha(ctx, b, s, "--postgres", logins.Server.URL)
}

func startTrilha(ctx context.Context, b *benchmark, s *server, flags ...string) error {
	folder := filepath.Join(s.dir, "data")
	if err := s.serve(ctx, b.trilha, slices.Concat([]string{"serve", "--data", folder}, flags, []string{"--listen"})...); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(folder, "owner.token"))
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

// startPostgres gives Trilha and the recipe the same database server.
func (s *server) startPostgres(ctx context.Context, b *benchmark) (*cluster, error) {
	c, err := startCluster(ctx, b.postgresBin, s.dir)
	if err != nil {
		return nil, err
	}
	s.processes, s.data = append(s.processes, c.process), c.tablespace
	s.beforeReads = func(ctx context.Context) error { return c.exec(ctx, "VACUUM ANALYZE") }
	return c, c.prepare(ctx, len(b.corpus.lines)*2)
}

func startRecipe(ctx context.Context, b *benchmark, s *server) error {
	c, err := s.startPostgres(ctx, b)
	if err == nil {
		err = c.exec(ctx, peer.Schema)
	}
	if err != nil {
		return err
	}
	s.holds = c.holds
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
