package search

import (
	"context"
	"net/url"
	"time"

	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Histogram says how many records a search finds, and when.
type Histogram struct {
	Total int64
	// Unit is how long a bar is: hour, day, week, month, year or decade.
	Unit string
	Bars []Bar
}

// A Bar includes Since and not Until. The first and last may be cut short by the search's window.
type Bar struct {
	Since, Until time.Time
	Count        int64
}

const maxBars = 100

// Count reads the index alone, so it returns nil for a search that only the
// records can decide: it would count some that the caller may not find. It takes no cursor.
func Count(ctx context.Context, t *trail.Trail, scope Scope, params url.Values) (*Histogram, error) {
	q, err := New(ctx, t, scope, params)
	if err != nil {
		return nil, err
	}
	_, _, knowsActions := t.Actions(func(string) bool { return true })
	if !knowsActions || scope.PersonIn != "" || params.Has("by") || params.Has("where") || params.Has("subject") && params.Has("subject_type") {
		return nil, nil
	}
	h := new(Histogram)
	first, last, found, err := q.extent(ctx)
	if !found {
		return h, err
	}
	var edges []time.Time
	for _, h.Unit = range []string{"hour", "day", "week", "month", "year", "decade"} {
		if edges = edgesOf(h.Unit, first.In(scope.Zone), last); edges[len(edges)-1].After(last) {
			break
		}
	}
	instants := make([]int64, len(edges))
	for i, edge := range edges {
		instants[i] = record.Instant(edge)
	}
	instants[len(edges)-1] = max(instants[len(edges)-1], record.Instant(last)+1) // Instants stop at the year 2262.
	counts, err := t.Count(ctx, q.narrow, instants)
	for i, count := range counts {
		h.Total, h.Bars = h.Total+count, append(h.Bars, q.occurred.clip(Bar{edges[i], edges[i+1], count}))
	}
	return h, err
}

// extent returns the time that the bars must span: the window where it has a
// bound, and otherwise that of the records found.
func (q *Query) extent(ctx context.Context) (first, last time.Time, found bool, err error) {
	var ends [2]int64
	for i := range ends {
		narrow := q.narrow
		narrow.Ascending = i == 0
		hits, err := q.trail.Search(ctx, narrow, 1)
		if err != nil || len(hits) == 0 {
			return first, last, false, err
		}
		ends[i] = hits[0].Time
	}
	if q.occurred.since != nil {
		ends[0], ends[1] = q.narrow.Time.Min, max(ends[1], record.Instant(time.UnixMicro(q.position.Now)))
	}
	if q.occurred.until != nil {
		ends[1] = q.narrow.Time.Max
	}
	return time.Unix(0, ends[0]), time.Unix(0, ends[1]), true, nil
}

func (p period) clip(b Bar) Bar {
	if p.since != nil && p.since.After(b.Since) {
		b.Since = p.since.In(b.Since.Location())
	}
	if p.until != nil && p.until.Before(b.Until) {
		b.Until = p.until.In(b.Until.Location())
	}
	return b
}

// edgesOf returns the starts of the units from that of first, in its zone, to the
// one after last, unless that takes more than maxBars.
func edgesOf(unit string, first, last time.Time) (edges []time.Time) {
	year, month, day := first.Date()
	date := func(year int, month time.Month, day int) time.Time {
		return startOfDay(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), first.Location())
	}
	for n := 0; n <= maxBars && (n == 0 || !edges[n-1].After(last)); n++ {
		var edge time.Time
		switch unit {
		case "hour":
			midnight := date(year, month, day)
			edge = midnight.Add(first.Sub(midnight).Truncate(time.Hour) + time.Duration(n)*time.Hour)
		case "day":
			edge = date(year, month, day+n)
		case "week": // From Monday.
			edge = date(year, month, day-(int(first.Weekday())+6)%7+7*n)
		case "month":
			edge = date(year, month+time.Month(n), 1)
		case "year":
			edge = date(year+n, time.January, 1)
		default:
			edge = date(year-year%10+10*n, time.January, 1)
		}
		edges = append(edges, edge)
	}
	return edges
}
