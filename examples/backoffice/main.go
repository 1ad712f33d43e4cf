// Backoffice records a month in a shop's back office: who may approve refunds
// and up to what amount, the refunds, and what support did for customers.
package main

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"log"
	"time"

	"github.com/trilha-audit/trilha"
)

func main() {
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	answer, err := client.RecordAll(context.Background(),
		grant(30, "ana", "50000.00"),
		grant(30, "bruno", "5000.00"),
		order(20, "cli_8821", "1042", `{"cpf": "529.982.247-25", "email": "cliente@example.com"}`),
		order(20, "cli_3007", "1043", `{"cpf": "111.444.777-35", "email": "outra@example.com"}`),
		changeAddress(18, "sup_12", "cli_8821", "1042"),
		refund(15, "sup_12", "ana", "1042", "12000.00"),
		revoke(10, "ana"),
		refund(5, "sup_12", "bruno", "1043", "7500.00"), // The application should have refused this one.
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Recorded", len(answer.Receipts), "events.")
}

// ago spreads the history over a month. A live application can leave OccurredAt out.
func ago(days int) time.Time { return time.Now().AddDate(0, 0, -days) }

func user(id string) trilha.Actor { return trilha.Actor{Type: "user", ID: id} }

// Trilha knows who could approve what only from grants and revocations, so record them all.
func grant(days int, holder, limit string) trilha.Event {
	return trilha.Event{
		Action: "authority.granted", OccurredAt: ago(days), Actor: user("cfo"), Subject: trilha.Ref{Type: "user", ID: holder},
		Grant: trilha.Grant{Role: "manager", Permissions: []string{"refund:approve"}, Limit: limit, Currency: "BRL"},
	}
}

func revoke(days int, holder string) trilha.Event {
	return trilha.Event{Action: "authority.revoked", OccurredAt: ago(days), Actor: user("cfo"), Subject: trilha.Ref{Type: "user", ID: holder}}
}

func order(days int, customer, id, buyer string) trilha.Event {
	return trilha.Event{
		Action: "place_order", OccurredAt: ago(days), Source: "web", Actor: user(customer), Subject: trilha.Ref{Type: "order", ID: id},
		Personal: jsontext.Value(buyer), Purpose: "sale", LegalBasis: "contract",
	}
}

// The actor is the attendant, never the customer whose screen they use.
func changeAddress(days int, attendant, customer, order string) trilha.Event {
	return trilha.Event{
		Action: "change_address", OccurredAt: ago(days), Source: "support", Subject: trilha.Ref{Type: "order", ID: order},
		Actor: user(attendant), OnBehalfOf: trilha.Party{Type: "user", ID: customer},
		Personal: jsontext.Value(`{"address": "Rua das Acácias, 12"}`), Purpose: "delivery", LegalBasis: "contract",
	}
}

func refund(days int, asker, approver, order, amount string) trilha.Event {
	return trilha.Event{
		Action: "approve_refund", OccurredAt: ago(days), Source: "backoffice", Actor: user(asker), Subject: trilha.Ref{Type: "order", ID: order},
		ShownToHuman: jsontext.Value(`{"amount": "` + amount + `"}`), Decision: "approved", Reviewer: trilha.Reviewer{Type: "user", ID: approver},
		Execution: trilha.Execution{Status: "ok", ExternalID: "refund-" + order, Amount: amount, Currency: "BRL"},
	}
}
