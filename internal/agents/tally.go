package agents

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
)

const (
	defaultPeriod = "30d"
	maxGroups     = 100_000
	maxBreakdowns = 8
)

var dimensions = []string{"person", "agent", "tool", "day"}

// Parameters are those of a report. All but group_by are a search's.
var Parameters = []search.Filter{
	{Name: "since", Help: "Started at or after: RFC 3339, a date, a month, or an age such as 90d. Without since or until, " + defaultPeriod + "."},
	{Name: "until", Help: "Started before."},
	{Name: "actor", Help: "Who called."},
	{Name: "agent", Help: "Through which software."},
	{Name: "subject", Help: "The tool, resource or prompt."},
	{Name: "group_by", Repeatable: true, Help: "person, agent, tool or day, or several with commas between them. Each gives one breakdown; by default, one for each of the four."},
}

// A Tally is a Report, with the records that it gives away.
type Tally struct {
	Report
	// Shown are the listed calls and each person's latest, through which whoever
	// is in the report can learn that it was read.
	Shown []int64

	zone   *time.Location
	costs  *reconcile.Costs
	groups []map[Key]*Usage // one for each breakdown
	size   int
	people map[string]mention

	neverEnded, noPerson []*call
}

// A mention is a place in the log that names a person.
type mention struct {
	index   int64
	pointer string
}

// Count reads params, which search.CheckParameters has accepted as Parameters.
func Count(ctx context.Context, s Source, params url.Values) (*Tally, error) {
	t := &Tally{zone: s.Scope.Zone, people: map[string]mention{}}
	err := t.plan(params["group_by"])
	if err != nil {
		return nil, err
	}
	filters := url.Values{}
	maps.Copy(filters, params)
	if filters.Del("group_by"); !filters.Has("since") && !filters.Has("until") {
		filters.Set("since", defaultPeriod)
	}
	for kind, tool := range toolOfKind {
		if filters.Get("subject") == tool {
			filters.Del("subject")
			filters.Set("subject_type", kind)
		}
	}
	if t.Window, err = pin(filters, s.Trail.Now().In(t.zone)); err != nil {
		return nil, err
	}
	if t.costs, err = reconcile.LoadCosts(ctx, s.Trail); err != nil {
		return nil, err
	}
	if err := s.eachCall(ctx, filters, t.add); err != nil {
		return nil, err
	}
	t.finish()
	return t, nil
}

func (t *Tally) plan(breakdowns []string) error {
	if len(breakdowns) == 0 {
		breakdowns = dimensions
	}
	if len(breakdowns) > maxBreakdowns {
		return refusal.New(refusal.TooLarge, "a report has at most %d breakdowns; ask for the others in another report", maxBreakdowns).At("group_by")
	}
	for _, text := range breakdowns {
		var by []string
		for name := range strings.SplitSeq(strings.ToLower(text), ",") {
			if name = strings.TrimSpace(name); !slices.Contains(dimensions, name) || slices.Contains(by, name) {
				return refusal.New(refusal.Malformed, "calls can be grouped by person, agent, tool or day; to combine them, put commas between them and name each once").At("group_by")
			}
			by = append(by, name)
		}
		t.Breakdowns, t.groups = append(t.Breakdowns, Breakdown{By: by}), append(t.groups, map[Key]*Usage{})
	}
	return nil
}

// Value returns the part of k that a name in a breakdown's By stands for.
func (k Key) Value(dimension string) string { return *k.part(dimension) }

func (k *Key) part(dimension string) *string {
	switch dimension {
	case "person":
		return &k.Person
	case "agent":
		return &k.Agent
	case "tool":
		return &k.Tool
	default:
		return &k.Day
	}
}

func (t *Tally) add(c *call) error {
	c.borrow(t.costs)
	t.Total.add(c)
	whole := Key{Person: c.person, Agent: c.agent, Tool: c.tool, Day: c.at.In(t.zone).Format(time.DateOnly)}
	for i, breakdown := range t.Breakdowns {
		var key Key
		for _, dimension := range breakdown.By {
			*key.part(dimension) = whole.Value(dimension)
		}
		if t.groups[i][key] == nil {
			if t.size++; t.size > maxGroups {
				return refusal.New(refusal.TooLarge, "the report would have more than %d groups; choose a shorter period, one actor or agent, or a coarser grouping", maxGroups)
			}
			t.groups[i][key] = new(Usage)
		}
		t.groups[i][key].add(c)
		if key.Person != "" && c.indexes[0] > t.people[key.Person].index {
			t.people[key.Person] = mention{c.indexes[0], c.personAt}
		}
	}
	if c.status == "started" {
		t.neverEnded = keepLatest(t.neverEnded, c)
	}
	if c.person == "" {
		t.noPerson = keepLatest(t.noPerson, c)
	}
	return nil
}

func keepLatest(list []*call, c *call) []*call {
	i, _ := slices.BinarySearchFunc(list, c, func(a, b *call) int { return cmp.Or(b.at.Compare(a.at), cmp.Compare(b.indexes[0], a.indexes[0])) })
	list = slices.Insert(list, i, c)
	return list[:min(len(list), maxListed)]
}

func (t *Tally) finish() {
	for i, groups := range t.groups {
		b := &t.Breakdowns[i]
		for key, usage := range groups {
			b.Groups = append(b.Groups, Group{Key: key, Usage: *usage})
		}
		slices.SortFunc(b.Groups, func(a, b Group) int {
			return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Person, b.Person), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Tool, b.Tool))
		})
	}
	t.NeverEnded, t.NoPerson = t.list(t.neverEnded), t.list(t.noPerson)
	for _, m := range t.people {
		t.Shown = append(t.Shown, m.index)
	}
	slices.Sort(t.Shown)
	t.Shown = slices.Compact(t.Shown)
}

func (t *Tally) list(calls []*call) (listed []Call) {
	for _, c := range calls {
		listed = append(listed, Call{EventID: c.eventID, At: c.at.UTC(), Actor: c.actor, Agent: c.agent, Tool: c.tool})
		t.Shown = append(t.Shown, c.indexes[0])
	}
	return listed
}
