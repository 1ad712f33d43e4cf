package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha"
)

const (
	pollEvery     = 200 * time.Millisecond
	reportEvery   = 5 * time.Second
	announceEvery = time.Minute
	maxBackoff    = 15 * time.Second
	// stepTimeout bounds one batch or one round of reports, so that nothing hangs a relay.
	stepTimeout = 2 * time.Minute
	// drainFailures is enough failures in a row to narrow a full batch down to one row.
	drainFailures = 16
)

// A Relay delivers committed events to the trail, and reports findings. Any
// number may run on one outbox, and any may be killed at any moment: a row is
// deleted only after its receipt, and the server knows a resend by its event_id.
type Relay struct {
	// DB connects as one of [Roles.Relays], or as the outbox's owner. A relay uses up to three connections.
	DB *pgxpool.Pool
	// Client has a writer's token. The relay does its own retrying, so a negative RetryFor suits it best.
	Client *trilha.Client
	// Log is told of failures, and never of an event's content. The default is [slog.Default].
	Log *slog.Logger
}

// Run relays until ctx ends, and then returns nil. It returns an error only at
// its start, if it cannot use the database or the token. After that it outlasts
// every failure, and rows wait. From then on, the server raises a finding if no
// relay runs on this outbox for an hour.
func (r Relay) Run(ctx context.Context) error {
	r.Log = cmp.Or(r.Log, slog.Default())
	if err := r.check(ctx); errors.Is(err, trilha.ErrUnavailable) {
		r.Log.Warn("rows will wait for the server", "error", err)
	} else if err != nil && ctx.Err() == nil {
		return err
	}
	r.Log.Info("relaying the outbox")
	var loops sync.WaitGroup
	loops.Go(func() { r.repeat(ctx, "deliver events", pollEvery, newSweep(r).step) })
	loops.Go(func() {
		r.repeat(ctx, "report findings", reportEvery, func(ctx context.Context) (bool, error) { return r.report(ctx, false) })
	})
	loops.Go(func() {
		r.repeat(ctx, "tell the server that it runs", announceEvery, func(ctx context.Context) (bool, error) { return false, r.announce(ctx) })
	})
	loops.Wait()
	return nil
}

// Drain delivers what is waiting, reports every finding without waiting for
// more of its kind, and returns the number of events delivered. It stops at an
// outage. [ReadStatus] tells whether rows are left.
func (r Relay) Drain(ctx context.Context) (delivered int, err error) {
	r.Log = cmp.Or(r.Log, slog.Default())
	if err := r.check(ctx); err != nil {
		return 0, err
	}
	s := newSweep(r)
	for more, failures := true, 0; more; {
		if more, err = s.step(ctx); err == nil {
			failures = 0
		} else if failures++; isOutage(err) || failures == drainFailures {
			return s.delivered, err
		}
	}
	for more := true; more && err == nil; {
		more, err = r.report(ctx, true)
	}
	return s.delivered, err
}

func (r Relay) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := operate(ctx, r.DB, "", func(pgx.Tx) error { return nil }); err != nil {
		return err
	}
	identity, err := r.Client.WhoAmI(ctx)
	if err == nil && !slices.Contains(identity.Roles, "writer") {
		return fmt.Errorf(`the token %s may not record; give the relay one from "trilha token create --role writer"`, identity.Name)
	}
	return err
}

// repeat calls step at once while it has more to do, and otherwise after a pause.
func (r Relay) repeat(ctx context.Context, job string, pause time.Duration, step func(context.Context) (more bool, err error)) {
	for backoff := time.Duration(0); ; {
		start := time.Now()
		more, err := step(ctx)
		var wait time.Duration
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			r.Log.Error("cannot "+job+"; nothing is lost, and the relay keeps trying", "error", err)
			wait, backoff = backoff, min(max(2*backoff, pollEvery), maxBackoff)
		case more:
			backoff = 0
		default:
			// Looking past many rows that must wait is slow, and should not keep the database busy.
			wait, backoff = max(pause, min(time.Since(start), maxBackoff)), 0
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}
