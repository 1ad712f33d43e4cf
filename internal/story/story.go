// Package story tells what happened in an act, from the records that prove it.
package story

import (
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/authority"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/words"
)

//go:embed text/*.yaml
var files embed.FS

var catalog = words.NewCatalog(files, "text")

// A Telling is what a story is told from, and to whom.
type Telling struct {
	Found
	Actions  act.Rules
	Language string
	Zone     *time.Location

	// Holders and Reads are nil for a reader who may not know them.
	Holders *authority.Holders
	Reads   *Reads
	// Revealed has, by index, the events with their personal data. It changes what
	// is told, never what is judged.
	Revealed map[int64]Revealed
	// MayLackRemoved says that records from around that time have expired or been removed.
	MayLackRemoved bool

	// Allows, if set, has the only dotted paths that the reader may see.
	Allows func(path string) bool
	// IsLimited says that the reader sees only some actions.
	IsLimited      bool
	IsConfidential func(action string) bool
}

// A Revealed event has its originals in place, but for those that were erased.
type Revealed struct {
	Tree   jsontree.Node
	Erased []string
}

type teller struct {
	Telling
	words.Speaker
}

// Tell returns the story, but for its Events and TimeZone.
func Tell(telling Telling) trilha.Story {
	t := &teller{telling, catalog.In(telling.Language, telling.Zone)}
	s := trilha.Story{FoundAs: t.As, Language: telling.Language, Readers: t.readers(), Notes: t.notes()}
	for _, a := range t.Acts {
		told := t.tellAct(a)
		for _, gap := range told.Missing {
			s.Missing = appendNew(s.Missing, gap.Field)
		}
		for _, check := range told.Checks {
			if check.Result == trilha.Contradicted {
				s.Contradictions = append(s.Contradictions, check)
			}
		}
		s.Acts = append(s.Acts, told)
	}
	return s
}

func (t *teller) tellAct(a *act.Act) trilha.Act {
	o := a.Outcome()
	told := trilha.Act{ID: a.ID, Action: a.Steps[0].Action(), Outcome: o.Status, Steps: t.steps(a), Checks: t.checks(a)}
	told.Summary = t.summary(a, o)
	for _, name := range a.Missing(t.Actions) {
		if t.mayKnow(act.PathOf(name)...) {
			told.Missing = append(told.Missing, trilha.Gap{Field: name, Label: t.Say("result.missing"), Text: t.sayOr("missing."+name, "missing.required", "Field", name)})
		}
	}
	return told
}

func (t *teller) mayKnow(path ...string) bool {
	return t.Allows == nil || t.Allows(strings.Join(path, "."))
}

func (t *teller) summary(a *act.Act, o act.Outcome) string {
	ending := o.Status
	switch {
	case ending != "":
	case o.Decision != "":
		ending = o.Decision
	case a.Has("proposal"):
		ending = "proposed"
	default:
		ending = "recorded"
	}
	first := a.Steps[0].Action()
	name := t.Say("summary.act", "Action", first, "Began", slices.ContainsFunc(a.Steps, func(s act.Step) bool { return s.Action() != first }))
	summary := t.Say("summary."+ending, "Act", name, "Amount", t.amount(o.Amount, o.Currency))
	executions := map[string]bool{}
	for _, step := range a.Steps {
		executions[step.Tree.TextAt("execution", "external_id")] = true
	}
	if delete(executions, ""); len(executions) > 1 && o.Status != act.Rejected {
		summary += " " + t.Say("summary.executions", "Executions", len(executions))
	}
	if o.Ran() && o.Decision == act.Rejected {
		summary += " " + t.Say("summary.despite")
	}
	// A correction can make a contradiction go away, so it is never left for the details.
	if corrections := len(a.Events) - len(a.Steps); corrections > 0 {
		summary += " " + t.Say("summary.corrected", "Count", corrections)
	}
	return summary
}

func (t *teller) notes() (notes []trilha.Statement) {
	note := func(applies bool, id string, pairs ...any) {
		if applies {
			notes = append(notes, t.statement("note", t.Say("note."+id, pairs...)))
		}
	}
	for _, as := range t.AlsoAs {
		note(true, "also", "Taken", t.Say("kind."+t.As), "Also", t.Say("kind."+as), "As", as)
	}
	note(t.MayLackRemoved, "removed")
	note(t.Allows != nil, "fields")
	note(t.IsLimited, "limited")
	note(t.Reads == nil, "readers")
	note(slices.ContainsFunc(t.Events(), func(r *trail.Stored) bool { return t.IsConfidential != nil && t.IsConfidential(r.Action()) }), "confidential")
	return notes
}

func (t *teller) statement(topic, text string, records ...trilha.Citation) trilha.Statement {
	return trilha.Statement{Topic: topic, Label: t.Say("topic." + topic), Text: text, Records: records}
}

// sayOr is for an id that is made from a record's own words.
func (t *teller) sayOr(id, otherwise string, pairs ...any) string {
	if !t.Knows(id) {
		id = otherwise
	}
	return t.Say(id, pairs...)
}

// amount is empty if there is none, even with a currency.
func (t *teller) amount(decimal, currency string) string {
	if decimal == "" {
		return ""
	}
	return t.Money(decimal, currency)
}

func cite(r *trail.Stored) trilha.Citation {
	return trilha.Citation{Index: r.Entry.Index, EventID: r.ID()}
}

// Supporting returns, ascending, the indexes that s cites beyond its own events:
// those of grants and of reads.
func Supporting(s trilha.Story) (indexes []int64) {
	isOwn := map[int64]bool{}
	for _, e := range s.Events {
		isOwn[e.Index] = true
	}
	add := func(records []trilha.Citation) {
		for _, c := range records {
			if !isOwn[c.Index] {
				indexes = append(indexes, c.Index)
			}
		}
	}
	for _, a := range s.Acts {
		for _, check := range a.Checks {
			add(check.Records)
		}
	}
	for _, reader := range s.Readers {
		add(reader.Records)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
