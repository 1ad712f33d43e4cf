package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// stallLimit is how long a server may be silent before it loses its turn and its locks. common.sql has it too.
	stallLimit = 4 * time.Second
	heartbeat  = stallLimit / 8
)

var (
	errEnded       = errors.New("the transaction has ended")
	errUnconfirmed = errors.New("the commit was cancelled while it waited for a standby")
)

// A transaction writes. It is safe for concurrent use, and stays alive for as long as this process does.
type transaction struct {
	db *database

	mu   sync.Mutex
	conn *pgxpool.Conn // nil once it has ended
	// queued go with the next round trip.
	queued    []statement
	keepAlive *time.Timer
	// failure is kept, since COMMIT would roll a failed transaction back and report nothing.
	failure error
}

// begin sends nothing yet. The transaction first takes the lock, unless that is nil. The caller must call end.
func (db *database) begin(ctx context.Context, pool *pgxpool.Pool, lock *int64) (*transaction, error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := pool.Acquire(limited)
	if err != nil {
		return nil, db.classify(ctx, err)
	}
	tx := &transaction{db: db, conn: conn}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	// Under a stricter default, a statement would not see what the lock's last holder wrote.
	tx.queued = []statement{query("BEGIN ISOLATION LEVEL READ COMMITTED"), query("SELECT "+db.schema+".begin_writing($1)", lock)}
	tx.keepAlive = time.AfterFunc(heartbeat, tx.ping)
	return tx, nil
}

// write commits statements in one round trip.
func (db *database) write(ctx context.Context, pool *pgxpool.Pool, statements ...statement) error {
	tx, err := db.begin(ctx, pool, nil)
	if err != nil {
		return err
	}
	defer tx.end()
	return tx.commit(ctx, statements...)
}

// lockKey names an advisory lock.
func lockKey(purpose, name string) int64 {
	sum := sha256.Sum256([]byte("trilha " + purpose + " " + name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// evict ends the session that holds a lock, if its server stalled in the middle
// of a message. No timeout of PostgreSQL 15 covers that. A role may end its own sessions.
const evict = `SELECT pg_terminate_backend(a.pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
	WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND l.classid::bigint << 32 | l.objid::bigint = $1
	AND a.datname = current_database() AND a.usename = session_user
	AND a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - $2::interval`

// beginLocked waits for a lock, and runs first under it.
func (db *database) beginLocked(ctx context.Context, pool *pgxpool.Pool, lock int64, first ...statement) (*transaction, error) {
	for start := time.Now(); ; {
		tx, err := db.begin(ctx, pool, &lock)
		if err != nil {
			return nil, err
		}
		if err = tx.run(ctx, first...); err == nil {
			return tx, nil
		}
		if tx.end(); codeOf(err) != codeLockTimeout || time.Since(start) > callTimeout {
			return nil, err
		}
		if err := db.run(ctx, query(evict, lock, stallLimit)); err != nil {
			return nil, err
		}
	}
}

func (tx *transaction) queue(statements ...statement) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.queued = append(tx.queued, statements...)
}

// run outlasts ctx, whose end would take the whole transaction with it.
func (tx *transaction) run(ctx context.Context, statements ...statement) error {
	return tx.use(ctx, func(ctx context.Context, conn *pgxpool.Conn) error {
		statements, tx.queued = append(tx.queued, statements...), nil
		err := tx.db.send(ctx, conn, statements)
		if notes := conn.Conn().PgConn().CustomData(); notes[unconfirmedKey] != nil {
			delete(notes, unconfirmedKey)
			return unreachable(errUnconfirmed)
		}
		return err
	})
}

func (tx *transaction) use(ctx context.Context, do func(context.Context, *pgxpool.Conn) error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case tx.conn == nil:
		return errEnded
	case tx.failure == nil:
		tx.failure = do(context.WithoutCancel(ctx), tx.conn)
	}
	return tx.failure
}

func (tx *transaction) commit(ctx context.Context, last ...statement) error {
	defer tx.end()
	return tx.run(ctx, append(last, query("COMMIT"))...)
}

func (tx *transaction) ping() {
	err := tx.use(context.Background(), func(ctx context.Context, conn *pgxpool.Conn) error {
		defer tx.keepAlive.Reset(heartbeat)
		return tx.db.send(ctx, conn, []statement{query("SELECT")})
	})
	_ = err // The next call reports it.
}

func (tx *transaction) hasEnded() bool {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.conn == nil
}

// end rolls back what has not been committed.
func (tx *transaction) end() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.conn == nil {
		return
	}
	tx.keepAlive.Stop()
	if conn := tx.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), stallLimit)
		defer cancel()
		_ = conn.Exec(ctx, "ROLLBACK").Close() // If it fails, the pool closes the connection, to the same effect.
	}
	tx.conn.Release()
	tx.conn = nil
}
