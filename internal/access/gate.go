// Package access decides who may do what to a trail, does it, and records that
// it did. An answer leaves only once the record of it is durable.
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/authority"
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/trail"
)

// MainTrail is the trail that a server starts with. Its admins manage the others.
const MainTrail = "main"

// Settings are the part of the configuration that applies to a trail's readers.
type Settings struct {
	// Confidential has action patterns, which may end in *.
	Confidential []string
	Zone         *time.Location
	Logger       *slog.Logger
	Checks       checks.Settings
	Actions      act.Rules
	Anchors      anchor.Settings
}

// A Gate is the way in to one trail. It is safe for concurrent use.
type Gate struct {
	Trail *trail.Trail
	// Keeper and Findings are nil if the trail is only being examined.
	Keeper   *retention.Keeper
	Findings *findings.Book
	Anchors  *anchor.Runner
	settings Settings

	monitoring
	grants authority.Ledger

	folding sync.Mutex
	tokens  atomic.Pointer[tokenSet]
}

// A tokenSet is what the trail's first size records say. It never changes.
type tokenSet struct {
	size   int64
	byHash map[string]*Token
}

// NewGate reads a trail's tokens, rules and holds from its records.
func NewGate(ctx context.Context, t *trail.Trail, settings Settings) (*Gate, error) {
	g := &Gate{Trail: t, settings: settings}
	g.tokens.Store(&tokenSet{byHash: map[string]*Token{}})
	_, err := g.currentTokens(ctx)
	if err == nil && !t.ReadOnly() {
		g.Keeper, err = retention.New(ctx, t, retention.Options{Zone: settings.Zone, IsConfidential: g.isConfidential, Logger: settings.Logger})
		if err == nil {
			err = g.openFindings(ctx)
		}
	}
	g.Anchors = anchor.New(t, g.Findings, settings.Anchors, settings.Logger)
	return g, err
}

func (g *Gate) currentTokens(ctx context.Context) (*tokenSet, error) {
	if set := g.tokens.Load(); set.size >= g.Trail.StateEnd() {
		return set, nil
	}
	g.folding.Lock()
	defer g.folding.Unlock()
	old := g.tokens.Load()
	set := &tokenSet{size: g.Trail.StateEnd(), byHash: maps.Clone(old.byHash)}
	for r, err := range g.Trail.State(ctx, old.size, set.size, tokenCreated, tokenRevoked) {
		if err == nil {
			err = set.apply(r)
		}
		if err != nil {
			return nil, fmt.Errorf("read the tokens: %w", err)
		}
	}
	g.tokens.Store(set)
	return set, nil
}

func (set *tokenSet) apply(r *trail.Stored) error {
	facts, err := r.Metadata[tokenFacts]()
	if err != nil {
		return err
	}
	if r.Action() == tokenCreated {
		set.byHash[facts.Hash] = &Token{
			Name: r.Tree.TextAt("subject", "id"), Roles: facts.Roles, Actions: facts.Actions, ExpiresAt: facts.ExpiresAt,
			CreatedAt: r.Seal.RecordedAt, CreatedBy: r.Tree.TextAt("actor", "id"), hash: facts.Hash, index: r.Entry.Index,
		}
	} else if token, ok := set.byHash[facts.Hash]; ok {
		revoked := *token
		revoked.RevokedAt = r.Seal.RecordedAt
		set.byHash[facts.Hash] = &revoked
	}
	return nil
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// ErrUnknownToken does not say whether the token's trail exists.
var ErrUnknownToken = refusal.New(refusal.Unauthenticated, "the token is not one of this server's; check that it was copied whole")

// Authenticate returns the session of a token, for one request from route.
func (g *Gate) Authenticate(ctx context.Context, secret, route string) (*Session, error) {
	s := &Session{gate: g, route: route}
	hash := hashSecret(secret)
	if g.tokens.Load().byHash[hash] == nil {
		// Another server may just have created it.
		if err := g.Trail.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.loadToken(ctx, hash)
}

// Operator returns the session of whoever holds a stopped server's folder, and
// could do anything to it anyway.
func (g *Gate) Operator() *Session {
	return &Session{gate: g, token: &Token{Name: trail.ServerName, Roles: Roles}}
}

// isConfidential ignores letter case, so that a slip does not expose a record.
func (g *Gate) isConfidential(action string) bool {
	return slices.ContainsFunc(g.settings.Confidential, func(pattern string) bool {
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
			return event.HasPrefixFold(action, prefix)
		}
		return strings.EqualFold(strings.TrimSpace(action), pattern)
	})
}
