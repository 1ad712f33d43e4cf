package search

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

func TestCountAgreesWithANaiveScan(t *testing.T) {
	w := &world{Rand: rand.New(rand.NewPCG(7, 0)), t: t, clock: epoch}
	opts := trailtest.Options(t)
	opts.Now, opts.SegmentSize = func() time.Time { return w.clock }, 300 // More than one page of times.
	w.trail = trailtest.Create(t, opts)
	for i := range 700 {
		if w.record(); i == 620 {
			trailtest.Must(t, w.trail.Settle(t.Context()))
		}
	}
	counted := 0
	for range 300 {
		params, hidden := url.Values{}, w.maybe(pick(w, actions))
		makers, tests := w.filterMakers(params), []naive{func(e sentEvent) bool { return e.Action != hidden }}
		for _, i := range w.Perm(len(Filters))[:w.IntN(3)] {
			tests = append(tests, makers[Filters[i].Name](Filters[i].Name))
		}
		h, err := Count(t.Context(), w.trail, Scope{Sees: func(action string) bool { return action != hidden }, Zone: time.UTC}, params)
		trailtest.Must(t, err)
		if h == nil || WantsSystem(params) {
			continue
		}
		var times []time.Time
		w.scan(params, append(tests, func(e sentEvent) bool {
			times = append(times, e.time()) // Only those that pass the other tests get here.
			return false
		}))
		if h.Total != int64(len(times)) {
			t.Fatalf("%v without %q: counted %d, want %d", params, hidden, h.Total, len(times))
		}
		for _, bar := range h.Bars {
			want := 0
			for _, at := range times {
				if !at.Before(bar.Since) && at.Before(bar.Until) {
					want++
				}
			}
			if bar.Count != int64(want) {
				t.Fatalf("%v without %q: got %+v, want %d", params, hidden, bar, want)
			}
			counted += int(bar.Count)
		}
	}
	if counted == 0 {
		t.Error("nothing was counted")
	}
}

func TestBarsFollowTheZonesCalendar(t *testing.T) {
	zone, err := time.LoadLocation("America/Sao_Paulo")
	trailtest.Must(t, err)
	opts := trailtest.Options(t)
	trail := trailtest.Create(t, opts)
	// Summer time skipped the midnight of 4 November 2018. The segments of the first day lie within one bar.
	times := append(slices.Repeat([]string{"2018-11-03T23:59:59-03:00"}, 3*trailtest.SegmentSize), "2018-11-04T01:00:00-02:00", "2018-11-09T12:00:00Z", "0001-01-01T00:00:01Z", "9999-01-01T00:00:00Z")
	for _, at := range times {
		trailtest.Append(t, trail, fmt.Sprintf(`{"action":"a","actor":{"id":"x"},"occurred_at":%q}`, at))
	}
	trailtest.Must(t, trail.Settle(t.Context()))
	for query, want := range map[string]string{
		"since=2018-11-03&until=2018-11-10": "50 by day: [2018-11-03T00:00:00-03:00 48] [2018-11-04T01:00:00-02:00 1] [2018-11-09T00:00:00-02:00 1] ",
		"since=2018-11-03&until=2019-06":    "50 by week: [2018-11-03T00:00:00-03:00 49] [2018-11-05T00:00:00-02:00 1] ",
		"since=2018-11-04&until=2018-11-05": "1 by hour: [2018-11-04T01:00:00-02:00 1] ",
		"since=2019-01&until=2019-02":       "0 by : ",
		"actor=x":                           "52 by decade: [1670-01-01T00:00:00-03:06 1] [2010-01-01T00:00:00-02:00 50] [2260-01-01T00:00:00-03:00 1] ",
	} {
		params, _ := url.ParseQuery(query)
		h, err := Count(t.Context(), trail, Scope{Sees: func(string) bool { return true }, Zone: zone}, params)
		trailtest.Must(t, err)
		got := fmt.Sprintf("%d by %s: ", h.Total, h.Unit)
		for _, bar := range h.Bars {
			if bar.Count > 0 {
				got += fmt.Sprintf("[%s %d] ", bar.Since.Format(time.RFC3339), bar.Count)
			}
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestCountingAgainGivesTheSame(t *testing.T) {
	opts := trailtest.Options(t)
	opts.SegmentSize = 2000
	trail := trailtest.Create(t, opts)
	// A day has more records than two pages of times, so the second count passes over some pages.
	const perDay = 700
	events := make([]string, 4*perDay)
	for i := range events {
		events[i] = fmt.Sprintf(`{"action":"a","actor":{"id":"x%d"},"occurred_at":%q}`, i%2, epoch.AddDate(0, 0, i/perDay).Format(time.RFC3339))
	}
	trailtest.Append(t, trail, events...)
	trailtest.Must(t, trail.Settle(t.Context()))
	for range 2 {
		h, err := Count(t.Context(), trail, Scope{Sees: func(string) bool { return true }, Zone: time.UTC}, url.Values{"actor": {"x1"}, "since": {"2026-01-02"}, "until": {"2026-01-08"}})
		trailtest.Must(t, err)
		var got []int64
		for _, bar := range h.Bars {
			got = append(got, bar.Count)
		}
		if want := []int64{perDay / 2, perDay / 2, perDay / 2, 0, 0, 0}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
