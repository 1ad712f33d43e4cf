package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/bench/workload"
)

// round is how many events a timed load has.
func (v *survey) round() int { return min(roundEvents, v.wide[0]/2) }

func (v *survey) timeAppends(ctx context.Context) error {
	rate, _, err := v.send(ctx, load{requests: v.take(v.round()).appends(v.s, 1), clients: 64})
	if v.note("64 clients, one event a request", "%.0f/s", rate); err == nil {
		rate, _, err = v.send(ctx, load{requests: v.take(v.round()).appends(v.s, batchEvents), clients: batchClients})
		v.note("batches of 500, 4 clients", "%.0f/s", rate)
	}
	return err
}

// timeCrash comes straight after appends, when there is most to recover.
func (v *survey) timeCrash(ctx context.Context) error {
	seconds, err := v.crashAndStart(ctx)
	v.note("ready after SIGKILL", "%.2f s", seconds)
	return err
}

func (v *survey) crashAndStart(ctx context.Context) (seconds float64, err error) {
	last := len(v.s.processes) - 1
	v.s.processes[last].crash()
	v.s.processes = v.s.processes[:last]
	began := time.Now()
	err = v.s.serveAgain(ctx)
	return time.Since(began).Seconds(), err
}

// shaped makes n events with the text that note gives each.
func shaped(name string, n int, note func(i int) string) *corpus {
	return newCorpus(func(yield func(workload.Event) bool) {
		for i := range n {
			line, _ := json.Marshal(map[string]any{ // Strings cannot fail.
				"event_id": fmt.Sprintf("%s-%d", name, i), "action": "note", "actor": map[string]string{"id": fmt.Sprint("cli_", i%5000)}, "rationale": note(i),
			})
			if !yield(workload.Event{Line: append(line, '\n')}) {
				return
			}
		}
	})
}

func (v *survey) timeShapes(ctx context.Context) error {
	var prose strings.Builder
	for event := range workload.Events(v.seed+1, 4000) {
		var e struct {
			Rationale string `json:"rationale"`
		}
		if err := json.Unmarshal(event.Line, &e); err != nil {
			return err
		}
		prose.WriteString(e.Rationale + " ")
	}
	words := func(i, size int) string { return strings.ToValidUTF8(prose.String()[i%100_000:][:size], "") }
	dense := func(i int) (text string) {
		for j := range 20 {
			text += fmt.Sprintf("Falar com pessoa%d@example.com, tel. +55 11 9%08d; ", i*20+j, 81_000_000+i*20+j)
		}
		return text
	}
	for _, shape := range []struct {
		title   string
		events  *corpus
		clients int
	}{
		{"200-byte events, 64 clients", shaped("small", v.round(), func(i int) string { return words(i, 110) }), 64},
		{"1 MB events, 4 clients", shaped("large", v.round()/250+1, func(i int) string { return words(i, 1<<20) }), 4},
		{"events with 40 new identifiers each, 64 clients", shaped("dense", v.round()/10, dense), 64},
	} {
		rate, _, err := v.send(ctx, load{requests: shape.events.appends(v.s, 1), clients: shape.clients})
		if v.note(shape.title, "%.0f/s", rate); err != nil {
			return err
		}
	}
	return nil
}

// timeOverload has clients that ignore Retry-After.
func (v *survey) timeOverload(ctx context.Context) error {
	before, err := logSize(ctx, v.s)
	if err != nil {
		return err
	}
	v.peakMB = 0
	events := shaped("overload", 2*v.round(), func(int) string { return strings.Repeat("no lugar ", 200) })
	rate, sent, err := v.send(ctx, load{requests: events.appends(v.s, 1), clients: 5000, overloads: true})
	if err != nil {
		return err
	}
	if err := v.s.hasGrown(ctx, before, sent); err != nil {
		return err
	}
	v.note("5,000 clients: recorded, refused with 429, peak memory", "%.0f/s, %.0f%%, %.0f MB", rate, 100*float64(sent.refused)/float64(events.size()), v.peakMB)
	return nil
}

func (v *survey) timeManyTrails(ctx context.Context) error {
	count, began := min(1000, v.round()/50), time.Now()
	tenants := make([]server, count)
	for i := range tenants {
		body, err := v.s.call(ctx, "POST", "/v1/trails", fmt.Sprintf(`{"name":"tenant-%d"}`, i))
		var created struct {
			Token string `json:"owner_token"`
		}
		if err == nil {
			err = json.Unmarshal(body, &created)
		}
		if err != nil {
			return err
		}
		tenants[i] = server{addr: v.s.addr, token: created.Token}
	}
	title := fmt.Sprintf("%d trails: ", count)
	v.note(title+"creating one", "%.1f ms", time.Since(began).Seconds()*1000/float64(count))

	requests := newCorpus(workload.Events(v.seed+2, v.round()/2)).appends(v.s, 1)
	for i, r := range requests {
		requests[i].head = tenants[i%count].head("POST /v1/events", fmt.Sprintf("Content-Length: %d\r\n", len(r.body)))
	}
	v.peakMB = 0
	rate, _, err := v.send(ctx, load{requests: requests, clients: 64})
	if v.note(title+"64 clients spread over them, peak memory", "%.0f/s, %.0f MB", rate, v.peakMB); err != nil {
		return err
	}
	seconds, err := v.crashAndStart(ctx)
	v.note(title+"ready after SIGKILL", "%.2f s", seconds)
	return err
}
