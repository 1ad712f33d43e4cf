package access

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// An Exploration is a page of a search, with what surrounds it.
type Exploration struct {
	trilha.Page
	// Histogram is nil if the index alone cannot count the search.
	Histogram *search.Histogram
	// Readings are the filters under which the term finds something. The first was used.
	Readings []string
	// Filters are those that were used, the term among them.
	Filters url.Values
	// Named is the event whose id is the term, if there is one.
	Named *trilha.Entry
}

// Explore is Search for a term, which may be empty, that is any id, CPF or e-mail.
// If the term can be read in several ways, as says which is preferred.
func (s *Session) Explore(ctx context.Context, term, as string, params url.Values) (found Exploration, err error) {
	if err := s.Require(ctx, Read); err != nil {
		return found, err
	}
	found.Filters = maps.Clone(params)
	if term != "" {
		if err := s.readTerm(ctx, &found, term, as); err != nil {
			return Exploration{}, err
		}
	}
	if found.Page, err = s.Search(ctx, found.Filters); err != nil {
		return Exploration{}, err
	}
	found.Filters.Del("cursor")
	found.Filters.Del("limit")
	found.Histogram, err = s.count(ctx, found.Filters)
	return found, err
}

// termFilters returns the filters that the caller may try a term under, widest first.
func (s *Session) termFilters() []string {
	flows := []string{"correlation_id", "external_id", "job_id", "trace_id", "request_id", "session_id"}
	switch {
	case s.token.holds(ReadAll), s.token.has(Support) && s.token.has(Engineer):
		return append([]string{"person"}, flows...)
	case s.token.has(Engineer):
		return append([]string{"actor", "subject", "on_behalf_of", "reviewer"}, flows...)
	}
	return []string{"person"}
}

func (s *Session) readTerm(ctx context.Context, found *Exploration, term, as string) error {
	candidates := s.termFilters()
	for _, name := range candidates {
		// The term alone, so that narrowing a search never changes what it is about.
		alone := url.Values{name: {term}}
		if search.WantsSystem(found.Filters) && s.token.holds(ReadAll) {
			alone.Set("system", "true")
		}
		v, err := s.viewFor(ctx, alone)
		if err != nil {
			return err
		}
		q, err := s.newQuery(ctx, v, alone)
		if err != nil {
			return err
		}
		has := false
		if err := q.Page(ctx, 1, func(*trail.Stored) { has = true }); err != nil {
			return err
		}
		if has && name == as {
			found.Readings = slices.Insert(found.Readings, 0, name)
		} else if has {
			found.Readings = append(found.Readings, name)
		}
	}
	used := slices.Concat(found.Readings, candidates)[0]
	if found.Filters.Has(used) {
		return refusal.New(refusal.Invalid, "the search box and the filter %s ask for the same thing; clear one of them", used)
	}
	found.Filters.Set(used, term)

	r, err := s.gate.Trail.Find(ctx, term)
	if err != nil || r == nil || !s.sees(r.Action()) {
		return err
	}
	named, err := s.Show(ctx, term)
	found.Named = &named
	return err
}

// count is for a search that has been recorded, or one that names nobody.
func (s *Session) count(ctx context.Context, params url.Values) (*search.Histogram, error) {
	v, err := s.viewFor(ctx, params)
	if err != nil {
		return nil, err
	}
	return search.Count(ctx, s.gate.Trail, s.scope(v, params), params)
}

// The two limits on Read: Browse is reading without naming a person or subject,
// and ReadWhole is getting every field.
var (
	Browse    = Permission{"search all events", []string{Engineer, Auditor, Compliance}, false}
	ReadWhole = Permission{"read whole events", []string{Support, Auditor, Compliance}, false}
)

// Activity counts the events that the caller can find since a time. It reads no
// record, and so leaves none.
func (s *Session) Activity(ctx context.Context, since, until string) (*search.Histogram, error) {
	return s.count(ctx, url.Values{"since": {since}, "until": {until}})
}

// Masked returns a filter's value as the caller may be shown it, whoever typed it.
func (s *Session) Masked(ctx context.Context, filter, value string) string {
	r := s.newRedactor(ctx)
	var masked string
	if filter == "where" {
		if _, err := search.ParseComparison(value); err == nil {
			masked = r.comparison(value)
		} else {
			masked = r.text(value)
		}
	} else {
		masked = r.term(value, false)
	}
	if !s.token.holds(ReadWhole) && masked != value {
		for _, pseudonym := range mask.PseudonymsIn(masked) {
			masked = strings.ReplaceAll(masked, ":"+pseudonym, "")
		}
	}
	return masked
}
