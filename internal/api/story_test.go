package api_test

var storyRows = map[string]row{}
