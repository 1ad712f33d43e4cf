package console

import (
	"github.com/trilha-audit/trilha/internal/findings"
)

func (c *call) findings() error {
	listing, err := c.session.Findings(c.ctx, findings.Filter{Status: findings.Status(c.params.Get("status")), Cursor: c.params.Get("cursor"), Limit: 50})
	if err != nil {
		return err
	}
	return c.show("findings", listing)
}

func (c *call) resolveFindings() error {
	_, err := c.session.ResolveFindings(c.ctx, c.r.PostForm["ids"], c.typed("note"))
	return c.done(err, "findings", "resolved")
}
