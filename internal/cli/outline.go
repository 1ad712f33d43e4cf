package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// sections tell an event in the order of the act. Fields keep their own names,
// which are the ones that filters and exports use.
var sections = []struct {
	title  string
	fields []string
}{
	{"Event", []string{"event_id", "action", "occurred_at", "subject", "about", "corrects", "purpose", "legal_basis"}},
	{"Who asked", []string{"actor", "on_behalf_of", "agent", "source", "ip", "input", "input_ref"}},
	{"What the model proposed", []string{"proposal", "rationale", "citations", "model", "prompt_version", "policy_version", "versions"}},
	{"What was on the approval screen", []string{"shown_to_human", "context"}},
	{"What was decided", []string{"decision", "reviewer"}},
	{"What ran", []string{"execution", "changes", "grant"}},
}

// bookkeeping is for verifiers, and is left to --json.
var bookkeeping = []string{"nonce", "vault"}

var timeFields = [][]string{{"occurred_at"}, {"reviewer", "at"}, {"grant", "valid_from"}, {"grant", "valid_until"}}

// printEvent prints every field, in a last section if it belongs to no other.
func (a *app) printEvent(event jsontree.Node, zone *time.Location) {
	event.Items = slices.Clone(event.Items) // Printed fields are deleted from it.
	for _, path := range timeFields {
		if node := event.Get(path...); node != nil {
			node.Text = formatTimeText(node.Text, zone)
		}
	}
	for _, name := range bookkeeping {
		event.Delete(name)
	}
	gap := ""
	printSection := func(title string, members []jsontree.Node) {
		if len(members) > 0 {
			a.printf(gap+"%s\n", title)
			a.printMembers(members, "  ")
			gap = "\n"
		}
	}
	for _, section := range sections {
		var members []jsontree.Node
		for _, name := range section.fields {
			if member := event.Get(name); member != nil {
				members = append(members, *member)
				event.Delete(name)
			}
		}
		printSection(section.title, members)
	}
	printSection("More", event.Items)
}

// printMembers prints a label for each member, with its value beside or below it.
func (a *app) printMembers(members []jsontree.Node, indent string) {
	const widestAligned = 24
	width := 0
	for _, member := range members {
		if _, fits := oneLine(member); fits {
			width = max(width, min(utf8.RuneCountInString(terminal.Line(member.Key)), widestAligned))
		}
	}
	for _, member := range members {
		if text, fits := oneLine(member); fits {
			a.printf("%s%-*s  %s\n", indent, width+1, member.Key+":", text)
			continue
		}
		a.printf("%s%s:\n", indent, member.Key)
		switch member.Kind {
		case jsontree.String:
			// The bar keeps a line of recorded text from passing for a field.
			for line := range strings.Lines(strings.ReplaceAll(member.Text, "\r\n", "\n")) {
				a.printf("%s  | %s\n", indent, strings.TrimSuffix(line, "\n"))
			}
		case jsontree.Array:
			numbered := slices.Clone(member.Items)
			for i := range numbered {
				numbered[i].Key = strconv.Itoa(i + 1)
			}
			a.printMembers(numbered, indent+"  ")
		default:
			a.printMembers(member.Items, indent+"  ")
		}
	}
}

func oneLine(node jsontree.Node) (text string, fits bool) {
	switch {
	case len(node.Items) > 0 || strings.Contains(node.Text, "\n"):
		return "", false
	case node.Text == "":
		return string(node.AppendCanonical(nil)), true
	default:
		return node.Text, true
	}
}
