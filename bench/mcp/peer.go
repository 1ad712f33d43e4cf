package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
)

const (
	shapeText   = "one text of JSON rows, streamed"
	shapeRows   = "structured rows"
	shapePeople = "rows with an e-mail each"
	shapeKeys   = "one object of millions of keys"
)

var largeShapes = []string{shapeText, shapeRows, shapeKeys, shapePeople}

// servePeer serves until it is killed.
func servePeer(context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf(`{"url":"http://%s"}`+"\n", listener.Addr())
	if *peer == "upstream" {
		return http.Serve(listener, upstream())
	}
	target, err := url.Parse(*peer)
	if err != nil {
		return err
	}
	return http.Serve(listener, &httputil.ReverseProxy{
		Transport: client.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			// Without this, it cuts responses at random.
			body, _ := io.ReadAll(r.In.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		},
	})
}

// upstream does no work of its own, so that what is measured is the path.
func upstream() http.HandlerFunc {
	inText := func(rows string) string { return `{"content":[{"type":"text","text":` + strconv.Quote(rows) + `}]}` }
	structured := func(rows string) string { return `{"content":[],"structuredContent":{"rows":` + rows + `}}` }
	const order = `{"order":%d,"region":"Sudeste","total":"2300.10","status":"delivered","note":"left with the doorman"}`
	const person = `{"email":"customer%d@example.com","region":"Sudeste","total":"2300.10","note":"left with the doorman"}`
	size := *resultMB * 1e6
	results := map[string]string{
		"small": inText(rowsOf(order, 1000)), shapeText: inText(rowsOf(order, size*len(order)/len(strconv.Quote(order)))),
		shapeRows: structured(rowsOf(order, size)), shapePeople: structured(rowsOf(person, size)),
		shapeKeys: structured("{" + strings.Trim(rowsOf(`"order-%d":"2300.10"`, size), "[]") + "}"),
	}
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, tool, _ := strings.Cut(string(body), `"name":"`)
		tool, _, _ = strings.Cut(tool, `"`)
		before, after := `{"jsonrpc":"2.0","id":1,"result":`, "}"
		if w.Header().Set("Content-Type", "application/json"); tool == shapeText {
			w.Header().Set("Content-Type", "text/event-stream")
			before, after = "data: "+before, after+"\n\n"
		}
		for _, part := range []string{before, results[tool], after} {
			_, _ = io.WriteString(w, part) // The client checks what it gets.
		}
	}
}

func rowsOf(format string, size int) string {
	var rows strings.Builder
	for i := 0; rows.Len() < size; i++ {
		fmt.Fprintf(&rows, ","+format, i)
	}
	return "[" + rows.String()[1:] + "]"
}
