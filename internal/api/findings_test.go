package api_test

import (
	"github.com/trilha-audit/trilha/internal/findings"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

var findingRows = map[string]row{
	"GET /v1/findings":  {roles: "auditor compliance", target: "/v1/findings?status=all&kind=trigger_missing&limit=5"},
	"POST /v1/findings": {roles: "writer"},
	"POST /v1/checks":   {roles: "auditor compliance"},
	"GET /metrics":      {roles: "engineer auditor compliance admin"},
	"POST /v1/findings/resolve": {
		roles: "compliance", body: `{"ids":["PREPARED"],"note":"a planned migration"}`, otherTrail: 404,
		prepare: func(owner st.Client) string {
			owner.Post("/v1/findings", `{"raise":[{"kind":"unaudited_change","key":"7","detail":"Changed."}]}`).OK()
			return owner.Get("/v1/findings?kind=unaudited_change").As[findings.Listing]().Findings[0].ID
		},
	},
}
