package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"runtime"
	"time"
)

const (
	batchEvents = 500
	// batchClients is enough for a server to parse one batch while it commits another.
	batchClients = 4
	pageEvents   = 100
)

// A row is one kind of work.
type row struct {
	name, title, unit string
	// inFlight is how many events its clients have sent and are waiting for.
	inFlight int
	// takesPart is nil if every contender does.
	takesPart func(contender) bool
	measure   func(context.Context, *benchmark, contender, *server) (result, error)
}

const fillInFlight = batchClients * batchEvents

func stores(c contender) bool   { return c.stores }
func searches(c contender) bool { return c.searches }

var rows = []row{
	{"64", "64 clients, one event a request", "events/s", 64, nil, appendRate(64, 1)},
	{"1", "1 client, one event a request", "events/s", 1, nil, appendRate(1, 1)},
	{"batch", "batches of 500, 4 clients", "events/s", fillInFlight, nil, appendRate(batchClients, batchEvents)},
	{"disk", "disk per event", "B", fillInFlight, stores, diskPerEvent},
	{"verify", "verifying the whole log", "events/s", fillInFlight, stores, verifyRate},
	{"search", "a customer's last 100 events, 1 client", "µs", fillInFlight, searches, searchTime},
}

// A result is one run of one row.
type result struct {
	value float64 // in the row's unit
	// CPU time in microseconds, for each event appended or each search.
	serverCPU, loadCPU float64
	peakMB             float64
	seconds            float64
}

func appendRate(clients, batch int) func(context.Context, *benchmark, contender, *server) (result, error) {
	return func(ctx context.Context, b *benchmark, c contender, s *server) (result, error) {
		// To a contender that stores them, repeated events would be resends.
		l := load{requests: b.corpus.appends(s, batch), clients: clients, limit: b.duration, repeat: !c.stores}
		r, sent, err := timed(ctx, s, l)
		if err != nil {
			return r, err
		}
		r.value = float64(sent.events) / r.seconds
		return r, s.holds(ctx, sent)
	}
}

func diskPerEvent(ctx context.Context, b *benchmark, _ contender, s *server) (result, error) {
	r, err := fill(ctx, b, s)
	if err != nil {
		return r, err
	}
	if err := s.stop(); err != nil {
		return r, err
	}
	size, err := diskUsage(s.data)
	r.value = float64(size) / float64(b.corpus.size())
	return r, err
}

func verifyRate(ctx context.Context, b *benchmark, _ contender, s *server) (result, error) {
	_, err := fill(ctx, b, s)
	verify := func() error { return s.holds(ctx, tally{events: int64(b.corpus.size())}) }
	if err == nil && s.exportBundle != nil {
		verify, err = s.exportBundle(ctx)
	}
	if err != nil {
		return result{}, err
	}
	r, sent, err := metered(s, func() (tally, error) {
		began := time.Now()
		err := verify()
		return tally{events: int64(b.corpus.size()), elapsed: time.Since(began)}, err
	})
	r.value = float64(sent.events) / r.seconds
	return r, err
}

// searchTime is the mean time of a search, over the customers who fill a page.
func searchTime(ctx context.Context, b *benchmark, _ contender, s *server) (result, error) {
	if _, err := fill(ctx, b, s); err != nil {
		return result{}, err
	}
	if s.beforeReads != nil {
		if err := s.beforeReads(ctx); err != nil {
			return result{}, err
		}
	}
	l := load{clients: 1, limit: b.duration, repeat: true}
	for _, actor := range b.corpus.busiest(pageEvents) {
		path := fmt.Sprintf("/v1/events?actor=%s&limit=%d", actor, pageEvents)
		if err := checkPage(ctx, s, path, actor, min(pageEvents, b.corpus.perActor[actor])); err != nil {
			return result{}, err
		}
		// It counts as one event, so that CPU time is per search.
		l.requests = append(l.requests, request{head: s.head("GET "+path, ""), events: 1})
	}
	r, sent, err := timed(ctx, s, l)
	r.value = r.seconds * 1e6 / float64(sent.events)
	return r, err
}

// checkPage reads a search's answer, which the timed searches only discard.
func checkPage(ctx context.Context, s *server, path, actor string, want int) error {
	body, err := s.get(ctx, path)
	if err != nil {
		return err
	}
	var page struct {
		Events []struct {
			Record struct{ Actor struct{ ID string } }
		}
	}
	if err := json.Unmarshal(body, &page, json.MatchCaseInsensitiveNames(true)); err != nil {
		return fmt.Errorf("GET %s: %w", path, err)
	}
	if len(page.Events) != want {
		return fmt.Errorf("GET %s: got %d events, want %d", path, len(page.Events), want)
	}
	for _, e := range page.Events {
		if e.Record.Actor.ID != actor {
			return fmt.Errorf("GET %s: got an event of %q", path, e.Record.Actor.ID)
		}
	}
	return nil
}

// fill appends the whole corpus.
func fill(ctx context.Context, b *benchmark, s *server) (result, error) {
	r, sent, err := timed(ctx, s, load{requests: b.corpus.appends(s, batchEvents), clients: batchClients})
	if err != nil {
		return r, err
	}
	return r, s.holds(ctx, sent)
}

// timed sends l, and returns a result that lacks only its value.
func timed(ctx context.Context, s *server, l load) (result, tally, error) {
	return metered(s, func() (tally, error) { return l.send(ctx, s) })
}

func metered(s *server, work func() (tally, error)) (result, tally, error) {
	runtime.GC() // Rendering the requests must not be paid for on the clock.
	var sent tally
	var own time.Duration
	used, err := watch(s.processes, func() (err error) {
		before := ownCPU()
		sent, err = work()
		own = ownCPU() - before
		return err
	})
	if err != nil {
		return result{}, tally{}, err
	}
	perEvent := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(sent.events) }
	return result{
		serverCPU: perEvent(used.cpu),
		loadCPU:   perEvent(own),
		peakMB:    float64(used.memory) / 1e6,
		seconds:   sent.elapsed.Seconds(),
	}, sent, nil
}
