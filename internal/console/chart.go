package console

import (
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/trilha-audit/trilha/internal/search"
)

// Charts are SVG laid out in percentages, so that they fit any width while
// their text keeps its size.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.3f%%", float64(p)*100) }

// A barChart is counts over time.
type barChart struct {
	// Top is the count at the top of the scale, and Middle half of that.
	Top, Middle int64
	Unit        string
	Bars        []bar
	Ticks       []tick
}

type bar struct {
	X, Y, Width, Height percent
	Count               int64
	Label, Link         string
}

type tick struct {
	X     percent
	Label string
}

const maxTicks = 6

var tickLayouts = map[string]string{"hour": "2 Jan 15:04", "day": "2 Jan", "week": "2 Jan", "month": "Jan 2006", "year": "2006", "decade": "2006"}

// chart links each bar to the search for filters in its period. It returns nil if there is nothing to draw.
func (c *call) chart(h *search.Histogram, filters url.Values) *barChart {
	if h == nil || h.Total == 0 {
		return nil
	}
	chart := &barChart{Unit: h.Unit}
	for _, b := range h.Bars {
		chart.Middle = max(chart.Middle, roundUp((b.Count+1)/2))
	}
	chart.Top = 2 * chart.Middle
	slot, every := 1/percent(len(h.Bars)), (len(h.Bars)+maxTicks-1)/maxTicks
	width := min(slot*0.76, 0.05)
	for i, b := range h.Bars {
		centre := slot * (percent(i) + 0.5)
		if i%every == every/2 {
			chart.Ticks = append(chart.Ticks, tick{centre, c.language.date(b.Since, tickLayouts[h.Unit])})
		}
		if b.Count == 0 {
			continue
		}
		height := max(percent(b.Count)/percent(chart.Top), 0.015) // One in a million must still show.
		period := with(filters, "cursor", "", "since", b.Since.Format(time.RFC3339Nano), "until", b.Until.Format(time.RFC3339Nano))
		label := c.language.Moment(b.Since) + " – " + c.language.Moment(b.Until)
		chart.Bars = append(chart.Bars, bar{centre - width/2, 1 - height, width, height, b.Count, label, c.sealer.link("search", period)})
	}
	return chart
}

// roundUp returns the next number that has one significant digit.
func roundUp(n int64) int64 {
	step := int64(math.Pow10(int(math.Log10(float64(max(n, 1))))))
	return (n + step - 1) / step * step
}
