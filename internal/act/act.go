// Package act says what one act is, how it ended and what evidence it lacks.
// Stories, findings and reconciliation all judge acts through it, so they
// cannot disagree.
package act

import (
	"cmp"
	"slices"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
)

// An Act is the events that share a correlation_id, or one event alone, with
// whatever corrects them. Each event is in exactly one act.
type Act struct {
	// ID is the correlation_id or, if there is none, the event_id.
	ID string
	// Events are the records as stored, corrections included, by time and then index.
	Events []*trail.Stored
	// Steps are the events that correct none of the others, in the same order.
	Steps []Step
}

// A Step is an event as its corrections leave it.
type Step struct {
	// Stored has the corrected Tree. Its Entry and Seal are the first event's.
	trail.Stored
	Corrections []*trail.Stored
}

// Keep copies a record that trail.Records lends.
func Keep(r *trail.Stored) *trail.Stored {
	kept := *r
	kept.Entry.Seal, kept.Entry.Record, kept.Tree = slices.Clone(r.Entry.Seal), slices.Clone(r.Entry.Record), clone(r.Tree)
	return &kept
}

func clone(n jsontree.Node) jsontree.Node {
	n.Items = slices.Clone(n.Items)
	for i := range n.Items {
		n.Items[i] = clone(n.Items[i])
	}
	return n
}

// Compare orders records as a search does: by time, then by index.
func Compare(a, b *trail.Stored) int {
	return cmp.Or(a.Time().Compare(b.Time()), cmp.Compare(a.Entry.Index, b.Entry.Index))
}

// IsWithheld reports whether masking left nothing to tell a value from another by.
func IsWithheld(text string) bool {
	return text == "[vault]" || text == "[personal]" || text == "[secret]"
}

// FlowOf returns a record's correlation_id, or "".
func FlowOf(r *trail.Stored) string {
	if id := r.Tree.TextAt("correlation_id"); !IsWithheld(id) {
		return id
	}
	return ""
}

// Group sorts records into acts, in the order in which the acts began.
func Group(records []*trail.Stored) []*Act {
	originals := originalsOf(records)
	type key struct{ flow, event string }
	byKey, corrections := map[key]*Act{}, map[*trail.Stored][]*trail.Stored{}
	var acts []*Act
	for _, r := range slices.SortedFunc(slices.Values(records), Compare) {
		original := originals[r]
		k := key{flow: FlowOf(original)}
		if k.flow == "" {
			k.event = original.ID()
		}
		if byKey[k] == nil {
			byKey[k] = &Act{ID: k.flow + k.event}
			acts = append(acts, byKey[k])
		}
		byKey[k].Events = append(byKey[k].Events, r)
		if original != r {
			corrections[original] = append(corrections[original], r)
		}
	}
	for _, a := range acts {
		for _, r := range a.Events {
			if originals[r] == r {
				a.Steps = append(a.Steps, correct(r, corrections[r]))
			}
		}
	}
	return acts
}

// originalsOf maps each record to the one at the start of its chain of
// corrections, which is itself if it corrects none of records.
func originalsOf(records []*trail.Stored) map[*trail.Stored]*trail.Stored {
	byID, originals := map[string]*trail.Stored{}, map[*trail.Stored]*trail.Stored{}
	for _, r := range records {
		byID[r.Tree.TextAt("event_id")] = r
	}
	for _, r := range records {
		// A record stands for itself while its chain is followed, which ends a loop.
		var chain []*trail.Stored
		for r != nil && originals[r] == nil {
			originals[r], chain = r, append(chain, r)
			r = byID[r.Tree.TextAt("corrects")]
		}
		for _, link := range chain {
			originals[link] = originals[cmp.Or(r, chain[len(chain)-1])]
		}
	}
	return originals
}

// ownFields say who recorded a correction, when and why, and so correct nothing.
var ownFields = []string{
	"event_id", "action", "occurred_at", "actor", "agent", "correlation_id", "request_id", "session_id", "trace_id", "corrects",
	"source", "ip", "rationale", "metadata", "recorded_by", "nonce", "mentions", "vault",
}

func correct(r *trail.Stored, corrections []*trail.Stored) Step {
	step := Step{Stored: *r, Corrections: corrections}
	for _, correction := range corrections {
		step.Tree = Correct(step.Tree, correction.Tree)
	}
	return step
}

// Correct returns a record with the fields that a correction gives laid over it.
func Correct(record, correction jsontree.Node) jsontree.Node {
	correction.Items = slices.DeleteFunc(slices.Clone(correction.Items), func(n jsontree.Node) bool { return slices.Contains(ownFields, n.Key) })
	return overlay(record, correction)
}

// overlay merges objects member by member, and changes neither argument.
func overlay(under, over jsontree.Node) jsontree.Node {
	if under.Kind != jsontree.Object || over.Kind != jsontree.Object {
		return over
	}
	under.Items = slices.Clone(under.Items)
	for _, member := range over.Items {
		if old := under.Get(member.Key); old != nil {
			member = overlay(*old, member)
		}
		under.Set(member.Key, member)
	}
	return under
}

// IsProgram reports whether a party is an agent or a service.
func IsProgram(party *jsontree.Node) bool {
	return party.TextAt("type") == "agent" || party.TextAt("type") == "service"
}
