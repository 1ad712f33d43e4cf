package api

import (
	"context"

	"github.com/trilha-audit/trilha/internal/access"
)

func (c *call) whoami() error {
	token := c.session.Token()
	return c.answer(Identity{Name: token.Name, Roles: token.Roles, Trail: c.session.TrailName()}, nil)
}

func (c *call) createToken(req TokenRequest) error {
	return c.answer(CreateToken(c.r.Context(), c.session, req))
}

// CreateToken answers req as POST /v1/tokens does.
func CreateToken(ctx context.Context, by *access.Session, req TokenRequest) (NewToken, error) {
	token, secret, err := by.CreateToken(ctx, access.Token{Name: req.Name, Roles: req.Roles, Actions: req.Actions, ExpiresAt: req.ExpiresAt})
	return NewToken{describeToken(token), secret}, err
}

func describeToken(t access.Token) TokenInfo {
	return TokenInfo{TokenRequest{t.Name, t.Roles, t.Actions, t.ExpiresAt}, t.CreatedAt, t.CreatedBy, t.RevokedAt}
}

func (c *call) listTokens() error {
	tokens, err := c.session.Tokens(c.r.Context())
	var list TokenList
	for _, token := range tokens {
		list.Tokens = append(list.Tokens, describeToken(token))
	}
	return c.answer(list, err)
}

func (c *call) revokeToken() error {
	token, err := c.session.RevokeToken(c.r.Context(), c.r.PathValue("name"))
	return c.answer(describeToken(token), err)
}

func (c *call) createTrail(req TrailRequest) error {
	return c.answer(c.backend.CreateTrail(c.r.Context(), c.session, req.Name))
}

func (c *call) listTrails() error { return c.answer(c.backend.ListTrails(c.r.Context(), c.session)) }

func (c *call) health() error { return c.send(textType, []byte("ok\n")) }

func (c *call) ready() error {
	if err := c.backend.Ready(c.r.Context()); err != nil {
		return err
	}
	return c.health()
}
