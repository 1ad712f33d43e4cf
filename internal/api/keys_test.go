package api_test

var keyRows = map[string]row{
	"GET /v1/keys":         {roles: everyRole},
	"POST /v1/keys/rotate": {roles: "admin"},
}
