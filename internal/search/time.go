package search

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
)

// A period includes since and not until. Either may be nil.
type period struct{ since, until *time.Time }

func (p period) holds(t time.Time) bool {
	return (p.since == nil || !t.Before(*p.since)) && (p.until == nil || t.Before(*p.until))
}

func (p period) span() index.Span {
	span := index.Always
	if p.since != nil {
		span.Min = record.Instant(*p.since)
	}
	if p.until != nil {
		span.Max = record.Instant(p.until.Add(-time.Nanosecond))
	}
	return span
}

func (q *Query) readWindow(params url.Values, zone *time.Location) error {
	now := time.UnixMicro(q.position.Now).In(zone)
	q.Window = trilha.Window{TimeZone: ZoneName(now)}
	for _, bound := range []struct {
		name   string
		used   **time.Time
		stated *time.Time
	}{
		{"since", &q.occurred.since, &q.Window.Since},
		{"until", &q.occurred.until, &q.Window.Until},
		{"recorded_since", &q.recorded.since, &q.Window.RecordedSince},
		{"recorded_until", &q.recorded.until, &q.Window.RecordedUntil},
	} {
		if !params.Has(bound.name) {
			continue
		}
		at, err := ParseTime(params.Get(bound.name), now)
		if err != nil {
			return invalid(bound.name, "%v", err)
		}
		*bound.used, *bound.stated = &at, at.UTC()
	}
	q.narrow.Time, q.narrow.RecordedAt = q.occurred.span(), q.recorded.span()
	return nil
}

// ReadWindow returns the instants that a search would read params' time filters as.
func ReadWindow(params url.Values, now time.Time) (trilha.Window, error) {
	q := Query{position: cursor{Now: now.UnixMicro()}}
	err := q.readWindow(params, now.Location())
	return q.Window, err
}

// ZoneName says more than "Local", which is all that Go knows of the machine's zone.
func ZoneName(now time.Time) string {
	if name := now.Location().String(); name != "Local" {
		return name
	}
	if _, offset := now.Zone(); offset == 0 {
		return "UTC"
	}
	return now.Format("UTC-07:00")
}

// ParseTime reads an RFC 3339 time, an age, or the start of a date or month in
// the zone of now. An error reads as the rest of a sentence.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	at, err := parseTime(text, now)
	if year := at.UTC().Year(); err == nil && (year < 0 || year > 9999) {
		return time.Time{}, errors.New("is outside the years 0 to 9999")
	}
	return at, err
}

func parseTime(text string, now time.Time) (time.Time, error) {
	if n, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(n)), nil
	}
	if n, err := strconv.ParseUint(strings.TrimSuffix(text, "h"), 10, 16); err == nil && strings.HasSuffix(text, "h") {
		return now.Add(-time.Duration(n) * time.Hour), nil
	}
	for _, layout := range []string{"2006-1-2", "2006-1", "2006/1/2", "2006/1"} {
		if day, err := time.Parse(layout, text); err == nil {
			return startOfDay(day, now.Location()), nil
		}
	}
	switch at, err := event.ParseTime(text); {
	case err == nil || errors.Is(err, event.ErrNoOffset):
		return at, err
	case strings.Count(text, "/") == 2:
		return at, errors.New("could have its day or its month first; write it year first, as 2026-01-12")
	case strings.Contains(text, "t") && strings.Contains(text, " "):
		return at, errors.New("has a space where its offset should start; in a URL, write + as %2B")
	default:
		return at, errors.New("is not a time; write it as 2026-01-12T14:32:11-03:00, 2026-01-12, 2026-01, 90d or 12h")
	}
}

// startOfDay allows for zones whose summer time skips midnight.
func startOfDay(day time.Time, zone *time.Location) time.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() {
		_, start = start.ZoneBounds()
	}
	return start
}
