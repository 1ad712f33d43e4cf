package trilha_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
)

// TestMain gives the examples the server that a user's environment would name.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "trilha-examples")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, stop := context.WithCancel(context.Background())
	cfg := config.Config{Data: dir + "/data", Listen: "127.0.0.1:0", TimeZone: time.UTC}
	ready, ended := make(chan server.Started, 1), make(chan struct{})
	go func() {
		defer close(ended)
		if err := server.Run(ctx, cfg, slog.New(slog.DiscardHandler), func(s server.Started) { ready <- s }); err != nil {
			panic(err)
		}
	}()
	started := <-ready
	token, tokenErr := os.ReadFile(started.TokenFile)
	key, keyErr := os.ReadFile(started.KeyFile)
	if err := errors.Join(tokenErr, keyErr,
		os.Setenv("TRILHA_URL", started.URL), os.Setenv("TRILHA_TOKEN", string(token)), os.Setenv("TRILHA_PUBLIC_KEY", string(key))); err != nil {
		panic(err)
	}
	m.Run()
	stop()
	<-ended
}
