package statement

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// days finds the first and last of a column of dates, read in both orders at once.
type days struct {
	zone *time.Location
	// A sheet has dates as numbers, which count from 1900 or from 1904.
	isSheet, isFrom1904 bool

	dayFirst, monthFirst span
	previous             string
}

type span struct {
	first, last time.Time
	// isImpossible is set by a date that cannot be read in this order.
	isImpossible bool
}

// add takes zero for a text that could not be read.
func (s *span) add(at time.Time) {
	if at.IsZero() {
		s.isImpossible = true
		return
	}
	if s.first.IsZero() || at.Before(s.first) {
		s.first = at
	}
	if at.After(s.last) {
		s.last = at
	}
}

// add reports whether text is blank or a date.
func (d *days) add(text string) bool {
	if text == "" || text == d.previous {
		return true
	}
	d.previous = text
	dayFirst, monthFirst := d.read(text)
	d.dayFirst.add(dayFirst)
	d.monthFirst.add(monthFirst)
	return !dayFirst.IsZero() || !monthFirst.IsZero()
}

var (
	yearFirst = regexp.MustCompile(`^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:$|[ T])`)
	// A year of two digits is taken only after slashes: 26-01-31 could start with it.
	yearLast     = regexp.MustCompile(`^(\d\d?)(?:[-/.](\d\d?)[-/.](\d{4})|/(\d\d?)/(\d\d))(?:$|[ T,])`)
	dayThenMonth = regexp.MustCompile(`^(\d\d?)(?: de |[-/ ])(\pL{3})\pL*\.?(?: de |,? |[-/])(\d{4}|\d\d)\b`)
	monthThenDay = regexp.MustCompile(`^(\pL{3})\pL*\.? (\d\d?),? (\d{4})\b`)

	withOffset = []string{"2006-01-02T15:04:05Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC"}
	months     = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec jan fev mar abr mai jun jul ago set out nov dez")
)

// maxSerial is the year 2173, and so less than any date written as 20260131.
const maxSerial = 100_000

// read returns midnight UTC of a day, or zero where text is no date in that order.
func (d *days) read(text string) (dayFirst, monthFirst time.Time) {
	both := func(day time.Time) (time.Time, time.Time) { return day, day }
	if serial, err := strconv.ParseFloat(text, 64); d.isSheet && err == nil && serial >= 1 && serial < maxSerial {
		at, _ := excelize.ExcelDateToTime(serial, d.isFrom1904) // It refuses only a negative one.
		return both(date(at.Year(), int(at.Month()), at.Day()))
	}
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		for _, layout := range withOffset {
			if at, err := time.Parse(layout, text); err == nil {
				year, month, day := at.In(d.zone).Date()
				return both(date(year, int(month), day))
			}
		}
		return both(date(number(m[1]), number(m[2]+m[4]), number(m[3]+m[5])))
	}
	if m := yearLast.FindStringSubmatch(text); m != nil {
		year, a, b := number(m[3]+m[5]), number(m[1]), number(m[2]+m[4])
		return date(year, b, a), date(year, a, b)
	}
	if m := dayThenMonth.FindStringSubmatch(text); m != nil {
		return both(date(number(m[3]), month(m[2]), number(m[1])))
	}
	if m := monthThenDay.FindStringSubmatch(text); m != nil {
		return both(date(number(m[3]), month(m[1]), number(m[2])))
	}
	return both(time.Time{})
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // A pattern has matched them.
	return n
}

// month returns 0 for a word that is none.
func month(word string) int { return slices.Index(months, fold(word))%12 + 1 }

func date(year, month, day int) time.Time {
	if year < 100 {
		year += 2000
	}
	at := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(at.Month()) != month || at.Day() != day || year < 1900 || year > 9000 {
		return time.Time{}
	}
	return at
}

func (d *days) period(order string) (since, until string, err error) {
	s := d.dayFirst
	if order == "mdy" || order == "" && s.isImpossible {
		s = d.monthFirst
	}
	switch {
	case s.isImpossible && order != "":
		return "", "", invalid("some dates cannot be read in the order that --date-order gives").At("date_order")
	case s.isImpossible:
		return "", "", invalid("some dates have the day first and others the month; give --since and --until instead of --date-column").At("date_column")
	case s.first.IsZero():
		return "", "", invalid("the column that --date-column names is empty; name another, or give --since and --until").At("date_column")
	case order == "" && !d.monthFirst.isImpossible && s != d.monthFirst:
		return "", "", invalid("the dates are written as 01/02/2026 is, and none shows whether the day or the month is first; give --date-order dmy or --date-order mdy").At("date_order")
	}
	return s.first.Format(time.DateOnly), s.last.AddDate(0, 0, 1).Format(time.DateOnly), nil
}

// A pixPeriod is the one that a reply of the Pix API says was asked for.
type pixPeriod struct{ asked, rows span }

func (p *pixPeriod) add(text string) {
	if text != "" {
		at, _ := time.Parse(time.RFC3339, text) // It is zero on failure.
		p.rows.add(at)
	}
}

func (p *pixPeriod) ask(start, end string) {
	first, err1 := time.Parse(time.RFC3339, start)
	last, err2 := time.Parse(time.RFC3339, end)
	if err1 == nil && err2 == nil {
		p.asked.add(first)
		p.asked.add(last.Truncate(time.Second).Add(time.Second)) // The API includes its end.
	}
}

// period is empty if the reply states none, or its own rows contradict it.
func (p *pixPeriod) period() (since, until string) {
	if p.asked.first.IsZero() || p.rows.isImpossible || p.rows.first.Before(p.asked.first) || !p.rows.last.Before(p.asked.last) {
		return "", ""
	}
	return p.asked.first.Format(time.RFC3339Nano), p.asked.last.Format(time.RFC3339Nano)
}
