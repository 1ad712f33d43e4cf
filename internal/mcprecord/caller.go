package mcprecord

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
)

// A Caller is who a validated token names.
type Caller struct {
	// ID is the person, or the name of a service.
	ID        string
	IsService bool
	// Auth is how they proved it.
	Auth          string
	Roles, Scopes []string
	IP            string
	// Owner binds sessions, tasks and questions. It is the same for all of a
	// subject's tokens, and for no one else's.
	Owner string
}

func (c Caller) party() trilha.Party {
	party := trilha.Party{Type: "user", ID: identifier(c.ID), Role: label(strings.Join(c.Roles, ",")), Auth: c.Auth}
	if c.IsService {
		party.Type = "service"
	}
	for _, scope := range c.Scopes {
		party.Permissions = append(party.Permissions, identifier(scope))
	}
	return party
}

// Claims say where a token has the person and their roles. Either may be a path
// with dots, such as realm_access.roles.
type Claims struct{ Person, Roles string }

// Caller reads a validated token's claims. It returns false if they name no one.
func (names Claims) Caller(claims map[string]any) (Caller, bool) {
	text := func(name string) string {
		value, _ := claimAt(claims, name).(string)
		return strings.TrimSpace(value)
	}
	subject, client := text("sub"), cmp.Or(text("client_id"), text("azp"), text("appid"), text("cid"))
	caller := Caller{
		ID: text(names.Person), Auth: "oauth", Roles: words(claimAt(claims, names.Roles)),
		Scopes: slices.Concat(words(claims["scope"]), words(claims["scp"])),
	}
	// Some providers send it as text.
	if names.Person == "email" && (claims["email_verified"] == false || text("email_verified") == "false") {
		caller.ID = "" // Anyone can type another's address.
	}
	if caller.ID == "" || client != "" && strings.TrimSuffix(subject, "@clients") == client {
		caller.ID, caller.IsService = cmp.Or(client, subject), true
	}
	caller.Owner = text("iss") + " " + cmp.Or(subject, caller.ID)
	return caller, caller.ID != ""
}

// claimAt tries a whole name first, since a claim's may be a URL.
func claimAt(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(path, ".")
	if inner, ok := claims[outer].(map[string]any); ok {
		return claimAt(inner, rest)
	}
	return nil
}

// words reads a claim that is a list, or a text with spaces.
func words(claim any) (list []string) {
	switch value := claim.(type) {
	case string:
		return strings.Fields(value)
	case []string:
		return value
	case []any:
		for _, item := range value {
			if word, ok := item.(string); ok {
				list = append(list, word)
			}
		}
	}
	return list
}
