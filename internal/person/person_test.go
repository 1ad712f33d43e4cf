package person_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

var identifiers = strings.NewReplacer("ANA", "ana@example.com", "BRUNO", "bruno@example.com")

func look(t *testing.T, ids []string, visit func(person.Person, *trail.Stored, person.Event), members ...string) person.Survey {
	t.Helper()
	of := trailtest.Create(t, trailtest.Options(t))
	for _, m := range members {
		trailtest.Append(t, of, identifiers.Replace(`{"action":"a",`+m+`}`))
	}
	survey, err := person.Look(t.Context(), of, ids, func(string) bool { return true }, visit)
	trailtest.Must(t, err)
	return survey
}

func TestWhoseItemIsWhose(t *testing.T) {
	for _, c := range []struct{ name, members, theirs, accountable, roles string }{
		{"acting for herself", `"actor":{"id":"ANA"},"subject":{"type":"payment","id":"pay_1"}`, "/actor/id /input", "", "actor"},
		{"under her other id", `"actor":{"id":"ANA"},"on_behalf_of":{"id":"cli_ana"},"seen":["cli_ana"]`, "/actor/id /input", "", "actor on_behalf_of seen"},
		{"helped by another", `"actor":{"id":"BRUNO"},"on_behalf_of":{"id":"cli_ana"},"rationale":"BRUNO helped"`, "/input", "", "on_behalf_of"},
		{"acted on", `"actor":{"id":"BRUNO"},"subject":{"id":"ANA"},"reviewer":{"id":"BRUNO"}`, "/input /subject/id", "", "subject"},
		{"naming a stranger", `"actor":{"id":"cli_ana"},"proposal":{"to":"BRUNO"}`, "/input /proposal/to", "", "actor"},
		{"named by a stranger", `"actor":{"id":"BRUNO"},"proposal":{"to":"ANA","both":"ANA BRUNO"}`, "/proposal/both /proposal/to", "", "mention"},
		{"in about", `"actor":{"id":"bot"},"about":[{"id":"BRUNO"},{"id":"ANA"}]`, "/about/1/id", "", "subject"},
		{"only seen", `"actor":{"id":"BRUNO"},"seen":["ANA"]`, "", "", "seen"},
		{"acting for another", `"actor":{"id":"ANA"},"on_behalf_of":{"id":"cli_bruno"}`, "", "/actor/id", "actor"},
		{"acting on a customer", `"actor":{"id":"ANA"},"subject":{"type":"Cliente","id":"cli_bruno"}`, "", "/actor/id", "actor"},
		{"acting on an e-mail's owner", `"actor":{"id":"ANA"},"subject":{"id":"BRUNO"}`, "", "/actor/id", "actor"},
		{"reading another's data", `"actor":{"id":"ANA"},"seen":["cli_bruno"]`, "", "/actor/id", "actor"},
		{"approving", `"actor":{"id":"cli_bruno"},"reviewer":{"id":"ANA"}`, "", "/reviewer/id", "reviewer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pointers, roles := map[person.Claim][]string{}, []string(nil)
			look(t, []string{"cli_ana", " Ana@Example.com"}, func(p person.Person, _ *trail.Stored, e person.Event) {
				for i, claim := range e.Claims(p) {
					pointers[claim] = append(pointers[claim], e.Vault.Items[i].Pointer)
				}
				roles = e.Roles(p)
			}, c.members+`,"input":"hello"`)
			got := []string{strings.Join(pointers[person.Theirs], " "), strings.Join(pointers[person.Accountable], " "), strings.Join(roles, " ")}
			if want := []string{c.theirs, c.accountable, c.roles}; !slices.Equal(got, want) {
				t.Errorf("theirs, accountable and roles: got %q, want %q", got, want)
			}
		})
	}
}

func TestTheActorsOfMentionsAreCutShortOpenly(t *testing.T) {
	for actors, wantMore := range map[int]bool{50: false, 51: true} {
		var events []string
		for i := range actors {
			events = append(events, fmt.Sprintf(`"actor":{"id":"cli_%d"},"rationale":"ANA"`, i))
		}
		m := look(t, []string{"ana@example.com"}, func(person.Person, *trail.Stored, person.Event) {}, events...).Matches[0]
		if m.Events != actors || len(m.Actors) != 50 || m.MoreActors != wantMore {
			t.Errorf("with %d actors: got %+v", actors, m)
		}
	}
}
