// Package search turns filters into pages of records. The index only narrows
// down which records are read: what matches is decided by the record itself.
package search

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// A Filter is a parameter of a search or an export.
type Filter struct {
	Name, Help string
	Repeatable bool
	// Field is set when the filter compares one field with its value.
	Field record.Field
}

const timeHelp = " RFC 3339, a date, a month, or an age such as 90d or 12h."

// Filters are all that there are.
var Filters = []Filter{
	{Name: "person", Repeatable: true, Help: "An id in any role, or a CPF, CNPJ, e-mail or phone in any spelling, anywhere in the event. Repeated, it matches any of them."},
	{Name: "actor", Field: record.Actor, Help: "Who did it."},
	{Name: "by", Field: record.Actor, Help: "Who did it, approved or rejected it, or had an agent do it."},
	{Name: "on_behalf_of", Field: record.OnBehalfOf, Help: "For whom, or * for anyone."},
	{Name: "reviewer", Field: record.Reviewer, Help: "Who approved or rejected it."},
	{Name: "subject", Field: record.Subject, Help: "The id of the subject, or of anything in about."},
	{Name: "subject_type", Field: record.SubjectType, Help: "The subject's type. With subject, the type of whichever has that id."},
	{Name: "action", Field: record.Action, Help: "What was done. It may end in *."},
	{Name: "correlation_id", Field: record.CorrelationID},
	{Name: "request_id", Field: record.RequestID},
	{Name: "session_id", Field: record.SessionID},
	{Name: "trace_id", Field: record.TraceID},
	{Name: "external_id", Field: record.ExternalID, Help: "execution.external_id."},
	{Name: "job_id", Field: record.JobID, Help: "execution.job_id."},
	{Name: "table", Field: record.Table, Help: "One of execution.tables."},
	{Name: "agent", Field: record.Agent, Help: "agent.name."},
	{Name: "source", Field: record.Source},
	{Name: "status", Field: record.Status, Help: "execution.status."},
	{Name: "decision", Field: record.Decision},
	{Name: "model", Field: record.Model},
	{Name: "prompt_version", Field: record.PromptVersion},
	{Name: "recorded_by", Field: record.RecordedBy, Help: "The name of the token that sent it."},
	{Name: "since", Help: "Occurred at or after." + timeHelp},
	{Name: "until", Help: "Occurred before." + timeHelp},
	{Name: "recorded_since", Help: "Recorded at or after." + timeHelp},
	{Name: "recorded_until", Help: "Recorded before." + timeHelp},
	{Name: "where", Repeatable: true, Help: "A field, one of = != > >= < <=, and a value: proposal.amount_brl>=2000. Numbers compare as exact decimals. Repeated, all must hold."},
	{Name: "order", Help: "desc (the default) or asc: by occurred_at, then index."},
	{Name: "system", Help: "true includes Trilha's own records. An action that starts with trilha. implies it."},
}

// Paging are the further parameters of a search.
var Paging = []Filter{
	{Name: "limit", Help: "The most events in a page: 100 by default, 1,000 at most."},
	{Name: "cursor", Help: "The next_cursor of the previous page, with the same filters."},
}

const (
	maxRepeats    = 100
	maxValueBytes = 4 * trilha.MaxIDBytes
)

// CheckParameters refuses whatever would otherwise be ignored: a name that is
// not in known, an empty value, or a second value where one is taken.
func CheckParameters(params url.Values, known []Filter) error {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		values := params[name]
		i := slices.IndexFunc(known, func(f Filter) bool { return f.Name == name })
		switch {
		case i < 0:
			return unknownParameter(name, known)
		case len(values) > 1 && !known[i].Repeatable:
			return invalid(name, "is given more than once, but takes one value")
		case len(values) > maxRepeats:
			return refusal.New(refusal.TooLarge, "%s is given more than %d times; split the search", name, maxRepeats).At(name)
		}
		for _, value := range values {
			switch {
			case strings.TrimSpace(value) == "" && name != "cursor": // A loop may start with an empty one.
				return invalid(name, "is empty; give it a value, or leave it out")
			case !utf8.ValidString(value):
				return invalid(name, "is not valid UTF-8")
			case len(value) > maxValueBytes:
				return refusal.New(refusal.TooLarge, "%s is longer than %d bytes", name, maxValueBytes).At(name)
			}
		}
	}
	return nil
}

func unknownParameter(name string, known []Filter) error {
	names := make([]string, len(known))
	for i, f := range known {
		names[i] = f.Name
	}
	printable := event.Printable(strings.ToValidUTF8(name, "\x00"))
	if likely := event.Closest(name, names); likely != "" {
		return invalid(printable, "is not a known parameter; did you mean %s?", likely)
	}
	if len(known) == 0 {
		return invalid(printable, "is not a known parameter; this route takes none")
	}
	return invalid(printable, "is not a known parameter; use one of %s", strings.Join(names, ", "))
}

func invalid(name, format string, args ...any) error {
	return refusal.New(refusal.Malformed, "%s "+format, append([]any{name}, args...)...).At(name)
}

// CheckPattern refuses what was plainly meant to match something else, or could
// not be recorded. An error reads as the rest of a sentence.
func CheckPattern(pattern string) error {
	start := strings.TrimSuffix(pattern, "*")
	if _, isPersonal := mask.Unmistakable(start); isPersonal ||
		pattern == "" || len(pattern) > trilha.MaxIDBytes || pattern != strings.TrimSpace(pattern) || strings.Contains(start, "*") || strings.Contains(start, ", ") {
		return errors.New("must be one action, which may end in *, such as pix.*")
	}
	return nil
}

// MatchAction reports whether action is pattern, or starts with what precedes its final *.
func MatchAction(pattern, action string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(action, prefix)
	}
	return action == pattern
}

// MatchAny is MatchAction for any of several patterns.
func MatchAny(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchAction(pattern, action) })
}
