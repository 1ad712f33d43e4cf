package console

import (
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/dossier"
)

type storyPage struct {
	trilha.Story
	IsRevealed bool
	// Subjects lead to other acts on the same things, such as a payment's dispute.
	Subjects []string
}

const maxSubjects = 5

func (c *call) storyOrder(reveal bool) access.StoryOrder {
	order := access.StoryOrder{ID: c.params.Get("id"), As: c.params.Get("as"), Language: c.language.Language, Reveal: reveal}
	if reveal {
		order.Reason = c.typed("reason")
	}
	return order
}

func (c *call) story() error {
	if !c.params.Has("id") {
		return c.show("story", nil)
	}
	return c.tell(c.storyOrder(false))
}

func (c *call) revealStory() error { return c.tell(c.storyOrder(true)) }

func (c *call) tell(order access.StoryOrder) error {
	story, err := c.session.Story(c.ctx, order)
	if err != nil {
		return err
	}
	page := storyPage{Story: story, IsRevealed: order.Reveal}
	entries, err := readEntries(story.Events)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if id := e.Text("subject.id"); id != "" && !act.IsWithheld(id) && len(page.Subjects) < maxSubjects && !slices.Contains(page.Subjects, id) {
			page.Subjects = append(page.Subjects, id)
		}
	}
	return c.show("story", page)
}

func (c *call) dossier() error {
	return c.session.Dossier(c.ctx, c.storyOrder(c.typed("reveal") != ""), c.download("application/zip", dossier.FileName))
}

type historyPage struct {
	Entries    []*entry
	NextCursor string
	// Elsewhere is the search for the same id in any field.
	Elsewhere string
}

func (c *call) history() error {
	if !c.params.Has("subject") {
		return c.show("history", nil)
	}
	page, err := c.session.History(c.ctx, with(nil, "subject", c.params.Get("subject"), "cursor", c.params.Get("cursor"), "limit", pageSize))
	if err != nil {
		return err
	}
	entries, err := readEntries(page.Events)
	if err != nil {
		return err
	}
	return c.show("history", historyPage{entries, page.NextCursor, c.sealer.linkTo("search", "q", c.params.Get("subject"))})
}
