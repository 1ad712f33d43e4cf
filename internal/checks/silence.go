package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	// maxSources and maxSourceBytes bound the record of a pass, but for configured sources.
	maxSources     = 32
	maxSourceBytes = 64
	// A source has habits once it has recorded on minDays days, over minHistory at least.
	minDays    = 5
	minHistory = 7 * 24 * time.Hour
	// A pause counts for one to two of these, so that an outage does not excuse the next for ever.
	memory     = 35 * 24 * time.Hour
	minSilence = time.Hour
)

// A habit is when a source has recorded.
type habit struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Days counts the days, in UTC, up to minDays.
	Days int `json:"days"`
	// Pauses are the longest, in seconds, of the period that Last is in and of the one before.
	Pauses [2]int64 `json:"pauses"`
}

func (h *habit) see(at time.Time) {
	if pause := at.Sub(h.Last); pause > 0 {
		if at.Sub(h.First)/memory > h.Last.Sub(h.First)/memory {
			h.Pauses = [2]int64{0, h.Pauses[0]}
		}
		if h.Days < minDays && at.YearDay() != h.Last.YearDay() {
			h.Days++
		}
		h.Pauses[0] = max(h.Pauses[0], int64(pause/time.Second))
	}
	h.Last = at
}

// patience is twice the longest recent pause, or 0 for a source with no habits yet.
func (h *habit) patience() time.Duration {
	if h.Days < minDays || h.Last.Sub(h.First) < minHistory {
		return 0
	}
	return max(2*time.Duration(max(h.Pauses[0], h.Pauses[1]))*time.Second, minSilence)
}

func (r *Runner) noteSource(p *pass, e *trail.Stored) {
	source, at := e.Tree.TextAt("source"), e.Seal.RecordedAt
	if h := p.Sources[source]; h != nil {
		h.see(at)
		return
	}
	s := r.Settings.SilentSource
	// A source with brackets was masked, and must not outlive its event.
	isPlain := len(source) <= maxSourceBytes && !strings.Contains(source, "[")
	if !s.IsOff && (s.After[source] > 0 || isPlain && len(p.Sources) < maxSources && !search.MatchAny(s.Except, source)) {
		p.Sources[strings.Clone(source)] = &habit{First: at, Last: at, Days: 1}
	}
}

// judgeSources takes a pass that has seen every event recorded before until.
func (r *Runner) judgeSources(p *pass, until time.Time) (silent []findings.Problem, heard []findings.Key) {
	s := r.Settings.SilentSource
	for source := range s.After {
		if p.Sources[source] == nil {
			p.Sources[source] = &habit{First: r.startedAt, Last: r.startedAt}
		}
	}
	for _, source := range slices.Sorted(maps.Keys(p.Sources)) {
		h, key := p.Sources[source], findings.Key{Kind: findings.SilentSource, Name: source}
		patience, quiet := cmp.Or(s.After[source], h.patience()), until.Sub(h.Last)
		if patience == 0 && quiet > memory || search.MatchAny(s.Except, source) {
			delete(p.Sources, source) // It makes room for another.
			patience = 0
		}
		if s.IsOff || patience == 0 || quiet <= patience {
			heard = append(heard, key)
			continue
		}
		who := "This source has recorded nothing"
		if source == "" {
			who = "No event without a source has been recorded"
		}
		silent = append(silent, findings.Problem{Key: key, Ref: source, Detail: fmt.Sprintf("%s since %s, which is more than %s.", who, r.moment(h.Last), span(patience))})
	}
	return silent, heard
}
