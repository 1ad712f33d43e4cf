package retention

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A period is how long something is kept.
type period struct {
	years, months, days int
	clock               time.Duration
	// fromNextYear starts it on the 1 January after the record's.
	fromNextYear bool
}

var periodForm = regexp.MustCompile(`^(\d{1,5}) ?([a-z]+)( from (?:1 january of )?(?:the )?(?:next|following) (?:year|january))?$`)

var errPeriod = errors.New(`must be a number and a unit, such as "90 days", "18 months", "5 years" or "10 years from 1 January of the following year"`)

const maxYears = 200

func parsePeriod(text string) (p period, err error) {
	parts := periodForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if parts == nil {
		return p, errPeriod
	}
	n, _ := strconv.Atoi(parts[1]) // It is five digits at most.
	switch p.fromNextYear = parts[3] != ""; parts[2] {
	case "y", "year", "years", "ano", "anos":
		p.years = n
	case "mo", "month", "months", "mes", "meses":
		p.months = n
	case "d", "day", "days", "dia", "dias":
		p.days = n
	case "h", "hour", "hours":
		p.clock = time.Duration(n) * time.Hour
	case "min", "minute", "minutes":
		p.clock = time.Duration(n) * time.Minute
	case "s", "second", "seconds":
		p.clock = time.Duration(n) * time.Second
	case "m":
		return p, errors.New(`has the unit "m", which could be months or minutes; write the word out`)
	default:
		return p, errPeriod
	}
	if n == 0 || p.years > maxYears || p.months > maxYears*12 || p.days > maxYears*365 {
		return p, errors.New("must be more than nothing, and at most 200 years")
	}
	return p, nil
}

// end reads dates in zone.
func (p period) end(start time.Time, zone *time.Location) time.Time {
	if start = start.In(zone); p.fromNextYear {
		start = time.Date(start.Year()+1, time.January, 1, 0, 0, 0, 0, zone)
	}
	if p.clock > 0 {
		return start.Add(p.clock).UTC() // AddDate would confuse the hour that summer time repeats.
	}
	return start.AddDate(p.years, p.months, p.days).UTC()
}

// shortest is no longer than p ever lasts.
func (p period) shortest() time.Duration {
	days := p.years*365 + p.months*28 + p.days
	return time.Duration(max(days*24-1, 0))*time.Hour + p.clock // Summer time takes an hour.
}
