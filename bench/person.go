package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

const (
	// personEvents is fixed, so that only the trail grows with -events.
	personEvents = 20
	persons      = 20
)

// typical returns the customers whose number of events is nearest to personEvents.
func (c *corpus) typical() []string {
	distance := func(actor string) int { return max(c.perActor[actor]-personEvents, personEvents-c.perActor[actor]) }
	actors := slices.SortedFunc(maps.Keys(c.perActor), func(a, b string) int { return cmp.Or(distance(a)-distance(b), cmp.Compare(a, b)) })
	return actors[:min(persons, len(actors))]
}

// personTime is the mean time of one request about each typical customer. body has a %q for their id.
func personTime(path, body string) func(context.Context, *benchmark, contender, *server) (result, error) {
	return func(ctx context.Context, b *benchmark, _ contender, s *server) (result, error) {
		if _, err := fill(ctx, b, s); err != nil {
			return result{}, err
		}
		l := load{clients: 1}
		for _, actor := range b.corpus.typical() {
			data := fmt.Appendf(nil, body, actor)
			l.requests = append(l.requests, request{head: s.head("POST "+path, fmt.Sprintf("Content-Length: %d\r\n", len(data))), body: data, events: 1})
		}
		r, sent, err := timed(ctx, s, l)
		r.value = r.seconds * 1e6 / float64(sent.events)
		return r, err
	}
}
