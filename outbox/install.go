package outbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

var (
	//go:embed schema/1_events.sql
	eventsSchema string
	//go:embed schema/2_watch.sql
	watchSchema string

	// steps[n] makes version n+1. A step that was released never changes.
	steps = []string{eventsSchema, watchSchema}
)

// Roles are existing PostgreSQL roles, by what they may do with the outbox. Its owner may do everything.
type Roles struct {
	// Apps may record, and can neither read nor change what was recorded.
	Apps []string `json:"apps"`
	// Relays may read, change and delete every row.
	Relays []string `json:"relays"`
}

// Install creates the schema trilha_outbox, or upgrades it, all or nothing. It
// adds roles to those of earlier calls, and returns them all. Every other right
// on the outbox is revoked. It is safe to repeat, and to run concurrently.
func Install(ctx context.Context, db *pgxpool.Pool, roles Roles) (all Roles, err error) {
	err = transact(ctx, db, "", func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('trilha_outbox'));"+briefLocks); err != nil {
			return err
		}
		version, err := installedVersion(ctx, tx)
		if err != nil {
			return err
		}
		// Read before the upgrade, whose new objects get the owner's default privileges.
		if all, err = grantedRoles(ctx, tx); err != nil {
			return err
		}
		all = Roles{Apps: union(all.Apps, roles.Apps), Relays: union(all.Relays, roles.Relays)}
		if err := upgrade(ctx, tx, version); err != nil {
			return err
		}
		return grant(ctx, tx, all)
	})
	if sqlState(err) == noRight {
		err = fmt.Errorf("%w; connect as the outbox's owner or, the first time, as a role that may create a schema", err)
	}
	return all, err
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// installedVersion is 0 where there is no outbox.
func installedVersion(ctx context.Context, tx pgx.Tx) (version int, err error) {
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'trilha_outbox')").Scan(&exists); err != nil || !exists {
		return 0, err
	}
	err = tx.QueryRow(ctx, "SELECT max(version) FROM trilha_outbox.versions").Scan(&version)
	return version, err
}

var errNoOutbox = errors.New(`this database has no outbox; create it with "trilha relay install"`)

func versionError(version int) error {
	switch {
	case version == 0:
		return errNoOutbox
	case version < len(steps):
		return fmt.Errorf(`the outbox is version %d, and this program needs %d; upgrade it with "trilha relay install"`, version, len(steps))
	default:
		return fmt.Errorf("the outbox is version %d, and this program knows only %d; use a newer release of Trilha", version, len(steps))
	}
}

func upgrade(ctx context.Context, tx pgx.Tx, version int) error {
	if version > len(steps) {
		return versionError(version)
	}
	// In another encoding, one emoji in an event would fail the application's transaction.
	if encoding := tx.Conn().PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every event; the outbox needs a UTF8 database", encoding)
	}
	for ; version < len(steps); version++ {
		if _, err := tx.Exec(ctx, fmt.Sprintf("%s\nINSERT INTO trilha_outbox.versions VALUES (%d)", steps[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}
