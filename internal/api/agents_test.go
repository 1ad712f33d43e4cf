package api_test

var agentRows = map[string]row{}
