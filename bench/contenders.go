package main

import (
	"cmp"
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
	name             string
	stores, searches bool
	// isTrilha and needsPostgres say which programs it runs.
	isTrilha, needsPostgres bool
	// start fills in s. The caller stops s, after an error too.
	start func(ctx context.Context, b *benchmark, s *server) error
}

var contenders = []contender{
	{name: "trilha", stores: true, searches: true, isTrilha: true, start: startEmbedded},
	{name: "trilha-postgres", stores: true, searches: true, isTrilha: true, needsPostgres: true, start: startOnPostgres},
	{name: "recipe", stores: true, searches: true, needsPostgres: true, start: startRecipe},
	{name: "tessera", stores: true, start: startTessera},
	{name: "ceiling", start: startCeiling},
}

// A server is a contender that is running on fresh storage.
type server struct {
	dir       string // its own empty folder
	data      string // the folder that counts as its disk
	addr      string
	token     string
	processes []*process
	// inFlight is the row's.
	inFlight int
	// inProcess and close take the place of addr and processes for a library.
	inProcess exchange
	close     func() error
	// Only Trilha has these. exportBundle returns the command that verifies the bundle.
	exportBundle func(context.Context) (verify func() error, err error)
	serveAgain   func(context.Context) error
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
	s.serveAgain = func(ctx context.Context) error {
		return s.serve(ctx, b.trilha, slices.Concat([]string{"serve", "--data", folder}, flags, []string{"--listen"})...)
	}
	s.exportBundle = func(ctx context.Context) (func() error, error) {
		verify := func() error { return s.run(ctx, b, "verify", "bundle", "--key", filepath.Join(folder, "trail.pub")) }
		return verify, s.run(ctx, b, "export", "--bundle", "bundle")
	}
	if err := s.serveAgain(ctx); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(folder, "owner.token"))
	if err != nil {
		return err
	}
	s.token = strings.TrimSpace(string(token))
	before, err := logSize(ctx, s)
	s.holds = func(ctx context.Context, sent tally) error { return s.hasGrown(ctx, before, sent) }
	return err
}

// hasGrown checks that the log has gained exactly what was sent, beside Trilha's own records.
func (s *server) hasGrown(ctx context.Context, before int64, sent tally) error {
	after, sizeErr := logSize(ctx, s)
	body, searchErr := s.get(ctx, "/v1/events?action=trilha.*&limit=1000")
	var own struct{ Events []struct{ Index int64 } }
	if err := cmp.Or(sizeErr, searchErr, json.Unmarshal(body, &own, json.MatchCaseInsensitiveNames(true))); err != nil {
		return err
	}
	grown := after - before
	for _, e := range own.Events {
		if before <= e.Index && e.Index < after {
			grown--
		}
	}
	if grown != sent.events {
		return fmt.Errorf("acknowledged %d events, but its log gained %d", sent.events, grown)
	}
	return nil
}

// run runs one of Trilha's commands, as a client of s.
func (s *server) run(ctx context.Context, b *benchmark, args ...string) error {
	cmd := command(ctx, s.dir, nil, b.trilha, args...)
	cmd.Env = append(cmd.Env, "TRILHA_URL=http://"+s.addr, "TRILHA_TOKEN="+s.token)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("trilha %s: %w\n%s", args[0], err, &complaint)
	}
	return nil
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
	return c, c.prepare(ctx, b.events*walBytesPerEvent)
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

func startTessera(ctx context.Context, _ *benchmark, s *server) error {
	s.data = filepath.Join(s.dir, "log")
	log, err := peer.OpenTessera(s.data, s.inFlight)
	if err != nil {
		return err
	}
	s.inProcess, s.close = func(r request) error { return log.Append(ctx, r.body) }, log.Close
	s.holds = func(ctx context.Context, sent tally) error {
		return errors.Join(log.Close(), log.Check(ctx, sent.events))
	}
	return nil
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
	if s.close != nil {
		err = s.close()
	}
	for _, p := range slices.Backward(s.processes) {
		err = errors.Join(err, p.stop())
	}
	s.processes = nil
	return err
}

// get makes a request that is not timed.
func (s *server) get(ctx context.Context, path string) ([]byte, error) {
	return s.call(ctx, http.MethodGet, path, "")
}

func (s *server) call(ctx context.Context, method, path, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+s.addr+path, strings.NewReader(body))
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
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return io.ReadAll(resp.Body)
}
