package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trilha-audit/trilha/bench/workload"
)

const (
	batchEvents = 2000
	// sampled is about how many payments are kept to ask about, from all over the trail.
	sampled = 500
	// Each analyst's limit changes every month of a year.
	analysts, months = 240, 12
)

// samples are ids that the trail is known to have.
type samples struct {
	events int
	// payments each have a second event, which settles them.
	payments []payment
	// customers are all who have events, the busiest first.
	customers []string
}

type payment struct {
	EventID    string    `json:"event_id"`
	Flow       string    `json:"correlation_id"`
	OccurredAt time.Time `json:"occurred_at"`
	Subject    struct {
		ID string `json:"id"`
	} `json:"subject"`
	Execution struct {
		ExternalID string `json:"external_id"`
	} `json:"execution"`
}

// load records the workload, with what it lacks: grants spread through it, support
// acting for customers, and acts of more than one event.
func load(ctx context.Context, s *server, events int) (*samples, error) {
	known, perCustomer := &samples{}, map[string]int{}
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(2)
	var batch []byte
	send := func() {
		body := bytes.NewReader(batch)
		batch = nil
		sending.Go(func() error {
			_, err := s.call(ctx, http.MethodPost, "/v1/events", body)
			return err
		})
	}
	add := func(line []byte) {
		if batch, known.events = append(batch, line...), known.events+1; known.events%batchEvents == 0 {
			send()
		}
	}
	grants, granted, n := authorityEvents(), 0, 0
	for e := range workload.Events(1, events) {
		n, perCustomer[e.Actor] = n+1, perCustomer[e.Actor]+1
		add(forCustomer(e))
		for ; granted < n*len(grants)/events; granted++ {
			add(grants[granted])
		}
		if len(known.payments) <= n*sampled/events && bytes.Contains(e.Line, []byte(`"type":"payment"`)) {
			add(known.settle(e.Line))
		}
		if ctx.Err() != nil {
			break
		}
	}
	if len(batch) > 0 {
		send()
	}
	known.customers = slices.SortedFunc(maps.Keys(perCustomer), func(a, b string) int { return cmp.Or(perCustomer[b]-perCustomer[a], cmp.Compare(a, b)) })
	return known, sending.Wait()
}

// forCustomer has an attendant do what comes from support.
func forCustomer(e workload.Event) []byte {
	if !bytes.Contains(e.Line, []byte(`"source":"support"`)) {
		return e.Line
	}
	return bytes.Replace(e.Line, []byte(`"actor":`), []byte(`"actor":{"type":"user","id":"attendant_1","role":"support"},"on_behalf_of":`), 1)
}

func (known *samples) settle(line []byte) []byte {
	var p payment
	if err := json.Unmarshal(line, &p); err != nil {
		panic(err) // The workload made it.
	}
	known.payments = append(known.payments, p)
	return fmt.Appendf(nil, `{"action":"pix.settled","occurred_at":%q,"actor":{"type":"service","id":"core"},"correlation_id":%q,"execution":{"status":"ok","external_id":%q}}`+"\n",
		p.OccurredAt.Add(time.Minute).Format(time.RFC3339), p.Flow, p.Execution.ExternalID)
}

func authorityEvents() (lines [][]byte) {
	const event = `{"action":"authority.%s","occurred_at":%q,"actor":{"id":"hr"},"subject":{"type":"user","id":"analyst_%03d"},"grant":{"permissions":["pix:approve"]%s}}` + "\n"
	for month := range months {
		for analyst := range analysts {
			at := time.Date(2025, time.June+time.Month(month), 1+analyst%28, 12, 0, 0, 0, time.UTC).Format(time.RFC3339)
			limit := fmt.Sprintf(`,"limit":"%d.00","currency":"BRL"`, 1000*(1+(analyst+month)%20))
			lines = append(lines, fmt.Appendf(nil, event, "revoked", at, analyst, ""), fmt.Appendf(nil, event, "granted", at, analyst, limit))
		}
	}
	return lines
}
