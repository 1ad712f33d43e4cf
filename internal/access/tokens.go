package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	tokenCreated = "trilha.token_created"
	tokenRevoked = "trilha.token_revoked"
	secretPrefix = "trilha_"
	ownerName    = "owner"
	maxActions   = 100
)

// A Token is what the trail's records say of one. Its secret is kept nowhere.
type Token struct {
	Name string
	// Actions, unless empty, are all that it may record or read.
	Roles, Actions []string
	ExpiresAt      time.Time

	CreatedAt time.Time
	CreatedBy string
	RevokedAt time.Time

	hash  string
	index int64
}

// tokenFacts is the metadata of a token's records.
type tokenFacts struct {
	Hash      string    `json:"token_hash"`
	Roles     []string  `json:"roles,omitempty"`
	Actions   []string  `json:"actions,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// TrailOf returns the name of the trail that a secret claims to belong to.
func TrailOf(secret string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(secret, secretPrefix), "_")
	return name
}

// mint returns a secret, and the act that makes it t's.
func mint(trailName string, t Token) (secret string, act trail.Act) {
	secret = secretPrefix + trailName + "_" + rand.Text()
	return secret, tokenAct(tokenCreated, t.Name, tokenFacts{hashSecret(secret), t.Roles, t.Actions, t.ExpiresAt.UTC()})
}

// tokenAct has an id that lets it happen once for a name, whoever races.
func tokenAct(action, name string, facts tokenFacts) trail.Act {
	return trail.Act{ID: action + ":" + strings.ToLower(name), Action: action, Subject: trilha.Ref{Type: "token", ID: name}, Metadata: facts, IsState: true}
}

// MintOwner returns a new trail's first token, and the act to create it with.
func MintOwner(trailName string) (secret string, act trail.Act) {
	return mintOwner(trailName, ownerName)
}

func mintOwner(trailName, name string) (secret string, act trail.Act) {
	return mint(trailName, Token{Name: name, Roles: Roles, Actions: []string{"*", event.AuthorityPrefix + "*"}})
}

// CreateToken reads the Name, Roles, Actions and ExpiresAt of wanted.
func (s *Session) CreateToken(ctx context.Context, wanted Token) (created Token, secret string, err error) {
	if err := s.Require(ctx, ManageTokens); err != nil {
		return Token{}, "", err
	}
	if err := checkToken(wanted, s.gate.Trail.Now()); err != nil {
		return Token{}, "", err
	}
	wanted.Roles = slices.DeleteFunc(slices.Clone(Roles), func(role string) bool { return !wanted.has(role) })
	secret, act := mint(s.TrailName(), wanted)
	if _, err = s.Record(ctx, act); refusal.KindOf(err) == refusal.Conflict {
		err = refusal.New(refusal.Conflict, "this trail has had a token named %s, and a name is never used twice; choose another", wanted.Name).At("/name")
	}
	if err != nil {
		return Token{}, "", err
	}
	created, err = s.findToken(ctx, wanted.Name)
	return created, secret, err
}

var handle = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func checkToken(t Token, now time.Time) error {
	invalid := func(field, format string, args ...any) error {
		return refusal.New(refusal.Invalid, field+" "+format, args...).At("/" + field)
	}
	switch {
	case IsPersonal(t.Name):
		return invalid("name", "looks like personal data, and would be in every record that the token makes; use a handle, such as payments-api")
	case !handle.MatchString(t.Name):
		return invalid("name", "must be a handle of 1 to 64 letters, digits, dots, hyphens and underscores, such as payments-api")
	case strings.EqualFold(t.Name, trail.ServerName):
		return invalid("name", "is the server's own; choose another")
	case len(t.Roles) == 0:
		return invalid("roles", "must have at least one of %s", strings.Join(Roles, ", "))
	case t.Actions != nil && len(t.Actions) == 0:
		// Read as no limit, a list that a script left empty would allow everything.
		return invalid("actions", "is empty; name some, or leave it out for a token with no such limit")
	case len(t.Actions) > maxActions:
		return invalid("actions", "has more than %d patterns; end some with *", maxActions)
	case !t.ExpiresAt.IsZero() && (!t.ExpiresAt.After(now) || t.ExpiresAt.UTC().Year() > 9999):
		return invalid("expires_at", "must be in the future; leave it out for a token that never expires")
	}
	for _, role := range t.Roles {
		if !slices.Contains(Roles, role) {
			return invalid("roles", "has %s, which is not one of %s", event.Printable(role), strings.Join(Roles, ", "))
		}
	}
	for _, pattern := range t.Actions {
		if search.CheckPattern(pattern) != nil || IsPersonal(strings.TrimSuffix(pattern, "*")) {
			return invalid("actions", "must each be an action, which may end in *, such as pix.*")
		}
	}
	return nil
}

// IsPersonal reports whether a name that could never be erased may identify a person.
func IsPersonal(name string) bool {
	_, isUnmistakable := mask.Unmistakable(name)
	return isUnmistakable || slices.ContainsFunc(mask.Identify(name), isPersonalReading)
}

// Tokens returns all that the trail has had, oldest first.
func (s *Session) Tokens(ctx context.Context) ([]Token, error) {
	if err := s.Require(ctx, ManageTokens); err != nil {
		return nil, err
	}
	tokens, err := s.gate.allTokens(ctx)
	if err == nil {
		_, err = s.Record(ctx, trail.Act{Action: "trilha.tokens_listed"})
	}
	if err != nil {
		return nil, err
	}
	return tokens, nil
}

func (g *Gate) allTokens(ctx context.Context) ([]Token, error) {
	set, err := g.currentTokens(ctx)
	if err != nil {
		return nil, err
	}
	var tokens []Token
	for token := range maps.Values(set.byHash) {
		tokens = append(tokens, *token)
	}
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Compare(a.index, b.index) })
	return tokens, nil
}

func (s *Session) findToken(ctx context.Context, name string) (Token, error) {
	tokens, err := s.gate.allTokens(ctx)
	if i := slices.IndexFunc(tokens, func(t Token) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
		return tokens[i], nil
	}
	return Token{}, cmp.Or[error](err, refusal.New(refusal.NotFound, "this trail has no token of that name; list them to see which it has"))
}

// RevokeToken changes nothing the second time.
func (s *Session) RevokeToken(ctx context.Context, name string) (Token, error) {
	if err := s.Require(ctx, ManageTokens); err != nil {
		return Token{}, err
	}
	token, err := s.findToken(ctx, name)
	if err != nil {
		return Token{}, err
	}
	if _, err := s.Record(ctx, tokenAct(tokenRevoked, token.Name, tokenFacts{Hash: token.hash})); err != nil && refusal.KindOf(err) != refusal.Conflict {
		return Token{}, err
	}
	return s.findToken(ctx, name)
}
