package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/person"
)

type personCmd struct {
	Report  personReportCmd  `cmd:"" help:"Say what is kept about a person, and who read it."`
	Erase   personEraseCmd   `cmd:"" help:"Erase a person's data, or see what that would do."`
	Pending personPendingCmd `cmd:"" help:"List the erasures that are not complete, and what each waits for."`
}

func (personCmd) Help() string {
	return `These need the privacy role, and are recorded in the trail. Trilha does not link identifiers, so name all of the person's: account id, CPF, e-mail and phone.

Examples:

  trilha person report cli_8821 ana@example.com
  trilha person erase cli_8821 ana@example.com --reason 'Request 2026/0417'`
}

// printMatches names identifiers by their place in the command, so that its
// output can be filed without keeping what was erased.
func (a *app) printMatches(ids []string, matches []person.Match) {
	for _, match := range matches {
		a.printf("  Identifier %d (%s) ", match.Identifier, match.Kind)
		if match.Events == 0 {
			a.printf("matched nothing. Check its spelling, and quote it if it has spaces.\n")
			continue
		}
		var roles []string
		for _, role := range slices.Sorted(maps.Keys(match.Roles)) {
			roles = append(roles, fmt.Sprintf("%s in %d", role, match.Roles[role]))
		}
		a.printf("matched %s: %s.\n", count(match.Events, "event"), strings.Join(roles, ", "))
		isUnnamed := func(actor string) bool { return !slices.Contains(ids, actor) }
		if !slices.ContainsFunc(match.Actors, isUnnamed) {
			continue
		}
		a.printf("    Warning: this may be a part, and not the whole. It is only mentioned, in the events of:\n")
		for _, actor := range match.Actors {
			if isUnnamed(actor) {
				a.printf("      %s\n", actor)
			} else {
				a.printf("      %s (already named)\n", actor)
			}
		}
		if match.MoreActors {
			a.printf("      (and more)\n")
		}
		a.printf("    If one of these is the same person, name that id too; otherwise their other events are left out.\n")
	}
}
