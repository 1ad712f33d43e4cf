package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
)

// A drainer lets a server wait for its last handler. Shutdown alone gives up
// on a slow one, which would then read from a closed store.
type drainer struct {
	http.Handler
	running sync.RWMutex
}

func (d *drainer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !d.running.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer d.running.RUnlock()
	d.Handler.ServeHTTP(w, r)
}

// drain lets requests finish for drainTimeout, and then breaks them off.
func (d *drainer) drain(httpServer *http.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	err := httpServer.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = httpServer.Close()
	}
	d.running.Lock() // For good.
	return err
}
