package api_test

var reconcileRows = map[string]row{}
