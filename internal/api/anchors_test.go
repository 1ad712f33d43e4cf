package api_test

var anchorRows = map[string]row{
	"GET /v1/anchors":  {roles: "engineer auditor compliance admin"},
	"POST /v1/anchors": {roles: "auditor compliance admin"},
}
