package server

import "net/http"

// withConsole puts the console beside the API.
func (ts *trails) withConsole(api http.Handler, started *Started) (http.Handler, error) {
	return api, nil
}
