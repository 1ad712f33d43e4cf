// Package checks runs a trail's scheduled checks, and sends alerts of what they
// find. How far each has got is in the trail, so any server can go on from there.
package checks

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/search"
)

// Settings say which checks run on a trail. The zero value has the defaults.
type Settings struct {
	// Every is how often new records are looked at.
	Every     time.Duration
	Integrity Integrity

	Incomplete, NeverEnded, RecordedLate, FutureDated Rule
	SilentSource                                      Silence
	// StoppedRelay has the names of databases in Except.
	StoppedRelay Rule

	Reconciliations []Reconciliation
	Webhook         Webhook
}

// Integrity verifies new records, and everything once a day.
type Integrity struct {
	IsOff bool
	At    *TimeOfDay
}

// A Rule is a check of acts or events.
type Rule struct {
	IsOff bool
	// After is how much time the rule allows.
	After time.Duration
	// Except has actions, which may end in *.
	Except []string
}

func (r Rule) covers(action string) bool { return !r.IsOff && !search.MatchAny(r.Except, action) }

// Silence says how long a source may record nothing.
type Silence struct {
	IsOff bool
	// After is by source. Any other is judged by its own habits.
	After map[string]time.Duration
	// Except has sources, which may end in *.
	Except []string
}

// A Reconciliation has a Folder, or a Query.
type Reconciliation struct {
	Name    string
	Request reconcile.Request

	// Files is a pattern for the names in Folder, and MaxWait how long a new one may take.
	Folder, Files string
	MaxWait       time.Duration

	// Query runs on the database at URL: each Every, or else daily at At.
	URL, Query string
	At         *TimeOfDay
	Every      time.Duration
}

var flagName = regexp.MustCompile(`--[a-z][a-z-]*`)

// FlagsAsKeys spells the flags of trilha reconcile in a message as the configuration does.
func FlagsAsKeys(message string) string {
	return flagName.ReplaceAllStringFunc(message, func(flag string) string { return strings.ReplaceAll(flag[2:], "-", "_") })
}

// A Webhook gets no alerts if it has no URL.
type Webhook struct{ URL, Secret string }

// A TimeOfDay is in the server's time zone.
type TimeOfDay struct{ Hour, Minute int }

func (s Settings) withDefaults() Settings {
	s.Every = cmp.Or(s.Every, time.Minute)
	s.Integrity.At = cmp.Or(s.Integrity.At, &TimeOfDay{Hour: 3})
	s.Incomplete.After = cmp.Or(s.Incomplete.After, 10*time.Minute)
	s.NeverEnded.After = cmp.Or(s.NeverEnded.After, time.Hour)
	s.RecordedLate.After = cmp.Or(s.RecordedLate.After, 24*time.Hour)
	s.FutureDated.After = cmp.Or(s.FutureDated.After, 5*time.Minute)
	s.StoppedRelay.After = cmp.Or(s.StoppedRelay.After, time.Hour)
	s.Reconciliations = slices.Clone(s.Reconciliations)
	for i := range s.Reconciliations {
		r := &s.Reconciliations[i]
		r.Files, r.MaxWait, r.At = cmp.Or(r.Files, "*"), cmp.Or(r.MaxWait, 26*time.Hour), cmp.Or(r.At, &TimeOfDay{Hour: 6})
	}
	return s
}
