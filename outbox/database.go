package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// begin overrides the database's defaults for one transaction, which a pooler
// keeps apart. A relay that vanishes thus lets go of its rows.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '3min';
	SET LOCAL jit = off;`

// The planner's statistics on a queue are always stale. Taking a backlog for an
// empty table, it would read all of it for each batch, or for each note.
const (
	byIndex = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
	byHash  = "SET LOCAL enable_nestloop = off;"
)

// briefLocks gives up on a busy table, since all its writers would queue behind the wait.
const briefLocks = "SET LOCAL lock_timeout = '5s';"

// transact runs work in a transaction with extra settings.
func transact(ctx context.Context, db *pgxpool.Pool, settings string, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: begin + settings}, work)
}

// operate is transact for work that needs this release's schema.
func operate(ctx context.Context, db *pgxpool.Pool, settings string, work func(pgx.Tx) error) error {
	return explain(transact(ctx, db, settings, func(tx pgx.Tx) error {
		version, err := installedVersion(ctx, tx)
		if err != nil {
			return err
		}
		if version != len(steps) {
			return versionError(version)
		}
		return work(tx)
	}), "--relay")
}

// sqlState works with every driver's errors.
func sqlState(err error) string {
	if failed, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err); ok {
		return failed.SQLState()
	}
	return ""
}

const (
	noSuchSchema = "3F000"
	noSuchTable  = "42P01"
	badName      = "42602"
	noRight      = "42501"
	lockTimedOut = "55P03"
)

// explain adds the next step to a database's error. Flag is how install is told of the caller's role.
func explain(err error, flag string) error {
	switch sqlState(err) {
	case noSuchSchema:
		return fmt.Errorf("%w: %w", errNoOutbox, err)
	case noRight:
		return fmt.Errorf(`%w; connect as the outbox's owner, or have the owner run "trilha relay install %s ROLE"`, err, flag)
	}
	return err
}
