package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/bench/peer"
)

// peerCommand is how the benchmark starts a copy of itself as a peer, so that
// each contender has a process of its own.
const peerCommand = "serve-peer"

// recipeConnections is small because one writer holds the lock at a time: more
// connections only wait for it.
const recipeConnections = 4

// servePeer serves "ceiling ADDR" or "recipe POSTGRES_URL ADDR" until ctx ends.
func servePeer(ctx context.Context, args []string) error {
	var handler http.Handler
	switch {
	case len(args) == 2 && args[0] == "ceiling":
		handler = peer.Ceiling()
	case len(args) == 3 && args[0] == "recipe":
		pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d&pool_min_conns=%[2]d", args[1], recipeConnections))
		if err != nil {
			return err
		}
		defer pool.Close()
		handler = peer.Recipe(pool)
	default:
		return fmt.Errorf("usage: %s ceiling ADDR | recipe POSTGRES_URL ADDR", peerCommand)
	}
	srv := &http.Server{Addr: args[len(args)-1], Handler: handler}
	context.AfterFunc(ctx, func() { _ = srv.Close() })
	if err := srv.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
