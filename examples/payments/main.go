// Payments is an assistant that proposes a Pix, asks the customer, and pays.
// Each step changes the payments table and records its event in one
// transaction, so neither can exist without the other.
//
// The model, the customer and the bank are stand-ins. The bank's statement goes
// to standard output.
package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/outbox"
)

// A payment is a customer's request, what the model made of it, and their answer.
type payment struct {
	id, customer, request string
	amount, destKey       string
	decision              string
}

var today = []payment{
	{"pay_771", "cli_8821", "Paga 2.300 pro fornecedor, CNPJ 12.ABC.345/01DE-35", "2300.00", "12.ABC.345/01DE-35", "approved"},
	{"pay_772", "cli_3007", "Manda 80 pra bia@example.com", "80.00", "bia@example.com", "approved"},
	{"pay_773", "cli_3007", "Manda 15 pro caio@example.com", "150.00", "caio@example.com", "rejected"},
}

func main() {
	ctx := context.Background()
	db, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close(ctx)
	if _, err := db.Exec(ctx, "CREATE TABLE payments (id text PRIMARY KEY, status text NOT NULL)"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("ID da transação;Valor")
	for _, p := range today {
		if err := p.handle(ctx, db); err != nil {
			log.Fatal(err)
		}
	}
	bankPay("pay_999", "499.90") // Someone goes round the assistant.
}

func (p payment) handle(ctx context.Context, db *pgx.Conn) error {
	proposal, err := json.Marshal(map[string]string{"amount_brl": p.amount, "dest_key": p.destKey})
	if err != nil {
		return err
	}
	input, err := json.Marshal(p.request)
	if err != nil {
		return err
	}
	err = p.step(ctx, db, "proposed", trilha.Event{Input: input, Proposal: proposal, Model: "example-model", PromptVersion: "assistant@7"})
	if err != nil {
		return err
	}

	// Record the text that was on the screen, not the values that it was made from.
	screen, err := json.Marshal(map[string]string{"amount": "R$ " + withComma(p.amount), "dest": p.destKey})
	if err != nil {
		return err
	}
	reviewer := trilha.Reviewer{Type: "user", ID: p.customer, Auth: "biometrics"}
	err = p.step(ctx, db, p.decision, trilha.Event{ShownToHuman: screen, Decision: p.decision, Reviewer: reviewer})
	if err != nil || p.decision != "approved" {
		return err
	}

	// The bank is in no transaction of ours. With this step, a crash around the call becomes a finding.
	if err := p.step(ctx, db, "sending", trilha.Event{Execution: trilha.Execution{Status: "started"}}); err != nil {
		return err
	}
	ran := trilha.Execution{Status: "ok", ExternalID: bankPay(p.id, p.amount), Amount: p.amount, Currency: "BRL"}
	return p.step(ctx, db, "paid", trilha.Event{Execution: ran})
}

// step gives the payment a new status, and records why. The correlation id makes its steps one act.
func (p payment) step(ctx context.Context, db *pgx.Conn, status string, e trilha.Event) error {
	e.Action, e.CorrelationID, e.Source = "pay_pix", p.id, "app"
	e.Actor, e.Subject = trilha.Actor{Type: "user", ID: p.customer}, trilha.Ref{Type: "payment", ID: p.id}
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		const upsert = "INSERT INTO payments VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET status = $2"
		if _, err := tx.Exec(ctx, upsert, p.id, status); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, e)
	})
}

// bankPay returns the bank's id for a payment, and adds it to the statement.
func bankPay(id, amount string) string {
	bankID := "E2E" + strings.TrimPrefix(id, "pay_")
	fmt.Printf("%s;-%s\n", bankID, withComma(amount))
	return bankID
}

func withComma(amount string) string { return strings.Replace(amount, ".", ",", 1) }
