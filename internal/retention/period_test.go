package retention

import (
	"testing"
	"time"
)

func zoneWithSummerTime(t testing.TB) *time.Location {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestPeriods(t *testing.T) {
	zone := zoneWithSummerTime(t)
	for _, c := range []struct{ text, start, end string }{
		{"90d", "2026-01-12T10:00:00-05:00", "2026-04-12T10:00:00-04:00"},
		{"  18   Months ", "2026-01-12T10:00:00-05:00", "2027-07-12T10:00:00-04:00"},
		{"1 year", "2028-02-29T10:00:00-05:00", "2029-03-01T10:00:00-05:00"},
		{"200y", "2026-01-12T10:00:00-05:00", "2226-01-12T10:00:00-05:00"},
		{"10 years from 1 January of the following year", "2026-12-31T23:59:59-05:00", "2037-01-01T00:00:00-05:00"},
		{"10 years from next January", "2027-01-01T00:00:00-05:00", "2038-01-01T00:00:00-05:00"},
		{"30 minutes", "2026-11-01T01:10:00-05:00", "2026-11-01T01:40:00-05:00"}, // The second time that it is 01:10.
	} {
		p, err := parsePeriod(c.text)
		start, _ := time.Parse(time.RFC3339, c.start)
		if end := p.end(start, zone).In(zone).Format(time.RFC3339); err != nil || end != c.end {
			t.Errorf("%q from %s: got %s, %v; want %s", c.text, c.start, end, err, c.end)
		}
	}
	for _, text := range []string{"", "5", "years", "0 days", "-1 day", "1.5 years", "6m", "5 eons", "201 years", "2401 months", "99999 days", "1y 6mo", "5 years from now"} {
		if p, err := parsePeriod(text); err == nil {
			t.Errorf("%q was read as %+v", text, p)
		}
	}
}

func FuzzPeriod(f *testing.F) {
	zone := zoneWithSummerTime(f)
	for _, text := range []string{"1 day", "1mo", "200 years from the following year", "99999h", "1s", "6m"} {
		f.Add(text, uint32(1793513400))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		p, err := parsePeriod(text)
		if err != nil {
			return
		}
		start := time.Unix(int64(seconds), 0)
		if end := p.end(start, zone); p.shortest() <= 0 || end.Sub(start) < p.shortest() || end.Year() > start.UTC().Year()+maxYears+1 {
			t.Errorf("%q from %s ends at %s, and its shortest is %s", text, start, end, p.shortest())
		}
	})
}
