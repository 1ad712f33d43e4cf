package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// The two schemas. The file sql/SCHEMA/N.sql takes one from version N-1 to N, and never changes once released.
const (
	logSchema   = "trilha"
	vaultSchema = "trilha_vault"
)

//go:embed sql
var sqlFiles embed.FS

const oldestPostgres = 15

// The reasons why a database is not used.
var (
	ErrNewerSchema = errors.New("a newer Trilha has upgraded this database")
	ErrNeedsSetup  = errors.New("the database is not set up for this version of Trilha")
)

// scripts returns a schema's migrations, and then common.sql.
func scripts(schema string) (migrations []string, common string) {
	for {
		text, err := fs.ReadFile(sqlFiles, fmt.Sprintf("sql/%s/%d.sql", schema, len(migrations)+1))
		if err != nil {
			text, _ = fs.ReadFile(sqlFiles, "sql/common.sql") // It is embedded.
			return migrations, string(text)
		}
		migrations = append(migrations, string(text))
	}
}

// SchemaVersions returns the versions to which this program upgrades a database.
func SchemaVersions() (log, vault int) {
	ofLog, _ := scripts(logSchema)
	ofVault, _ := scripts(vaultSchema)
	return len(ofLog), len(ofVault)
}

// ensureSchema checks a schema's version, and if it may, upgrades it.
func (db *database) ensureSchema(ctx context.Context, schema string, mayUpgrade bool) error {
	err := db.inSetup(ctx, func(tx pgx.Tx) error { return upgrade(ctx, tx, schema, mayUpgrade) })
	if codeOf(err) == codeForbidden {
		return fmt.Errorf("%w, and this role may not do that (%w); run trilha postgres setup as an administrator", ErrNeedsSetup, err)
	}
	return err
}

// inSetup calls do in a transaction, while no other server does.
func (db *database) inSetup(ctx context.Context, do func(pgx.Tx) error) error {
	var refusal error
	err := pgx.BeginTxFunc(ctx, db.calls, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = %d; SET LOCAL lock_timeout = 0;
			SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(%d)`, stallLimit.Milliseconds(), lockKey("setup", "")))
		if err == nil {
			if err = do(tx); codeOf(err) == "" && !tx.Conn().IsClosed() {
				refusal = err
			}
		}
		return err
	})
	if refusal != nil {
		return refusal
	}
	return db.classify(ctx, err)
}

func upgrade(ctx context.Context, tx pgx.Tx, schema string, mayUpgrade bool) error {
	version, err := versionOf(ctx, tx, schema)
	migrations, common := scripts(schema)
	switch {
	case err != nil || version == len(migrations):
		return err
	case version > len(migrations):
		return fmt.Errorf("%w: schema %s is at version %d, and this program knows only %d; upgrade it", ErrNewerSchema, schema, version, len(migrations))
	case !mayUpgrade:
		return fmt.Errorf("%w: schema %s is at version %d of %d; check the URL, or run trilha postgres setup", ErrNeedsSetup, schema, version, len(migrations))
	}
	script := fmt.Sprintf(`DO $$ BEGIN IF to_regnamespace('%[1]s') IS NULL THEN CREATE SCHEMA %[1]s; END IF; END $$;
		SET LOCAL search_path = %[1]s;
		CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());`, schema)
	for ; version < len(migrations); version++ {
		script += fmt.Sprintf("%s\nINSERT INTO migrations VALUES (%d);\n", migrations[version], version+1)
	}
	_, err = tx.Exec(ctx, script+common)
	return err
}

func versionOf(ctx context.Context, tx pgx.Tx, schema string) (version int, err error) {
	var major int
	var encoding string
	var exists bool
	err = tx.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000, getdatabaseencoding(),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'migrations')`, schema).Scan(&major, &encoding, &exists)
	switch {
	case err != nil:
		return 0, err
	case major < oldestPostgres:
		return 0, fmt.Errorf("this is PostgreSQL %d, and Trilha needs %d or later", major, oldestPostgres)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return 0, fmt.Errorf("the database's encoding is %s, in which a removal's announcement may not be readable; create one with ENCODING 'UTF8'", encoding)
	case exists:
		err = tx.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM "+schema+".migrations").Scan(&version)
	}
	return version, err
}
