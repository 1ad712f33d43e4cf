package main

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
)

// pick spreads a row's requests over a list.
func pick[T any](list []T, i int) T { return list[i*7919%len(list)] }

func apiQuestions(_ context.Context, s *server, known *samples) ([]question, error) {
	// counted is text that the answer has once for each item.
	row := func(name, method, counted string, path func(i int) string) question {
		return question{name, func(ctx context.Context, i int) (int, error) {
			answer, err := s.call(ctx, method, path(i), nil)
			return bytes.Count(answer, []byte(counted)), err
		}}
	}
	get := func(name string, path func(i int) string) question {
		return row(name, http.MethodGet, `"seal":{`, path)
	}
	fixed := func(path string) func(int) string { return func(int) string { return path } }
	active := known.customers[:min(len(known.customers), 1+known.events/200)]
	// The workload ends in January 2026, so these are its last 90 days.
	const did = "/v1/events?since=2025-10-19&order=asc&limit=1000&by="
	return []question{
		get("Story, from an event's id", func(i int) string { return "/v1/story?id=" + pick(known.payments, i).EventID }),
		get("Story, from the bank's id", func(i int) string {
			return "/v1/story?id=" + url.QueryEscape(pick(known.payments, i+100).Execution.ExternalID)
		}),
		get("Story, from the payment's id", func(i int) string { return "/v1/story?id=" + pick(known.payments, i+200).Subject.ID }),
		get("What an active user did in 90 days", func(i int) string { return did + pick(active, i) }),
		get("The same for the busiest user, first page", fixed(did+known.customers[0])),
		get("What happened to an order", func(i int) string { return "/v1/history?subject=" + pick(known.payments, i).Subject.ID }),
		row("Who could approve more than 10,000 in March", http.MethodGet, `"periods":`, fixed("/v1/authority?permission=pix:approve&over=10000&since=2026-03&until=2026-04")),
		get("Support on a customer's behalf, first page", fixed("/v1/events?source=support&on_behalf_of=*&limit=1000")),
		row("Dossier", http.MethodPost, "PK\x01\x02", func(i int) string { return "/v1/dossier?id=" + pick(known.payments, i).EventID }),
	}, nil
}
