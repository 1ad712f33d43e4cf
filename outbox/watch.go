package outbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// WatchOptions say how [Watch] treats its tables.
type WatchOptions struct {
	// PlainKeys declares that the primary keys are not personal, so that findings
	// may show them. Otherwise only serial, UUID and timestamp keys are shown, and
	// others go to the vault.
	PlainKeys bool
}

// Watch installs or repairs triggers on tables and their partitions, all or
// none, and returns their full names. Tables are spelt as in SQL. From then on,
// a relay raises a finding for any change in a transaction without an event.
// The role of db must own both the outbox and the tables.
func Watch(ctx context.Context, db *pgxpool.Pool, opts WatchOptions, tables ...string) ([]string, error) {
	return alterTables(ctx, db, tables, "SELECT trilha_outbox.watch($1::text::regclass, $2)", opts.PlainKeys)
}

// Unwatch removes the triggers of tables, all or none, and returns their full
// names. That is a finding too. A table that is gone is named as [ListWatched] has it.
func Unwatch(ctx context.Context, db *pgxpool.Pool, tables ...string) ([]string, error) {
	return alterTables(ctx, db, tables, `SELECT name FROM coalesce((pg_identify_object('pg_class'::regclass, to_regclass($1), 0)).identity, $1) name,
		trilha_outbox.unwatch(name)`)
}

func alterTables(ctx context.Context, db *pgxpool.Pool, tables []string, call string, args ...any) ([]string, error) {
	names := make([]string, len(tables))
	err := operate(ctx, db, briefLocks, func(tx pgx.Tx) error {
		for i, table := range tables {
			switch err := tx.QueryRow(ctx, call, append([]any{table}, args...)...).Scan(&names[i]); sqlState(err) {
			case noRight:
				return fmt.Errorf("%v; connect as a role that owns both the outbox and %s, or is a member of their owners", err, table) //nolint:errorlint // It is explained.
			case noSuchSchema, noSuchTable, badName:
				return fmt.Errorf(`there is no table %s; spell it as in SQL, such as billing.payments or '"Payments"'`, table)
			case lockTimedOut:
				return fmt.Errorf("%s is in use by a long transaction, and nothing was changed; try again later", table)
			default:
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// A Watched is a watched table, or one of its partitions.
type Watched struct {
	Table     string `json:"table"`
	Partition string `json:"partition,omitzero"`
	// Problem says why changes may go unnoticed, and is empty if none can.
	Problem string `json:"problem,omitzero"`
}

// triggerProblems has the states of the SQL function coverage, and what check_triggers and adopt_partitions make of them.
var triggerProblems = map[string]string{
	"missing":  "a trigger was dropped, or a new partition has none",
	"late":     "a new partition had rows before it had triggers",
	"disabled": "a trigger is disabled",
	"weakened": "a trigger no longer fires when session_replication_role is replica",
	"attached": "the table can now be changed through a parent",
	"gone":     "the table or a partition was dropped, renamed or detached",
	"altered":  "a trigger was replaced, or disabled and enabled again",
}

// ListWatched returns the watched tables and their partitions, as they are now.
func ListWatched(ctx context.Context, db *pgxpool.Pool) (watched []Watched, err error) {
	err = operate(ctx, db, "", func(tx pgx.Tx) error {
		result, _ := tx.Query(ctx, "SELECT root, coalesce(nullif(relation, root), '') AS partition, state FROM trilha_outbox.triggers ORDER BY root, partition")
		watched, err = pgx.CollectRows(result, pgx.RowToStructByPos[Watched])
		return err
	})
	for i := range watched {
		watched[i].Problem = triggerProblems[watched[i].Problem]
	}
	return watched, err
}
