// Package agents adds up what AI agents did through tools: the calls that the
// MCP gateway and middleware recorded, and those that came as OpenTelemetry spans.
package agents

import (
	"math"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
)

// A Report covers every call that started in its window.
type Report struct {
	Window     trilha.Window `json:"window"`
	Total      Usage         `json:"total"`
	Breakdowns []Breakdown   `json:"breakdowns" doc:"One for each group_by, in that order."`
	NeverEnded []Call        `json:"never_ended" doc:"The latest 100 of the calls that total.never_ended counts."`
	NoPerson   []Call        `json:"no_person" doc:"The latest 100 of the calls that total.no_person counts."`
}

// A Breakdown splits the calls by one or more of person, agent, tool and day.
type Breakdown struct {
	By     []string `json:"by"`
	Groups []Group  `json:"groups" doc:"Earliest day first, if they are by day, and then with the most calls first."`
}

// A Group is the calls that share a Key.
type Group struct {
	Key
	Name string `json:"name,omitzero" doc:"Who the person's pseudonym stands for, when names are revealed and it was not erased."`
	Usage
}

// A Key leaves out what its breakdown is not by, and what the calls do not say.
type Key struct {
	Person string `json:"person,omitzero" doc:"Absent for calls with no person."`
	Agent  string `json:"agent,omitzero" doc:"Self-declared. Absent if it was not."`
	Tool   string `json:"tool,omitzero" doc:"The tool's name, or resources/read or prompts/get."`
	Day    string `json:"day,omitzero" doc:"When the call started, in the window's time zone."`
}

// Usage is the sum of some calls.
type Usage struct {
	Calls       int64    `json:"calls"`
	Errors      int64    `json:"errors"`
	Denied      int64    `json:"denied"`
	Interrupted int64    `json:"interrupted" doc:"Cancelled, or ended with an unknown outcome."`
	NeverEnded  int64    `json:"never_ended" doc:"Started, with no outcome so far."`
	NoPerson    int64    `json:"no_person" doc:"Made by a service or an agent, for nobody."`
	Sampled     int64    `json:"sampled" doc:"From traces that say they are a sample, so other calls are missing."`
	Rows        Figure   `json:"rows"`
	BytesBilled Figure   `json:"bytes_billed"`
	Tables      []string `json:"tables" doc:"The first 100, in alphabetical order."`
	MoreTables  bool     `json:"more_tables,omitzero"`
}

// A Figure is a sum that not every call may have reported.
type Figure struct {
	Sum     *int64 `json:"sum" nullable:"true" doc:"Of the calls that reported it. Null if none did."`
	Unknown int64  `json:"unknown" doc:"How many calls that were not denied did not report it."`
}

// A Call is one that needs a look.
type Call struct {
	EventID string    `json:"event_id" doc:"Its first record."`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Agent   string    `json:"agent,omitzero"`
	Tool    string    `json:"tool,omitzero"`
}

// maxListed bounds each list in a report that is not the whole of what it counts.
const maxListed = 100

func (u *Usage) add(c *call) {
	u.Calls++
	switch c.status {
	case "error":
		u.Errors++
	case "denied":
		u.Denied++
	case "cancelled", "unknown":
		u.Interrupted++
	case "started":
		u.NeverEnded++
	}
	if c.person == "" {
		u.NoPerson++
	}
	if c.isSampled {
		u.Sampled++
	}
	if c.status != "denied" {
		u.Rows.add(c.rows)
		u.BytesBilled.add(c.bytesBilled)
	}
	for _, table := range c.tables {
		if i, isListed := slices.BinarySearch(u.Tables, table); !isListed {
			if u.Tables = slices.Insert(u.Tables, i, table); len(u.Tables) > maxListed {
				u.Tables, u.MoreTables = u.Tables[:maxListed], true
			}
		}
	}
}

func (f *Figure) add(reported *int64) {
	if reported == nil {
		f.Unknown++
	}
	f.Sum = plus(f.Sum, reported)
}

// plus takes nil for unknown, and stops at the largest number rather than wrap.
func plus(a, b *int64) *int64 {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(*a + min(*b, math.MaxInt64-*a))
}
