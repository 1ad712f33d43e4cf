package api_test

var storyRows = map[string]row{
	"GET /v1/story":         {roles: readers, target: "/v1/story?id=pix-88123", otherTrail: 404},
	"POST /v1/story/reveal": {roles: "compliance", target: "/v1/story/reveal?id=flow-5512&language=pt", body: `{"reason":"case 12"}`, otherTrail: 404},
	"POST /v1/dossier":      {roles: "auditor compliance", target: "/v1/dossier?id=pay_771", otherTrail: 404},
	"GET /v1/history":       {roles: readers, target: "/v1/history?subject=pay_771&limit=1"},
	"GET /v1/authority":     {roles: "auditor compliance", target: "/v1/authority?permission=pix:approve&over=10000&since=2026-03&until=2026-04"},
	"POST /v1/check":        {roles: "auditor compliance", body: `{"checks":[{"check":"reconstruct","action":"schedule_pix","must_include":["citations"]}]}`},
}
