package search

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// A Scope is what a caller may search.
type Scope struct {
	// Sees reports whether records with that action exist for the caller.
	Sees func(action string) bool
	// LiteralsOnly keeps the caller from learning anyone's pseudonym.
	LiteralsOnly bool
	// PersonIn, if set, is a filter that must not match a program that acts for many.
	PersonIn string
	Zone     *time.Location
}

// A Query is a search under way. It is for one goroutine.
type Query struct {
	Limit  int
	Window trilha.Window

	trail      *trail.Trail
	pseudonyms mask.Pseudonyms
	narrow     index.Query
	tests      []func(*jsontree.Node) bool
	occurred   period
	recorded   period
	position   cursor
	isDone     bool
}

// New reads params, which CheckParameters has accepted.
func New(ctx context.Context, t *trail.Trail, scope Scope, params url.Values) (*Query, error) {
	pseudonyms := t.Pseudonyms(ctx)
	q := &Query{trail: t, pseudonyms: pseudonyms.Find}
	if scope.LiteralsOnly {
		q.pseudonyms = func(mask.Identifier) string { return "" }
	}
	if err := q.readPaging(params); err != nil {
		return nil, err
	}
	if err := q.readWindow(params, scope.Zone); err != nil {
		return nil, err
	}
	for _, f := range Filters {
		if err := q.add(f, params); err != nil {
			return nil, err
		}
	}
	if scope.PersonIn != "" {
		q.excludePrograms(params.Get(scope.PersonIn))
	}
	// Last, since the index looks at the groups in order and these are the widest.
	return q, cmp.Or(q.addActions(params, scope.Sees), pseudonyms.Err)
}

func (q *Query) readPaging(params url.Values) (err error) {
	if q.Limit, err = strconv.Atoi(cmp.Or(params.Get("limit"), strconv.Itoa(defaultLimit))); err != nil || q.Limit < 1 {
		return invalid("limit", "must be a whole number from 1 to %d", maxLimit)
	}
	if q.Limit > maxLimit {
		return refusal.New(refusal.Invalid, "limit must be at most %d; follow next_cursor for more, or export", maxLimit).At("limit")
	}
	switch strings.ToLower(params.Get("order")) {
	case "asc":
		q.narrow.Ascending = true
	case "desc", "":
	default:
		return invalid("order", "must be asc or desc")
	}
	q.position = cursor{Size: q.trail.Head().Size, Now: q.trail.Now().UnixMicro(), After: index.Hit{Index: -1}, Filters: hashFilters(q.trail.PublicKey(), params)}
	if params.Get("cursor") != "" {
		q.position, err = parseCursor(params.Get("cursor"), q.position)
	}
	q.narrow.Size = q.position.Size
	return err
}

func (q *Query) add(f Filter, params url.Values) error {
	value := params.Get(f.Name)
	switch {
	case value == "", f.Field == record.Action, f.Field == record.SubjectType && params.Has("subject"):
	case f.Name == "person":
		q.addPerson(params[f.Name])
	case f.Name == "by":
		q.addBy(q.trail.Masking().Spellings(value, q.pseudonyms))
	case f.Name == "where":
		for _, text := range params[f.Name] {
			if err := q.addWhere(text); err != nil {
				return err
			}
		}
	case f.Field == record.OnBehalfOf && value == "*":
		q.require(choice{record.Trait, []string{record.TraitDelegated}})
	case f.Field != 0:
		if choices := event.Choices(f.Field.Path()...); choices != nil {
			if value = strings.ToLower(value); !slices.Contains(choices, value) {
				return invalid(f.Name, "must be one of %s", strings.Join(choices, ", "))
			}
		}
		spellings := q.trail.Masking().Spellings(value, q.pseudonyms)
		q.require(choice{f.Field, spellings})
		if f.Field == record.Subject && params.Has("subject_type") {
			q.requireRef(params.Get("subject_type"), spellings)
		}
	}
	return nil
}

// A choice is met by a record that has any of values in field.
type choice struct {
	field  record.Field
	values []string
}

// require keeps the records that meet any of choices.
func (q *Query) require(choices ...choice) {
	var terms []index.Term
	for _, c := range choices {
		terms = append(terms, termsOf(c.field, c.values)...)
	}
	q.narrow.All = append(q.narrow.All, terms)
	q.tests = append(q.tests, func(tree *jsontree.Node) bool {
		return slices.ContainsFunc(choices, func(c choice) bool {
			return c.field.Any(tree, func(value string) bool { return slices.Contains(c.values, value) })
		})
	})
}

func termsOf(field record.Field, values []string) []index.Term {
	terms := make([]index.Term, len(values))
	for i, value := range values {
		terms[i] = field.Term(value)
	}
	return terms
}

// addBy leaves out what another person did on their behalf.
func (q *Query) addBy(ids []string) {
	q.require(choice{record.Actor, ids}, choice{record.Reviewer, ids}, choice{record.OnBehalfOf, ids})
	q.tests = append(q.tests, func(tree *jsontree.Node) bool {
		is := func(party string) bool { return slices.Contains(ids, tree.TextAt(party, "id")) }
		return is("actor") || is("reviewer") || tree.TextAt("actor", "type") == "agent"
	})
}

func (q *Query) requireRef(refType string, ids []string) {
	is := func(ref jsontree.Node) bool {
		return ref.TextAt("type") == refType && slices.Contains(ids, ref.TextAt("id"))
	}
	q.tests = append(q.tests, func(tree *jsontree.Node) bool {
		subject := tree.Get("subject")
		return subject != nil && is(*subject) || slices.ContainsFunc(tree.ItemsAt("about"), is)
	})
}

func (q *Query) excludePrograms(id string) {
	spellings := q.trail.Masking().Spellings(id, q.pseudonyms)
	q.tests = append(q.tests, func(tree *jsontree.Node) bool {
		actorType := tree.TextAt("actor", "type")
		return actorType != "agent" && actorType != "service" || !slices.Contains(spellings, tree.TextAt("actor", "id"))
	})
}

// addPerson needs no masked spelling of an id: a record with one mentions it.
func (q *Query) addPerson(ids []string) {
	var mentions []string
	for _, id := range ids {
		if pseudonym, ok := mask.ParseMask(id); ok {
			mentions = append(mentions, pseudonym)
			continue
		}
		for _, reading := range mask.Identify(id) {
			if pseudonym := q.pseudonyms(reading); pseudonym != "" {
				mentions = append(mentions, pseudonym)
			}
		}
	}
	q.require(choice{record.Mention, mentions},
		choice{record.Actor, ids}, choice{record.OnBehalfOf, ids}, choice{record.Reviewer, ids}, choice{record.Subject, ids})
}

// WantsSystem reports whether params ask for Trilha's own records.
func WantsSystem(params url.Values) bool {
	asked, _ := strconv.ParseBool(params.Get("system"))
	return asked || record.IsSystem(params.Get("action"))
}

func (q *Query) addActions(params url.Values, sees func(string) bool) error {
	pattern, withSystem := cmp.Or(params.Get("action"), "*"), WantsSystem(params)
	if _, err := strconv.ParseBool(cmp.Or(params.Get("system"), "false")); err != nil {
		return invalid("system", "must be true or false")
	}
	if strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
		return invalid("action", "may have a * only at its end")
	}
	wants := func(action string) bool {
		return MatchAction(pattern, action) && (withSystem || !record.IsSystem(action)) && sees(action)
	}
	q.tests = append(q.tests, func(tree *jsontree.Node) bool { return wants(tree.TextAt("action")) })

	kept, dropped, complete := q.trail.Actions(wants)
	if !strings.HasSuffix(pattern, "*") {
		kept, complete = slices.DeleteFunc([]string{pattern}, func(action string) bool { return !wants(action) }), true
	}
	q.narrow.None = []index.Term{record.Trait.Term(record.TraitRemoved)}
	if !withSystem {
		dropped = slices.DeleteFunc(dropped, record.IsSystem)
		q.narrow.None = append(q.narrow.None, record.Trait.Term(record.TraitSystem))
	}
	// Either list would do, and each action in it costs the index a seek.
	if complete && len(kept) <= len(dropped) {
		q.narrow.All, q.narrow.None = append(q.narrow.All, termsOf(record.Action, kept)), nil
	} else {
		q.narrow.None = append(q.narrow.None, termsOf(record.Action, dropped)...)
	}
	return nil
}
