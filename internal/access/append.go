package access

import (
	"context"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
)

// Append records all of events or none.
func (s *Session) Append(ctx context.Context, events [][]byte) (trilha.Receipts, error) {
	if err := s.Require(ctx, Append); err != nil {
		return trilha.Receipts{}, err
	}
	receipts, err := s.gate.Trail.Append(ctx, sender{s.gate, s.token}, events)
	s.gate.countAppend(receipts)
	if kind := refusal.KindOf(err); kind == refusal.Forbidden || kind == refusal.Unauthenticated {
		err = s.deny(ctx, err)
	}
	return receipts, err
}

// sender is a trail.Sender.
type sender struct {
	gate  *Gate
	token *Token
}

// Check catches a revocation that another server has recorded, without a trip to the database for each request.
func (s sender) Check(ctx context.Context) error {
	set, err := s.gate.currentTokens(ctx)
	if err != nil {
		return err
	}
	if token := set.byHash[s.token.hash]; token != nil {
		return token.checkRevocation()
	}
	return nil
}

func (s sender) Name() string { return s.token.Name }

func (s sender) MayAppend(e *jsontree.Node) error {
	action := e.TextAt("action")
	allowsAuthority := func(pattern string) bool {
		return strings.HasPrefix(pattern, event.AuthorityPrefix) && search.MatchAction(pattern, action)
	}
	switch {
	case !s.token.mayTouch(action):
		return forbidden("this token may record only these actions: %s", strings.Join(s.token.Actions, ", ")).At("/action")
	case event.HasPrefixFold(action, event.AuthorityPrefix) && !slices.ContainsFunc(s.token.Actions, allowsAuthority):
		return forbidden("this token may not record authority.* events; that needs a token created with the action authority.*").At("/action")
	case s.token.has(Writer):
		return nil
	case !strings.HasPrefix(action, "mcp."):
		return forbidden("an agent-user may record only mcp.* events").At("/action")
	}
	return checkActOf(e, s.token.Name)
}

func checkActOf(e *jsontree.Node, person string) error {
	isTheirAgent := e.TextAt("actor", "type") == "agent" && e.Get("on_behalf_of") != nil
	for _, party := range []string{"actor", "on_behalf_of", "reviewer"} {
		if e.Get(party) != nil && e.TextAt(party, "id") != person && (party != "actor" || !isTheirAgent) {
			return forbidden("an agent-user may record only as the person that the token names: " +
				"as the actor, or as on_behalf_of when the actor is an agent, and with nobody else as reviewer").At("/" + party + "/id")
		}
	}
	return nil
}
