// Package server puts a data folder, its trails and the API together, and runs them.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	// drainTimeout fits in the 30 seconds that Kubernetes allows by default.
	drainTimeout   = 25 * time.Second
	settleInterval = 30 * time.Second
	// noteInterval is how much of the log's end could be lost unnoticed after a crash.
	noteInterval   = time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Started says where a server is, and what a first start created.
type Started struct {
	URL       string
	Created   bool
	TokenFile string
	KeyFile   string
	// SignInURL opens the console once, as the owner. Only a first start has one.
	SignInURL string
}

// Run serves until ctx ends, then finishes the requests in progress. It calls
// ready once it answers. If it returns an error, the process should end.
func Run(ctx context.Context, cfg config.Config, log *slog.Logger, ready func(Started)) error {
	addSpareProcessors()
	listener, url, err := listen(cfg, net.ListenTCP)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // Serve has closed it, if it got that far.
	if err := checkArchive(ctx, cfg); err != nil {
		return err
	}
	ts, created, err := openAll(context.WithoutCancel(ctx), cfg, log)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	for name := range cfg.Trails {
		if ts.gate(name) == nil {
			log.Warn("the configuration names a trail that does not exist yet", "trail", name)
		}
	}
	started := Started{URL: url, Created: created, TokenFile: ts.folder.path(OwnerTokenFile), KeyFile: ts.folder.path(PublicKeyFile)}

	if ts.isShared() {
		return errors.Join(ts.serve(ctx, listener, started, ready), ts.Close())
	}
	// After a failed write, whatever touches the store may never return.
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(ts.serve(ctx, listener, started, ready), ts.Close()) }()
	select {
	case err = <-stopped:
	case <-ts.files.Failed():
	}
	if failure := ts.files.Err(); failure != nil {
		return fmt.Errorf("%w; the server has stopped, and no acknowledged event is lost. Free some space or repair the disk, then start it again", failure)
	}
	return err
}

// addSpareProcessors matters on a small machine. While events are drafted on every
// core, one is for the thread that is in fsync, and one for the network.
var addSpareProcessors = sync.OnceFunc(func() {
	if n := runtime.GOMAXPROCS(0); n <= 4 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(n + 2)
	}
})

func (ts *trails) serve(ctx context.Context, listener net.Listener, started Started, ready func(Started)) error {
	if _, err := ts.auditDatabase(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	err := ts.each(func(t *trail.Trail) error {
		if err := t.DeclareRestore(context.Background()); err != nil {
			return err
		}
		// A change to who may see what must leave a trace too.
		facts := map[string]any{"confidential_actions": ts.cfg.ConfidentialActions(t.Name())}
		if len(ts.databaseWarnings) > 0 {
			facts["database_warnings"] = ts.databaseWarnings
		}
		return recordOwnAct(t, "trilha.started", facts)
	})
	if err != nil {
		return cmp.Or(ts.halted(), err)
	}
	doors, err := ts.withConsole(api.NewHandler(ts, ts.log), &started)
	if err != nil {
		return err
	}
	here := &address{folder: ts.folder, url: started.URL}
	if err := here.announce(); err != nil {
		return err
	}
	stopKeepers := ts.startKeepers()
	handler := &drainer{Handler: doors}
	httpServer := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(ts.log.Handler(), slog.LevelWarn),
		ReadTimeout: api.ReadTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	served := make(chan error, 1)
	go func() { served <- httpServer.Serve(listener) }()
	ready(started)

	err = errors.Join(ts.keepUp(ctx, served, here), here.withdraw(), handler.drain(httpServer))
	stopKeepers()
	if halted := ts.halted(); halted != nil {
		return halted
	}
	defer ts.finishAnchors()
	return errors.Join(err, ts.each(func(t *trail.Trail) error { return recordOwnAct(t, "trilha.stopped", nil) }))
}

func (ts *trails) startKeepers() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	ts.keep = func(gate *access.Gate) {
		running.Go(func() { gate.Keeper.Run(ctx) })
		running.Go(func() { gate.RunScheduled(ctx) })
		running.Go(func() { gate.Anchors.Run(ctx) })
		running.Go(func() { ts.keepLocked(ctx, gate) })
	}
	for _, gate := range ts.all() {
		ts.keep(gate)
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func recordOwnAct(t *trail.Trail, action string, metadata any) error {
	_, err := t.Record(context.Background(), trail.Act{Action: action, Metadata: metadata})
	return err
}

// keepUp does the periodic work until the server is to stop.
func (ts *trails) keepUp(ctx context.Context, served <-chan error, here *address) error {
	notes, settles := time.Tick(noteInterval), time.Tick(settleInterval)
	// Work that a stop cut short would be reported as a failure.
	working, lastFailure := context.WithoutCancel(ctx), ""
	for ts.halted() == nil {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case err := <-served:
			return err
		case <-notes:
			err = errors.Join(here.announce(), ts.each(func(*trail.Trail) error { return nil }))
		case <-settles:
			err = errors.Join(ts.each(func(t *trail.Trail) error { return t.Settle(working) }), ts.openNew(working), ts.watchDatabase(working))
		}
		if err != nil && err.Error() != lastFailure {
			ts.log.Error("periodic work failed", "error", err)
		}
		lastFailure = fmt.Sprint(err)
	}
	return nil
}
