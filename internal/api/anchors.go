package api

import (
	"net/http"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
)

func anchorRoutes() []route {
	return []route{
		{
			method: http.MethodGet, path: "/v1/anchors", id: "anchors", summary: "Say how far each witness, timestamp authority and archive has got",
			needs: &access.ReadAnchors, gives: anchor.Reach{},
			handle: func(c *call) error { return c.answer(c.session.Anchors(c.r.Context())) },
		},
		{
			method: http.MethodPost, path: "/v1/anchors", id: "publishAnchors", summary: "Send the latest checkpoint to every anchor now",
			needs: &access.PublishAnchors, gives: anchor.Reach{},
			handle: func(c *call) error { return c.answer(c.session.PublishAnchors(c.r.Context())) },
		},
	}
}
