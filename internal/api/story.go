package api

import (
	"net/http"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/authority"
	"github.com/trilha-audit/trilha/internal/dossier"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/story"
)

var storyParams = []search.Filter{
	{Name: "id", Help: "The id of an event, a flow, an execution, a job, a trace or a subject, tried in that order. Required."},
	{Name: "as", Help: "Take the id only for one of " + story.KindNames() + "."},
	{Name: "language", Help: "en (the default) or pt."},
}

// DossierRequest is the body of POST /v1/dossier.
type DossierRequest struct {
	Reveal bool   `json:"reveal,omitzero" doc:"Put the personal data in. Needs the compliance role and a reason."`
	Reason string `json:"reason,omitzero" doc:"Why it is needed. It is recorded, and printed in the dossier."`
}

func storyRoutes() []route {
	return []route{
		{
			method: http.MethodGet, path: "/v1/story", id: "story", summary: "Tell the acts that an id names",
			needs: &access.Read, params: storyParams, gives: trilha.Story{}, handle: (*call).story,
		},
		{
			method: http.MethodPost, path: "/v1/story/reveal", id: "revealStory", summary: "Tell them with their personal data",
			needs: &access.Reveal, params: storyParams, takes: RevealRequest{}, gives: trilha.Story{}, handle: withJSON((*call).revealStory),
		},
		{
			method: http.MethodPost, path: "/v1/dossier", id: "dossier", summary: "Download a story as a PDF, in the selection bundle that proves it",
			needs: &access.Export, params: storyParams, takes: DossierRequest{}, gives: mediaTypes{zipType}, handle: withJSON((*call).dossier),
		},
		{
			method: http.MethodGet, path: "/v1/history", id: "history", summary: "List everything that happened to a subject, with its reads, exports and refusals",
			needs: &access.Read, params: story.HistoryParameters, gives: trilha.Page{}, handle: (*call).history,
		},
		{
			method: http.MethodGet, path: "/v1/authority", id: "authority", summary: "List who held a permission or role, and when",
			needs: &access.ReadAuthority, params: authority.Parameters, gives: trilha.Authority{}, handle: (*call).authority,
		},
		{
			method: http.MethodPost, path: "/v1/check", id: "check", summary: "Check that acts have the evidence to reconstruct them",
			needs: &access.CheckEvidence, takes: story.Checklist{}, gives: story.CheckReport{}, handle: withJSON((*call).check),
		},
	}
}

func (c *call) storyOrder(reveal bool, reason string) access.StoryOrder {
	return access.StoryOrder{ID: c.params.Get("id"), As: c.params.Get("as"), Language: c.params.Get("language"), Reveal: reveal, Reason: reason}
}

func (c *call) story() error {
	return c.answer(c.session.Story(c.r.Context(), c.storyOrder(false, "")))
}

func (c *call) revealStory(req RevealRequest) error {
	return c.answer(c.session.Story(c.r.Context(), c.storyOrder(true, req.Reason)))
}

func (c *call) dossier(req DossierRequest) error {
	return c.session.Dossier(c.r.Context(), c.storyOrder(req.Reveal, req.Reason), c.download(zipType, dossier.FileName))
}

func (c *call) history() error { return c.answer(c.session.History(c.r.Context(), c.params)) }

func (c *call) authority() error { return c.answer(c.session.Authority(c.r.Context(), c.params)) }

func (c *call) check(list story.Checklist) error {
	return c.answer(c.session.Check(c.r.Context(), list))
}
