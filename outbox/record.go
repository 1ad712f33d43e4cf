// Package outbox records an event in the application's own PostgreSQL
// transaction, so that it exists exactly when the business change does.
//
// [Install] creates the outbox, [Record] writes to it, and a [Relay] delivers
// what was committed to a Trilha server. [Watch] is the safety net: it makes a
// finding of any change to a table whose transaction recorded no event.
package outbox

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
)

// MaxEventBytes is the server's limit, less room for the id and time that the outbox may add.
const MaxEventBytes = trilha.MaxEventBytes - 100

// ErrInvalid matches the error for an event that a server would refuse.
var ErrInvalid = errors.New("outbox: invalid event")

// A Tx is an open transaction: a [pgx.Tx], or a [*sql.Tx] or a type that embeds one.
type Tx any

// sqlTx has driver.Tx so that a *sql.DB is not one.
type sqlTx interface {
	driver.Tx
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Record validates e and writes it in tx. It reaches the trail, once, if tx
// commits, and never if tx rolls back. A missing EventID or OccurredAt is
// stamped. On any error, roll tx back: committing it would leave the change
// without its event.
func Record(ctx context.Context, tx Tx, e trilha.Event) error {
	data, err := encode(&e)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	const call = "SELECT trilha_outbox.record($1)"
	switch tx := tx.(type) {
	case pgx.Tx:
		_, err = tx.Exec(ctx, call, string(data))
	case sqlTx:
		_, err = tx.ExecContext(ctx, call, string(data))
	default:
		return fmt.Errorf("outbox: a %T is not a transaction; pass the pgx.Tx or *sql.Tx that makes the change", tx)
	}
	if err != nil {
		return fmt.Errorf("outbox: %w", explain(err, "--app"))
	}
	return nil
}

func encode(e *trilha.Event) ([]byte, error) {
	data, err := json.Marshal(e)
	if err != nil {
		// The encoder's own message may quote the event.
		return nil, errors.New("it cannot be written as JSON; check that its text is UTF-8, that each raw value is valid JSON with each key once, and that its times and numbers are in range")
	}
	if len(data) > MaxEventBytes {
		return nil, errors.New("it is larger than 4 MiB; keep the large part elsewhere and name it in input_ref")
	}
	_, err = event.Parse(data)
	return data, err
}
