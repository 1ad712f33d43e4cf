package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	callTimeout = 30 * time.Second
	// bulkTimeout is for the calls whose work has no small bound.
	bulkTimeout = 15 * time.Minute
)

// A database is what one URL reaches.
type database struct {
	// schema has the functions of common.sql.
	schema string
	// turns wait for each other, and for calls made meanwhile. So they have
	// connections of their own, and so have the leases, which must not be late.
	calls, turns, leases *pgxpool.Pool
}

func connect(ctx context.Context, url, schema string) (*database, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	db := &database{schema: schema}
	for _, pool := range []**pgxpool.Pool{&db.calls, &db.turns, &db.leases} {
		if *pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config.Copy()); err != nil {
			db.each((*pgxpool.Pool).Close)
			return nil, err
		}
	}
	return db, nil
}

func (db *database) each(do func(*pgxpool.Pool)) {
	for _, pool := range []*pgxpool.Pool{db.calls, db.turns, db.leases} {
		if pool != nil {
			do(pool)
		}
	}
}

// A statement is SQL with its arguments, and what to do with each row of its answer.
type statement struct {
	sql    string
	args   []any
	onRow  func(pgx.Rows) error
	isBulk bool
}

func query(sql string, args ...any) statement { return statement{sql: sql, args: args} }

// each scans every row into targets, and then calls do.
func (s statement) each(do func(), targets ...any) statement {
	s.onRow = func(rows pgx.Rows) error {
		err := rows.Scan(targets...)
		if err == nil {
			do()
		}
		return err
	}
	return s
}

func (s statement) into(targets ...any) statement { return s.each(func() {}, targets...) }

func (s statement) bulk() statement {
	s.isBulk = true
	return s
}

// A runner sends statements in one round trip.
type runner interface {
	run(ctx context.Context, statements ...statement) error
}

func (db *database) run(ctx context.Context, statements ...statement) error {
	return db.send(ctx, db.calls, statements)
}

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func (db *database) send(ctx context.Context, conn batchSender, statements []statement) error {
	batch, timeout := new(pgx.Batch), callTimeout
	for _, s := range statements {
		queued := batch.Queue(s.sql, s.args...)
		if s.isBulk {
			timeout = bulkTimeout
		}
		if s.onRow != nil {
			queued.Query(func(rows pgx.Rows) (err error) {
				for err == nil && rows.Next() {
					err = s.onRow(rows)
				}
				return err
			})
		}
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return db.classify(ctx, conn.SendBatch(limited, batch).Close())
}

// The SQLSTATE codes that have a meaning here. The first is our own.
const (
	codeConflict    = "TR001"
	codeLockTimeout = "55P03"
	codeReadOnly    = "25006"
	codeShutdown    = "57P01"
	codeForbidden   = "42501"
)

// passingCodes start the codes of failures that may pass: connection, transaction
// state, rollback, resources, operator intervention, system.
var passingCodes = []string{"08", "25", "40", "53", "57", "58", codeLockTimeout}

func codeOf(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}

// classify turns a failure into one of package trail's, where one fits.
func (db *database) classify(ctx context.Context, err error) error {
	code := codeOf(err)
	_, isMalformed := errors.AsType[pgx.ScanArgError](err)
	_, isUnconnected := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil:
		return nil
	case code == codeConflict:
		return trail.ErrConflict
	case isMalformed || code == "XX001" || code == "XX002":
		return fmt.Errorf("%w: %w", trail.ErrCorrupt, err)
	case code != "" && !slices.ContainsFunc(passingCodes, func(start string) bool { return strings.HasPrefix(code, start) }):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() == nil && !isUnconnected && (code == "" || code == codeReadOnly || code == codeShutdown):
		db.each((*pgxpool.Pool).Reset) // The other connections lead to the same machine.
	}
	return unreachable(err)
}

func unreachable(err error) error { return fmt.Errorf("%w: %w", trail.ErrUnreachable, err) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
