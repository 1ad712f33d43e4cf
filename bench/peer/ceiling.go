// Package peer has the servers that Trilha is measured against.
package peer

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// Ceiling only reads each request's body: no server on net/http can be faster.
// GET /bytes says how much it has read.
func Ceiling() http.Handler {
	var total atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /v1/events", func(w http.ResponseWriter, r *http.Request) {
		n, err := io.Copy(io.Discard, r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		total.Add(n)
	})
	mux.HandleFunc("GET /bytes", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, total.Load())
	})
	return mux
}
