package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/refusal"
)

type tokensPage struct {
	Tokens []access.Token
	Now    time.Time
	// Secret is that of the token that was just created.
	Secret string
}

func (c *call) tokens() error { return c.showTokens("") }

func (c *call) showTokens(secret string) error {
	tokens, err := c.session.Tokens(c.ctx)
	if err != nil {
		return err
	}
	slices.Reverse(tokens)
	return c.show("tokens", tokensPage{tokens, time.Now(), secret})
}

func (c *call) createToken() error {
	wanted := access.Token{Name: c.typed("name"), Roles: c.r.PostForm["roles"], Actions: c.typedLines("actions")}
	if c.typed("days") != "never" {
		days, err := strconv.ParseUint(c.typed("days"), 10, 16)
		if err != nil {
			return refusal.New(refusal.Invalid, "choose when the token expires")
		}
		wanted.ExpiresAt = time.Now().AddDate(0, 0, int(days)).Truncate(time.Second)
	}
	_, secret, err := c.session.CreateToken(c.ctx, wanted)
	if err != nil {
		return err
	}
	clear(c.r.PostForm)
	return c.showTokens(secret)
}

func (c *call) revokeToken() error {
	_, err := c.session.RevokeToken(c.ctx, c.typed("token"))
	return c.done(err, "tokens", "revoked")
}
