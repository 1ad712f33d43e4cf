package console

import (
	"github.com/trilha-audit/trilha/internal/jsontree"
)

type eventPage struct {
	Event                    *entry
	HasOriginals, IsRevealed bool
	// Erased has the pointers whose originals are gone.
	Erased []string
}

func (c *call) readEvent() (*eventPage, error) {
	shown, err := c.session.Show(c.ctx, c.params.Get("event"))
	if err != nil {
		return nil, err
	}
	e, err := readEntry(shown)
	return &eventPage{Event: e, HasOriginals: e.tree.Get("vault") != nil}, err
}

func (c *call) event() error {
	page, err := c.readEvent()
	if err != nil {
		return err
	}
	return c.show("event", page)
}

// reveal answers the form itself, so that no link leads to personal data without a new reason.
func (c *call) reveal() error {
	revealed, err := c.session.Reveal(c.ctx, c.params.Get("event"), c.typed("reason"))
	if err != nil {
		return err
	}
	page, err := c.readEvent()
	if err != nil {
		return err
	}
	if page.Event.tree, err = jsontree.Parse(revealed.Event); err != nil {
		return err
	}
	page.IsRevealed, page.Erased = true, append(revealed.Erased, revealed.Lost...)
	return c.show("event", page)
}
