package outbox_test

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/outbox"
)

func ExampleRecord() {
	ctx := context.Background()
	db, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE payments SET status = 'scheduled' WHERE id = $1", "pay_771"); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, trilha.Event{
			Action:  "schedule_pix",
			Actor:   trilha.Actor{Type: "user", ID: "cli_8821"},
			Subject: trilha.Ref{Type: "payment", ID: "pay_771"},
		})
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleRelay() {
	ctx := context.Background()
	db, err := pgxpool.New(ctx, os.Getenv("TRILHA_OUTBOX_URL"))
	if err != nil {
		log.Fatal(err)
	}
	opts := trilha.FromEnv()
	opts.RetryFor = -1
	client, err := trilha.NewClient(opts)
	if err != nil {
		log.Fatal(err)
	}
	if err := (outbox.Relay{DB: db, Client: client}).Run(ctx); err != nil {
		log.Fatal(err)
	}
}
