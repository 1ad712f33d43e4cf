// Package workload generates the benchmark's events: a bank's audit trail, with
// about 2 KB an event, skewed over its customers. One event in four has the
// customer's CPF or e-mail, and one in ten has an input.
package workload

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

// Customers is how many people the events are spread over.
const Customers = 100_000

// An Event is one line of JSON Lines, with the id of its actor.
type Event struct {
	Actor string
	Line  []byte
}

// Events yields n events. The same seed gives the same events, whatever n is.
func Events(seed uint64, n int) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		g := &generator{
			source: newSource(seed, 0),
			now:    time.Date(2026, time.January, 12, 11, 0, 0, 0, time.UTC),
		}
		// The busiest customer has about 1% of the events, and most have a handful.
		ranks := rand.NewZipf(g.Rand, 1.1, 20, Customers-1)
		for range n {
			g.customer = newCustomer(seed, ranks.Uint64())
			line, err := json.Marshal(g.event())
			if err != nil {
				panic(err) // Every value is built in this package.
			}
			if !yield(Event{Actor: g.customer.id, Line: append(line, '\n')}) {
				return
			}
		}
	}
}

type generator struct {
	source
	now      time.Time
	customer customer
}

func (g *generator) event() object {
	g.now = g.now.Add(time.Duration(g.ExpFloat64() * float64(400*time.Millisecond)))

	// Callers choose their own ids, and only some choose ones that sort by time.
	id := g.uuidV4()
	if g.oneIn(2) {
		id = g.uuidV7(g.now)
	}
	// Events arrive a little out of order, as they do from several machines.
	occurred := g.now.Add(-time.Duration(g.IntN(2000)) * time.Millisecond)

	rationale := g.prose(g.between(150, 520))
	if g.oneIn(4) {
		rationale += " " + g.identifyingSentence()
	}
	e := object{
		{"event_id", id},
		{"occurred_at", timestamp(occurred)},
		{"actor", object{
			{"type", "user"},
			{"id", g.customer.id},
			{"role", g.customer.role},
			{"permissions", g.customer.permissions},
			{"auth", g.pick(authMethods)},
		}},
		{"agent", object{{"name", g.pick(agents)}, {"version", fmt.Sprintf("4.%d.%d", g.between(10, 14), g.IntN(6))}}},
		{"correlation_id", g.uuidV4()},
		{"request_id", "req_" + g.chars(base62, 20)},
		{"session_id", g.uuidV4()},
		{"trace_id", g.chars(hexDigits, 32)},
		{"source", g.pick(sources)},
		{"model", g.pick(models)},
		{"rationale", rationale},
	}
	e = append(e, acts[g.IntN(len(acts))](g)...)
	if g.oneIn(10) {
		e = append(e, member{"input", g.request()})
	}
	return append(e, member{"metadata", object{
		{"span_id", g.chars(hexDigits, 16)},
		{"region", g.pick(regions)},
		{"pod", "core-api-" + g.pick(releases) + "-" + g.chars(base36, 5)},
		{"latency_ms", g.between(180, 4200)},
		{"usage", object{{"prompt", g.between(600, 9000)}, {"completion", g.between(40, 900)}}},
	}})
}

// An object is a JSON object that keeps its members in the order written, as an
// application would send it, so that canonicalising it is real work.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := enc.WriteToken(jsontext.String(m.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, m.value); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}
