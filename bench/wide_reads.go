package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A sample is an event that has a CPF.
type sample struct {
	EventID       string `json:"event_id"`
	CorrelationID string `json:"correlation_id"`
	OccurredAt    string `json:"occurred_at"`
	Action        string `json:"action"`
	Source        string `json:"source"`
	Actor         struct {
		ID string `json:"id"`
	} `json:"actor"`
	cpf string
}

var formattedCPF = regexp.MustCompile(`\b\d{3}\.\d{3}\.\d{3}-\d\d\b`)

func sampleOf(c *corpus) (samples []sample) {
	for i := 0; i < c.size(); i += 25 {
		s := sample{cpf: string(formattedCPF.Find(c.line(i)))}
		if s.cpf != "" && json.Unmarshal(c.line(i), &s) == nil {
			samples = append(samples, s)
		}
	}
	return samples
}

func lastOfCustomer(s sample) string { return "actor=" + s.Actor.ID }

var queries = []struct {
	title string
	of    func(sample) string
}{
	{"a flow", func(s sample) string { return "correlation_id=" + s.CorrelationID }},
	{"a customer's last 100", lastOfCustomer},
	{"a CPF's last 100", func(s sample) string { return "person=" + s.cpf }},
	{"a customer, an action and a source", func(s sample) string { return lastOfCustomer(s) + "&action=" + s.Action + "&source=" + s.Source }},
	{"an action's 100 from some time on", func(s sample) string {
		return "order=asc&action=" + s.Action + "&since=" + url.QueryEscape(s.OccurredAt)
	}},
	{"an action's 100 `where` an amount is large", func(s sample) string {
		return "action=send_pix&where=proposal.amount_brl%3E%3D1200&order=asc&since=" + s.OccurredAt[:len("2026-01")]
	}},
}

const (
	searchesTimed = 500
	// emptyPageBytes is more than a page with no event.
	emptyPageBytes = 600
)

// timeQuery asks about samples at random, until it has enough or the time is up.
func (v *survey) timeQuery(ctx context.Context, title string, query func(sample) string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := v.s.connect(ctx)
	if err != nil {
		return err
	}
	var times []float64
	random := rand.New(rand.NewPCG(v.seed, uint64(len(v.titles))))
	for start := time.Now(); len(times) < searchesTimed && (len(times) == 0 || time.Since(start) < v.duration); {
		path, began := "/v1/events?"+query(v.samples[random.IntN(len(v.samples))]), time.Now()
		if err := c.exchange(request{head: v.s.head("GET "+path, "")}); err != nil || c.length < emptyPageBytes {
			return cmp.Or(err, fmt.Errorf("%s found nothing", path))
		}
		times = append(times, time.Since(began).Seconds()*1000)
	}
	v.noteTimes(title, times)
	return nil
}

func (v *survey) noteTimes(title string, times []float64) {
	slices.Sort(times)
	v.note(title+": median, 99th percentile", "%.1f, %.1f ms", median(times), times[len(times)*99/100])
}

func (v *survey) timeSearches(ctx context.Context) error {
	for _, q := range queries {
		if err := v.timeQuery(ctx, q.title, q.of); err != nil {
			return err
		}
	}
	var times []float64
	for cursor := ""; len(times) < searchesTimed; {
		began := time.Now()
		body, err := v.s.get(ctx, "/v1/events?action=send_pix"+cursor)
		times = append(times, time.Since(began).Seconds()*1000)
		var page struct {
			Next string `json:"next_cursor"`
		}
		if err := cmp.Or(err, json.Unmarshal(body, &page)); err != nil {
			return err
		}
		if cursor = "&cursor=" + page.Next; page.Next == "" {
			break
		}
	}
	v.noteTimes("paging through an action, up to 500 pages", times)
	return nil
}

func (v *survey) timeSearchWhileWriting(ctx context.Context) error {
	known := v.samples
	writes := load{requests: v.take(v.round()).appends(v.s, 1), clients: 64}
	known, v.samples = v.samples, known // The new ones are not there yet.
	defer func() { v.samples = known }()
	var writing errgroup.Group
	writing.Go(func() error {
		_, err := writes.send(ctx, v.s)
		return err
	})
	return cmp.Or(v.timeQuery(ctx, "a customer's last 100, while 64 clients write", lastOfCustomer), writing.Wait())
}

// personEvents is fixed, so that only the trail grows.
const personEvents = 20

func (v *survey) timePeople(ctx context.Context) error {
	distance := func(actor string) int { return max(v.perActor[actor]-personEvents, personEvents-v.perActor[actor]) }
	people := slices.SortedFunc(maps.Keys(v.perActor), func(a, b string) int { return cmp.Or(distance(a)-distance(b), cmp.Compare(a, b)) })[:20]
	for _, work := range []struct{ title, path, body string }{
		{"a report on a customer with 20 events", "/v1/person/report", `{"ids":[%q]}`},
		{"erasing that customer, disk purge included", "/v1/person/erase", `{"ids":[%q],"reason":"benchmark","confirm":true,"no_legal_duty":true}`},
	} {
		var times []float64
		for _, person := range people {
			began := time.Now()
			if _, err := v.s.call(ctx, "POST", work.path, fmt.Sprintf(work.body, person)); err != nil {
				return err
			}
			times = append(times, time.Since(began).Seconds()*1000)
		}
		v.noteTimes(work.title, times)
	}
	v.samples = slices.DeleteFunc(v.samples, func(s sample) bool { return slices.Contains(people, s.Actor.ID) })
	return nil
}

// timeExports takes the first day's events, which are as many at every size from 120,000 up.
func (v *survey) timeExports(ctx context.Context) error {
	for _, format := range []string{"jsonl", "csv"} {
		began := time.Now()
		if err := v.s.run(ctx, v.benchmark, "export", "--format", format, "--until", "2026-01-13T00:00:00Z"); err != nil {
			return err
		}
		v.note("`trilha export` of the first day, "+format, "%.1f s", time.Since(began).Seconds())
	}
	return nil
}
