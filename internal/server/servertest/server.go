// Package servertest runs a real server for a test, and calls it as a user would.
package servertest

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/server"
	"github.com/trilha-audit/trilha/proof"
)

// Config returns the settings of a server on a new folder and a free loopback port.
// With TEST_ENGINE=postgres it has a new database too.
func Config(t testing.TB) config.Config {
	cfg := EmbeddedConfig(t)
	if OnPostgres {
		cfg.Postgres = pgtest.New(t).URL
	}
	return cfg
}

// OnPostgres says which engine the tests are to use.
var OnPostgres = os.Getenv("TEST_ENGINE") == "postgres"

// EmbeddedConfig is Config for a test of the data folder itself.
func EmbeddedConfig(t testing.TB) config.Config {
	return config.Config{Data: filepath.Join(t.TempDir(), "data"), Listen: "127.0.0.1:0", TimeZone: time.UTC}
}

// A Server runs in the test's process. Its Client has the owner token.
type Server struct {
	Client
	Config  config.Config
	Started server.Started
	Log     *Log
	cancel  func()
	// wait returns how the server ended.
	wait      func() error
	hasFailed bool
}

// Start runs a server until it is stopped or the test ends.
func Start(t testing.TB, cfg config.Config) *Server {
	t.Helper()
	s, err := TryStart(t, cfg)
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	return s
}

// TryStart is Start for a server that may refuse to.
func TryStart(t testing.TB, cfg config.Config) (*Server, error) {
	t.Helper()
	s := &Server{Config: cfg, Log: new(Log)}
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan server.Started, 1), make(chan error, 1)
	go func() {
		ended <- server.Run(ctx, cfg, slog.New(slog.NewTextHandler(s.Log, nil)), func(started server.Started) { ready <- started })
	}()
	select {
	case err := <-ended:
		cancel()
		return nil, err
	case s.Started = <-ready:
	}
	s.cancel, s.wait = cancel, sync.OnceValue(func() error { return <-ended })
	s.Client = Client{T: t, URL: s.Started.URL, HTTP: &http.Client{Transport: new(http.Transport)}}
	t.Cleanup(s.Stop)
	s.Token = strings.TrimSpace(ReadFile(t, s.Started.TokenFile))
	return s, nil
}

// Stop returns once the server has closed its folder.
func (s *Server) Stop() {
	s.T.Helper()
	s.HTTP.CloseIdleConnections()
	s.cancel()
	if err := s.wait(); err != nil && !s.hasFailed {
		s.T.Errorf("the server stopped with an error: %v", err)
	}
}

// Failure waits for the server to stop by itself, and returns why it did.
func (s *Server) Failure() string {
	s.T.Helper()
	defer time.AfterFunc(time.Minute, s.cancel).Stop()
	err := s.wait()
	if s.hasFailed = true; err == nil {
		s.T.Fatal("the server went on")
	}
	return err.Error()
}

// Restart stops s, and starts another server on its folder.
func (s *Server) Restart() *Server {
	s.T.Helper()
	s.Stop()
	return Start(s.T, s.Config)
}

// Trust returns what a verifier needs for the main trail.
func (s *Server) Trust() proof.Options {
	s.T.Helper()
	key, err := proof.ParseKey(ReadFile(s.T, s.Started.KeyFile))
	Check(s.T, err)
	return proof.Options{Key: key}
}

// A Log keeps what a server prints. It is safe for concurrent use.
type Log struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *Log) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ReadFile ends the test if it cannot.
func ReadFile(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Check(t, err)
	return string(data)
}
