package search

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// A world holds events as they were sent, for a naive scan that shares no code
// with the search.
type world struct {
	*rand.Rand
	t     *testing.T
	trail *trail.Trail
	clock time.Time
	sent  []sentEvent
}

type sentEvent struct {
	trilha.Event
	index              int64
	recordedAt         time.Time
	recordedBy, amount string
}

// people has each one's spellings.
var people = [][]string{
	{"cli_1"}, {"cli_2"}, {"529.982.247-25", "52998224725"}, {"ana@example.com", "Ana@Example.com"}, {"12.ABC.345/01DE-35", "12abc34501de35"},
}

var (
	epoch   = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	actions = []string{"pix.sent", "pix.scheduled", "pix", "login", "aml.report"}
	amounts = []string{"2000", "2000.00", "1999.999999999999999999", "9007199254740993", "9007199254740992", "-5", "0.5"}
	words   = []string{"a", "b", "c"}
)

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

func (w *world) maybe(value string) string { return pick(w, []string{value, value, ""}) }
func (w *world) word() string              { return w.maybe(pick(w, words)) }
func (w *world) person() string            { return pick(w, pick(w, people)) }
func (w *world) day() time.Time            { return epoch.AddDate(0, 0, w.IntN(12)) }
func (w *world) ref() trilha.Ref           { return trilha.Ref{Type: w.word(), ID: w.maybe(w.person())} }

func (w *world) record() {
	e := sentEvent{recordedBy: pick(w, words), amount: w.maybe(pick(w, amounts)), Event: trilha.Event{
		Action: pick(w, actions), Actor: trilha.Actor{Type: pick(w, []string{"user", "agent"}), ID: w.person()}, OnBehalfOf: trilha.Party{ID: w.maybe(w.maybe(w.person()))},
		Reviewer: trilha.Reviewer{Party: trilha.Party{ID: w.maybe(w.maybe(w.person()))}}, Subject: w.ref(), Agent: trilha.Agent{Name: w.word()},
		CorrelationID: w.word(), RequestID: w.word(), SessionID: w.word(), TraceID: w.word(), Source: w.word(), Model: w.word(), PromptVersion: w.word(),
		Decision:  w.maybe(pick(w, []string{"approved", "auto"})),
		Execution: trilha.Execution{Status: w.maybe(pick(w, []string{"ok", "error"})), ExternalID: w.word(), JobID: w.word(), Tables: words[w.IntN(4):]},
	}}
	switch w.IntN(6) {
	case 0:
		e.About = []trilha.Ref{w.ref(), w.ref()}
	case 1:
		e.Seen = []string{w.person()}
	case 2:
		e.Rationale = pick(w, people[2:])[0]
	case 3:
		e.Input = jsontext.Value(`"` + pick(w, people[2:])[0] + `"`)
	}
	if w.IntN(4) > 0 {
		e.OccurredAt = w.day().Add(pick(w, []time.Duration{0, 0, -time.Nanosecond, time.Hour}))
	}
	if e.amount != "" {
		e.Proposal = fmt.Appendf(nil, pick(w, []string{`{"amount":%s}`, `{"amount":"%s"}`, `[{"amount":%s}]`}), e.amount)
	}
	data, err := json.Marshal(e.Event)
	trailtest.Must(w.t, err)
	// The clock sometimes goes back.
	w.clock = w.day()
	answer, err := w.trail.Append(w.t.Context(), trailtest.Sender(e.recordedBy), [][]byte{data})
	trailtest.Must(w.t, err)
	e.index, e.recordedAt = answer.Receipts[0].Index, w.clock
	w.sent = append(w.sent, e)
}

func (e sentEvent) time() time.Time {
	if e.OccurredAt.IsZero() {
		return e.recordedAt
	}
	return e.OccurredAt
}

func same(a, b string) bool {
	return slices.ContainsFunc(people, func(spellings []string) bool { return slices.Contains(spellings, a) && slices.Contains(spellings, b) })
}

func (e sentEvent) refs() []trilha.Ref { return append([]trilha.Ref{e.Subject}, e.About...) }

func (e sentEvent) concerns(person string) bool {
	ids := append([]string{e.Actor.ID, e.OnBehalfOf.ID, e.Reviewer.ID, e.Rationale, strings.Trim(string(e.Input), `"`)}, e.Seen...)
	for _, ref := range e.refs() {
		ids = append(ids, ref.ID)
	}
	return slices.ContainsFunc(ids, func(id string) bool { return same(id, person) })
}

type naive func(sentEvent) bool

// filterMakers each add a filter to params, and say what it means.
func (w *world) filterMakers(params url.Values) map[string]func(name string) naive {
	exact := func(choices []string, field func(sentEvent) string) func(string) naive {
		return func(name string) naive {
			params.Set(name, pick(w, choices))
			return func(e sentEvent) bool { return field(e) == params.Get(name) }
		}
	}
	party := func(field func(sentEvent) string, others ...string) func(string) naive {
		return func(name string) naive {
			params.Set(name, pick(w, append(others, w.person())))
			return func(e sentEvent) bool {
				return same(field(e), params.Get(name)) || params.Get(name) == "*" && field(e) != ""
			}
		}
	}
	bound := func(clock func(sentEvent) time.Time, isUpper bool) func(string) naive {
		return func(name string) naive {
			day := w.day()
			params.Set(name, pick(w, []string{day.Format(time.DateOnly), day.In(time.FixedZone("", -3*3600)).Format(time.RFC3339)}))
			return func(e sentEvent) bool { return clock(e).Before(day) == isUpper }
		}
	}
	recordedAt := func(e sentEvent) time.Time { return e.recordedAt }
	return map[string]func(string) naive{
		"actor":          party(func(e sentEvent) string { return e.Actor.ID }),
		"on_behalf_of":   party(func(e sentEvent) string { return e.OnBehalfOf.ID }, "*"),
		"reviewer":       party(func(e sentEvent) string { return e.Reviewer.ID }),
		"correlation_id": exact(words, func(e sentEvent) string { return e.CorrelationID }),
		"request_id":     exact(words, func(e sentEvent) string { return e.RequestID }),
		"session_id":     exact(words, func(e sentEvent) string { return e.SessionID }),
		"trace_id":       exact(words, func(e sentEvent) string { return e.TraceID }),
		"external_id":    exact(words, func(e sentEvent) string { return e.Execution.ExternalID }),
		"job_id":         exact(words, func(e sentEvent) string { return e.Execution.JobID }),
		"agent":          exact(words, func(e sentEvent) string { return e.Agent.Name }),
		"source":         exact(words, func(e sentEvent) string { return e.Source }),
		"model":          exact(words, func(e sentEvent) string { return e.Model }),
		"prompt_version": exact(words, func(e sentEvent) string { return e.PromptVersion }),
		"recorded_by":    exact(words, func(e sentEvent) string { return e.recordedBy }),
		"status":         exact([]string{"ok", "error", "denied"}, func(e sentEvent) string { return e.Execution.Status }),
		"decision":       exact([]string{"approved", "auto"}, func(e sentEvent) string { return e.Decision }),
		"since":          bound(sentEvent.time, false),
		"until":          bound(sentEvent.time, true),
		"recorded_since": bound(recordedAt, false),
		"recorded_until": bound(recordedAt, true),
		"table": func(name string) naive {
			params.Set(name, pick(w, words))
			return func(e sentEvent) bool { return slices.Contains(e.Execution.Tables, params.Get(name)) }
		},
		"by": func(name string) naive {
			params.Set(name, w.person())
			return func(e sentEvent) bool {
				id := params.Get(name)
				return same(e.Actor.ID, id) || same(e.Reviewer.ID, id) || e.Actor.Type == "agent" && same(e.OnBehalfOf.ID, id)
			}
		},
		"subject": func(name string) naive {
			params.Set(name, w.person())
			return func(e sentEvent) bool {
				return slices.ContainsFunc(e.refs(), func(ref trilha.Ref) bool {
					return same(ref.ID, params.Get(name)) && (!params.Has("subject_type") || ref.Type == params.Get("subject_type"))
				})
			}
		},
		"subject_type": func(name string) naive {
			params.Set(name, pick(w, words))
			return func(e sentEvent) bool { return params.Has("subject") || e.Subject.Type == params.Get(name) }
		},
		"person": func(name string) naive {
			params[name] = []string{w.person(), w.person()}[w.IntN(2):]
			return func(e sentEvent) bool { return slices.ContainsFunc(params[name], e.concerns) }
		},
		"action": func(name string) naive {
			action, star := pick(w, append([]string{"p", "none"}, actions...)), pick(w, []string{"", "*"})
			params.Set(name, action+star)
			return func(e sentEvent) bool { return e.Action == action || star != "" && strings.HasPrefix(e.Action, action) }
		},
		"where": func(name string) naive {
			operator, amount := pick(w, []string{"=", "!=", ">", ">=", "<", "<="}), pick(w, amounts)
			params.Add(name, "proposal.amount"+operator+amount)
			return func(e sentEvent) bool {
				stored, ok := new(big.Rat).SetString(e.amount)
				if !ok {
					return false
				}
				limit, _ := new(big.Rat).SetString(amount)
				return strings.Contains(operator, string("<=>"[stored.Cmp(limit)+1])) != (operator == "!=")
			}
		},
		"order": func(name string) naive {
			params.Set(name, pick(w, []string{"asc", "asc", "desc"}))
			return func(sentEvent) bool { return true }
		},
		"system": func(name string) naive {
			params.Set(name, "false")
			return func(sentEvent) bool { return true }
		},
	}
}

func (w *world) scan(params url.Values, tests []naive) (indexes []int64) {
	matching := slices.DeleteFunc(slices.Clone(w.sent), func(e sentEvent) bool {
		return slices.ContainsFunc(tests, func(holds naive) bool { return !holds(e) })
	})
	slices.SortFunc(matching, func(a, b sentEvent) int { return cmp.Or(a.time().Compare(b.time()), cmp.Compare(a.index, b.index)) })
	for _, e := range matching {
		indexes = append(indexes, e.index)
	}
	if params.Get("order") != "asc" {
		slices.Reverse(indexes)
	}
	return indexes
}

// pageThrough now and then records an event between two pages.
func (w *world) pageThrough(scope Scope, params url.Values) (indexes []int64) {
	params = maps.Clone(params)
	for {
		params.Set("limit", pick(w, []string{"1", "7", "40", "1000"}))
		trailtest.Must(w.t, CheckParameters(params, slices.Concat(Filters, Paging)))
		q, err := New(w.t.Context(), w.trail, scope, params)
		trailtest.Must(w.t, err)
		before := len(indexes)
		trailtest.Must(w.t, q.Page(w.t.Context(), q.Limit, func(r *trail.Stored) { indexes = append(indexes, r.Entry.Index) }))
		if got := len(indexes) - before; got > q.Limit || got < q.Limit && !q.Done() || got == 0 && params.Has("cursor") {
			w.t.Fatalf("%v gives a page of %d", params, got)
		}
		if q.Done() {
			return indexes
		}
		if params.Set("cursor", q.Cursor()); w.IntN(3) == 0 {
			w.record()
		}
	}
}

func TestEveryFilterAgreesWithANaiveScan(t *testing.T) {
	for seed := range uint64(3) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, clock: epoch}
		opts := trailtest.Options(t)
		opts.Now = func() time.Time { return w.clock }
		w.trail = trailtest.Create(t, opts)
		for range 200 {
			w.record()
		}
		found := map[string]int{}
		for range 400 {
			params, hidden := url.Values{}, w.maybe(w.maybe(pick(w, actions)))
			makers, tests := w.filterMakers(params), []naive{func(e sentEvent) bool { return e.Action != hidden }}
			for _, i := range w.Perm(len(Filters))[:w.IntN(5)] {
				tests = append(tests, makers[Filters[i].Name](Filters[i].Name))
			}
			want := w.scan(params, tests)
			got := w.pageThrough(Scope{Sees: func(action string) bool { return action != hidden }, Zone: time.UTC}, params)
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, %v without %q:\n got %v\nwant %v", seed, params, hidden, got, want)
			}
			for name := range params {
				found[name] += len(got)
			}
		}
		for _, f := range Filters {
			if found[f.Name] == 0 {
				t.Errorf("seed %d: no search by %s found anything", seed, f.Name)
			}
		}
		trailtest.WantIntact(t, w.trail)
	}
}
