package person

import (
	"context"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Match tells the officer what one identifier found. It is not for the person.
type Match struct {
	Identifier int            `json:"identifier" doc:"Its position in the request, from 1."`
	Kind       string         `json:"kind" doc:"What it looks like: cpf, email, id and so on."`
	Events     int            `json:"events"`
	Roles      map[string]int `json:"roles" doc:"In how many events it is the actor, on_behalf_of, reviewer or subject, was seen, or is only a mention."`
	// Actors may be the same person's account, which only the officer can tell.
	Actors     []string `json:"actors,omitzero" doc:"If it is no event's party or subject: whose events it is in. Name the person's own id too, or their events are left out."`
	MoreActors bool     `json:"more_actors,omitzero" doc:"There are more than are listed."`
}

const maxActors = 50

// A Survey is a pass over a person's events.
type Survey struct {
	Person  Person
	Matches []Match
}

// Look gives visit each event of the person named by identifiers that
// isVisible accepts, oldest first. It takes time in proportion to those events.
func Look(ctx context.Context, t *trail.Trail, identifiers []string, isVisible func(action string) bool, visit func(Person, *trail.Stored, Event)) (s Survey, err error) {
	parts := make([]Person, len(identifiers))
	for i, identifier := range identifiers {
		if parts[i], err = Find(ctx, t, identifier); err != nil {
			return Survey{}, err
		}
		s.Matches = append(s.Matches, Match{Identifier: i + 1, Kind: kindOf(identifier), Roles: map[string]int{}})
	}
	s.Person = Join(parts...)
	indexes, err := s.Person.Records(ctx, t)
	if err != nil {
		return Survey{}, err
	}
	for r, err := range t.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return Survey{}, err
		}
		if !s.Person.IsIn(&r.Tree) || !isVisible(r.Action()) {
			continue
		}
		e := Event{Record: &r.Tree}
		if e.Vault, err = t.VaultEntry(ctx, r); err != nil {
			return Survey{}, err
		}
		for i, part := range parts {
			s.Matches[i].add(e, part)
		}
		visit(s.Person, r, e)
	}
	for i, m := range s.Matches {
		if m.Roles["mention"]+m.Roles["seen"] < m.total() {
			s.Matches[i].Actors, s.Matches[i].MoreActors = nil, false
		}
	}
	return s, nil
}

func kindOf(identifier string) string {
	if _, ok := mask.ParseMask(identifier); ok {
		kind, _, _ := strings.Cut(strings.TrimSpace(identifier)[1:], ":")
		return kind
	}
	return string(mask.Identify(identifier)[0].Kind)
}

func (m *Match) add(e Event, p Person) {
	roles := e.Roles(p)
	if len(roles) == 0 {
		return
	}
	m.Events++
	for _, role := range roles {
		m.Roles[role]++
	}
	for _, party := range []string{"actor", "on_behalf_of"} {
		switch id := e.Record.TextAt(party, "id"); {
		case id == "" || slices.Contains(m.Actors, id):
		case len(m.Actors) == maxActors:
			m.MoreActors = true
		default:
			m.Actors = append(m.Actors, strings.Clone(id))
		}
	}
}

func (m *Match) total() (total int) {
	for _, count := range m.Roles {
		total += count
	}
	return total
}
