package main

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/trilha-audit/trilha/bench/workload"
)

// A corpus is the events, as JSON Lines in one piece of memory, so that requests
// share it and the garbage collector has nothing to scan during a run.
type corpus struct {
	lines    []byte
	offsets  []int // event i is lines[offsets[i]:offsets[i+1]]
	perActor map[string]int
}

func newCorpus(events iter.Seq[workload.Event]) *corpus {
	c := &corpus{offsets: []int{0}, perActor: map[string]int{}}
	for event := range events {
		c.lines = append(c.lines, event.Line...)
		c.offsets = append(c.offsets, len(c.lines))
		c.perActor[event.Actor]++
	}
	return c
}

func (c *corpus) line(i int) []byte { return c.lines[c.offsets[i]:c.offsets[i+1]] }

func (c *corpus) size() int { return len(c.offsets) - 1 }

// appends renders the requests that send every event once, batch at a time.
func (c *corpus) appends(s *server, batch int) []request {
	contentType := "application/x-ndjson"
	if batch == 1 {
		contentType = "application/json"
	}
	var requests []request
	for first := 0; first < c.size(); first += batch {
		end := min(first+batch, c.size())
		body := c.lines[c.offsets[first]:c.offsets[end]]
		headers := fmt.Sprintf("Content-Type: %s\r\nContent-Length: %d\r\n", contentType, len(body))
		requests = append(requests, request{head: s.head("POST /v1/events", headers), body: body, events: end - first})
	}
	return requests
}

// busiest returns the customers who have at least n events, or the busiest one
// if the corpus is too small to have any.
func (c *corpus) busiest(n int) []string {
	actors := slices.SortedFunc(maps.Keys(c.perActor), func(a, b string) int {
		return cmp.Or(c.perActor[b]-c.perActor[a], cmp.Compare(a, b))
	})
	end := 1
	for end < len(actors) && c.perActor[actors[end]] >= n {
		end++
	}
	return actors[:end]
}
