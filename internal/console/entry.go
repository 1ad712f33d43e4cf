package console

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/proof"
)

// An entry is a record, ready for a template.
type entry struct {
	trilha.Entry
	Sealed proof.Seal
	tree   jsontree.Node
}

func readEntry(e trilha.Entry) (*entry, error) {
	seal, sealErr := proof.ParseSeal(e.Seal)
	tree, err := jsontree.Parse(e.Record)
	return &entry{e, seal, tree}, cmp.Or(sealErr, err)
}

func readEntries(all []trilha.Entry) (entries []*entry, err error) {
	entries = make([]*entry, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		entries[i], err = readEntry(all[i])
	}
	return entries, err
}

// Text returns the value at a dotted path.
func (e *entry) Text(path string) string { return e.tree.TextAt(strings.Split(path, ".")...) }

// Time is when it occurred or, if it does not say, when it was recorded.
func (e *entry) Time() time.Time {
	if at, ok := record.OccurredAt(&e.tree); ok {
		return at
	}
	return e.Sealed.RecordedAt
}

// JSON is the record, indented.
func (e *entry) JSON() string {
	text := slices.Clone(e.Record)
	_ = text.Indent(jsontext.WithIndent("  ")) // It has been parsed.
	return visible(string(text))
}

// layout has every field of an event, by section, with how it is drawn if not as plain values.
var layout = []struct{ section, fields string }{
	{"who", "actor:party on_behalf_of:party reviewer:party agent.name agent.version source ip"},
	{"what", "subject:party about:parties purpose legal_basis grant.role grant.permissions grant.limit:money grant.currency grant.valid_from:time grant.valid_until:time"},
	{"model", "input input_ref model prompt_version policy_version versions proposal rationale:claim citations"},
	{"approval", "shown_to_human:screen context decision:badge reviewer.at:time"},
	{"execution", "execution.status:badge execution.amount:money execution.currency execution.external_id:id execution.error execution.query:code execution.job_id:id " +
		"execution.metric_version execution.tables execution.rows execution.bytes_billed execution.duration_ms execution.result_hash"},
	{"changes", "changes:changes"},
	{"other", "personal metadata mentions:mentions"},
	{"references", "event_id:id correlation_id:id request_id:id session_id:id trace_id:id corrects:id recorded_by"},
}

type section struct {
	Name   string
	Fields []field
}

type field struct {
	Path, Style string
	Value       value
	// Currency goes with the style money.
	Currency string
}

// Sections returns those that have something in them.
func (e *entry) Sections() (sections []section) {
	for _, part := range layout {
		s := section{Name: part.section}
		for spec := range strings.FieldsSeq(part.fields) {
			path, style, _ := strings.Cut(spec, ":")
			parent, name, _ := strings.Cut(path, ".")
			// A currency stands alone only if there is no amount for it to go with.
			isInAmount := name == "currency" && len(s.Fields) > 0 && s.Fields[len(s.Fields)-1].Style == "money"
			if node := e.tree.Get(strings.Split(path, ".")...); node != nil && !isInAmount {
				s.Fields = append(s.Fields, field{path, style, value{*node}, e.tree.TextAt(parent, "currency")})
			}
		}
		if len(s.Fields) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}

// A value is any JSON, ready for a template.
type value struct{ jsontree.Node }

func (v value) IsObject() bool { return v.Kind == jsontree.Object && len(v.Items) > 0 }
func (v value) IsList() bool   { return v.Kind == jsontree.Array && len(v.Items) > 0 }

// Plain is the text of a value that has no parts.
func (v value) Plain() string {
	if v.Kind == jsontree.String && v.Text != "" {
		return v.Text
	}
	return string(v.AppendCanonical(nil))
}

// Label is a member's key, as words.
func (v value) Label() string { return strings.ReplaceAll(v.Key, "_", " ") }

func (v value) Parts() []value {
	parts := make([]value, len(v.Items))
	for i, item := range v.Items {
		parts[i] = value{item}
	}
	return parts
}

// Part returns a member, which is empty if there is none.
func (v value) Part(key string) value {
	return value{*cmp.Or(v.Get(key), new(jsontree.Node))}
}

func (v value) IsTitle() bool { return v.Kind == jsontree.String && isTitle(v.Key) }

// isTitle reports whether a member of a screen is its heading, which sorting its keys has displaced.
func isTitle(key string) bool { return key == "title" || key == "titulo" || key == "título" }

// Time is for a field that the server has checked.
func (v value) Time() (time.Time, error) { return time.Parse(time.RFC3339, v.Text) }

// A change is one leaf of a subject, before and after. Either is nil if it was absent.
type change struct {
	Path          string
	Before, After *value
	IsSame        bool
}

// Changes compares the members before and after, leaf by leaf, with what differs first.
func (v value) Changes() (changes []change) {
	sides := v.members()
	changes = compare(nil, "", sides["before"], sides["after"])
	same := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !c.IsSame })
	return append(slices.DeleteFunc(changes, func(c change) bool { return c.IsSame }), same...)
}

// compare goes into objects. A list is compared whole, since its items have no names.
func compare(changes []change, path string, before, after *value) []change {
	if before == nil && after == nil {
		return changes
	}
	if before != nil && !before.IsObject() || after != nil && !after.IsObject() {
		isSame := before != nil && after != nil && bytes.Equal(before.AppendCanonical(nil), after.AppendCanonical(nil))
		return append(changes, change{path, before, after, isSame})
	}
	was, is := before.members(), after.members()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changes = compare(changes, strings.TrimPrefix(path+" › "+key, " › "), was[key], is[key])
	}
	return changes
}

func (v *value) members() map[string]*value {
	members := map[string]*value{}
	if v != nil {
		for _, part := range v.Parts() {
			members[part.Key] = &part
		}
	}
	return members
}
