package access

import (
	"context"
	"fmt"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/trail"
)

// Keys are public and tell nothing of any event, so every token may ask, and that is not recorded.
func (s *Session) Keys(ctx context.Context) (trilha.TrailKeys, error) {
	if err := s.Require(ctx, Identify); err != nil {
		return trilha.TrailKeys{}, err
	}
	t := s.gate.Trail
	head := t.Head()
	keys := trilha.TrailKeys{PublicKey: t.PublicKey(), SigningKey: head.SigningKey()}
	for _, handover := range t.Handovers(head.Size) {
		keys.Handovers = append(keys.Handovers, string(handover))
	}
	return keys, nil
}

// A KeyRotation has been made.
type KeyRotation struct {
	Index      int64  `json:"index" doc:"That of the trilha.key_rotated record."`
	SigningKey string `json:"signing_key" doc:"The public half of the new key."`
	Checkpoint string `json:"checkpoint" doc:"It ends with that record, and is signed by both keys."`
}

// RotateSigningKey returns once the new key signs, and the old one is destroyed.
func (s *Session) RotateSigningKey(ctx context.Context) (KeyRotation, error) {
	if err := s.Require(ctx, RotateKeys); err != nil {
		return KeyRotation{}, err
	}
	public, answer, err := s.gate.Trail.RotateSigningKey(ctx, s.actor())
	if err != nil {
		return KeyRotation{}, err
	}
	return KeyRotation{answer.Receipts[0].Index, public, answer.Checkpoint}, nil
}

// Succeed starts a successor, on a trail from trail.OpenToSucceed. With
// renewTokens it revokes them all, and returns a new owner's.
func (g *Gate) Succeed(ctx context.Context, gap trail.Gap, reason string, renewTokens bool) (ownerToken string, err error) {
	masked, err := g.Operator().reasonFor(ctx, RotateKeys, reason)
	if err != nil {
		return "", err
	}
	var acts []trail.Act
	if renewTokens {
		if ownerToken, acts, err = g.renewTokens(ctx); err != nil {
			return "", err
		}
	}
	return ownerToken, g.Trail.Succeed(ctx, gap, masked.Text, masked.Mentions, acts...)
}

func (g *Gate) renewTokens(ctx context.Context) (ownerToken string, acts []trail.Act, err error) {
	tokens, err := g.allTokens(ctx)
	taken := map[string]bool{}
	for _, token := range tokens {
		if taken[strings.ToLower(token.Name)] = true; token.RevokedAt.IsZero() {
			acts = append(acts, tokenAct(tokenRevoked, token.Name, tokenFacts{Hash: token.hash}))
		}
	}
	name := ownerName
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", ownerName, n)
	}
	ownerToken, owner := mintOwner(g.Trail.Name(), name)
	return ownerToken, append(acts, owner), err
}
