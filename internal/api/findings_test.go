package api_test

var findingRows = map[string]row{}
