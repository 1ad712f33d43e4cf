package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	personNamed = "trilha.person_named"
	// personPrefix has a colon, which no token's name can have.
	personPrefix = "sso:"
)

// A Person is somebody whom an identity provider vouches for.
type Person struct {
	Issuer, Subject string
	// Names are what they may be called, best first. They may be personal data.
	Names []string
	Roles []string
}

// personFacts is the metadata of the record that gives a person their name.
type personFacts struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

// Admit returns the session of p, for one request from route. One with no role
// is refused under their name.
func (g *Gate) Admit(ctx context.Context, p Person, route string) (*Session, error) {
	name, err := g.nameOf(ctx, p)
	if err != nil {
		return nil, err
	}
	s := g.personSession(name, p.Roles, route)
	if len(s.token.Roles) == 0 {
		return nil, s.deny(ctx, forbidden("none of your groups has a role here; ask whoever runs Trilha to give one of them a role"))
	}
	return s, nil
}

func (g *Gate) personSession(name string, roles []string, route string) *Session {
	roles = slices.DeleteFunc(slices.Clone(Roles), func(role string) bool { return !slices.Contains(roles, role) })
	return &Session{gate: g, route: route, auth: "oidc", token: &Token{Name: name, Roles: roles}}
}

// nameOf gives a person one name for ever, and no two the same: a provider lets
// names change and repeat, and an order by two people must not be one's.
func (g *Gate) nameOf(ctx context.Context, p Person) (name string, err error) {
	who := personFacts{p.Issuer, p.Subject}
	if IsPersonal(p.Subject) {
		mac := hmac.New(sha256.New, g.Trail.NamingKey())
		mac.Write([]byte(p.Subject))
		who.Subject = hex.EncodeToString(mac.Sum(nil))
	}
	err = g.Trail.Exclusively(ctx, "people", func(ctx context.Context) error {
		taken := map[string]bool{}
		for r, err := range g.Trail.State(ctx, 0, g.Trail.StateEnd(), personNamed) {
			if err != nil {
				return err
			}
			name = strings.Clone(r.Tree.TextAt("subject", "id"))
			if facts, err := r.Metadata[personFacts](); err != nil || facts == who {
				return err
			}
			taken[name] = true
		}
		wanted := personPrefix + handleOf(p.Names)
		name = wanted
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", wanted, n)
		}
		_, err := g.Trail.Record(ctx, trail.Act{Action: personNamed, Subject: trilha.Ref{Type: "operator", ID: name}, Metadata: who, IsState: true})
		return err
	})
	return name, err
}

// handleOf returns the first of names that makes a handle. Of an e-mail it keeps
// the part before the @, and it passes over a login that is a CPF or a phone.
func handleOf(names []string) string {
	for _, name := range names {
		name, _, _ = strings.Cut(name, "@")
		name, _, _ = transform.String(transform.Chain(norm.NFD, runes.Remove(runes.In(unicode.Mn))), name) // Neither can fail.
		dotted := strings.ToLower(strings.Join(strings.Fields(name), "."))
		if handle.MatchString(dotted) && !IsPersonal(name) && !IsPersonal(dotted) && !bareNumber.MatchString(dotted) {
			return dotted
		}
	}
	return "person"
}
