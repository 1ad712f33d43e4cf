package api

import (
	"net/http"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
)

func keyRoutes() []route {
	return []route{
		{
			method: http.MethodGet, path: "/v1/keys", id: "keys", summary: "Read the trail's public keys, and the handovers between them",
			needs: &access.Identify, gives: trilha.TrailKeys{},
			handle: func(c *call) error { return c.answer(c.session.Keys(c.r.Context())) },
		},
		{
			method: http.MethodPost, path: "/v1/keys/rotate", id: "rotateSigningKey", summary: "Hand the log over to a new signing key",
			needs: &access.RotateKeys, gives: access.KeyRotation{},
			handle: func(c *call) error { return c.answer(c.session.RotateSigningKey(c.r.Context())) },
		},
	}
}
