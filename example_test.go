package trilha_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"

	"github.com/trilha-audit/trilha"
)

func Example() {
	// TRILHA_URL, TRILHA_TOKEN and, to check each checkpoint, TRILHA_PUBLIC_KEY.
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	receipt, err := client.Record(context.Background(), trilha.Event{
		EventID:   "pix-88123",
		Action:    "schedule_pix",
		Actor:     trilha.Actor{Type: "user", ID: "cli_8821"},
		Proposal:  jsontext.Value(`{"amount_brl": "2300.00"}`),
		Execution: trilha.Execution{Status: "ok", Amount: "2300.00", Currency: "BRL"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(receipt.EventID, "is durable")
	// Output: pix-88123 is durable
}

func ExampleClient_Run() {
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	event := trilha.Event{
		Action:    "refund",
		Actor:     trilha.Actor{Type: "user", ID: "cli_8821"},
		Execution: trilha.Execution{Amount: "19.90", Currency: "BRL"},
	}
	err = client.Run(context.Background(), event, func(ctx context.Context, ran *trilha.Execution) error {
		fmt.Println("refunding, now that the start is durable")
		ran.ExternalID = "re_4410"
		return nil
	})
	if lost, ok := errors.AsType[*trilha.OutcomeError](err); ok {
		log.Printf("refunded, but event %s must be recorded later", lost.Outcome.EventID)
	} else if err != nil {
		log.Fatal(err)
	}
	// Output: refunding, now that the start is durable
}

func ExampleClient_Search() {
	ctx := context.Background()
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if _, err := client.RecordJSON(ctx, []byte(`{"event_id": "r1", "action": "review", "actor": {"id": "ana"},
		"decision": "approved"}`)); err != nil {
		log.Fatal(err)
	}
	for entry, err := range client.Search(ctx, url.Values{"actor": {"ana"}, "since": {"7d"}}) {
		if err != nil {
			log.Fatal(err)
		}
		var event trilha.Event
		if err := json.Unmarshal(entry.Record, &event); err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Action, event.Decision)
	}
	// Output: review approved
}

func ExampleClient_Export() {
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if err := client.Export(context.Background(), os.Stdout, "csv", url.Values{"action": {"schedule_pix"}, "since": {"2026-01"}}); err != nil {
		log.Fatal("the export is not whole: ", err)
	}
}

func ExampleRefusedEvent() {
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	_, err = client.RecordAll(context.Background(),
		trilha.Event{Action: "login", Actor: trilha.Actor{ID: "cli_8821"}},
		trilha.Event{Action: "login"})
	if position, ok := trilha.RefusedEvent(err); ok {
		fmt.Println("fix or set aside event", position)
	} else if errors.Is(err, trilha.ErrUnavailable) {
		fmt.Println("try again later")
	}
	// Output: fix or set aside event 1
}
