package peer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Schema is the recipe's table. A row's hash is SHA-256(prev_hash ‖ SHA-256(record)),
// so that the record is hashed before the lock is taken.
//
// The record is text because jsonb would rewrite what was hashed. STORAGE MAIN
// keeps it in the row, which saves a TOAST lookup on every read.
const Schema = `
CREATE TABLE audit_log (
	seq            bigint PRIMARY KEY,
	occurred_at    timestamptz NOT NULL,
	recorded_at    timestamptz NOT NULL DEFAULT now(),
	event_id       text NOT NULL UNIQUE,
	actor          text NOT NULL,
	action         text NOT NULL,
	subject        text NOT NULL,
	correlation_id text NOT NULL,
	prev_hash      bytea NOT NULL,
	hash           bytea NOT NULL,
	record         text STORAGE MAIN COMPRESSION lz4 NOT NULL
);
CREATE INDEX ON audit_log (actor, occurred_at);
CREATE INDEX ON audit_log (subject);
CREATE INDEX ON audit_log (action);
CREATE INDEX ON audit_log (correlation_id);`

const (
	takeLock = `SELECT pg_advisory_xact_lock(1)`

	// An empty table's head is seq 0 with an empty hash.
	selectHead = `
		SELECT coalesce(seq, 0) AS seq, coalesce(hash, '') AS hash
		FROM (SELECT) AS always LEFT JOIN (SELECT seq, hash FROM audit_log ORDER BY seq DESC LIMIT 1) AS last ON true`

	insertAfterHead = `
		INSERT INTO audit_log (seq, prev_hash, hash, occurred_at, event_id, actor, action, subject, correlation_id, record)
		SELECT seq + 1, hash, sha256(hash || $1), $2, $3, $4, $5, $6, $7, $8 FROM (` + selectHead + `) AS head
		RETURNING seq, hash`
)

var copyColumns = []string{
	"seq", "prev_hash", "hash", "occurred_at", "event_id", "actor", "action", "subject", "correlation_id", "record",
}

// A row is an event that is ready to be chained.
type row struct {
	EventID       string    `json:"event_id"`
	OccurredAt    time.Time `json:"occurred_at"`
	Action        string    `json:"action"`
	Actor         ref       `json:"actor"`
	Subject       ref       `json:"subject"`
	CorrelationID string    `json:"correlation_id"`

	record []byte
	digest [sha256.Size]byte
}

type ref struct {
	ID string `json:"id"`
}

// A head is the last link of the chain.
type head struct {
	Seq  int64  `json:"seq"`
	Hash []byte `json:"hash"`
}

func (h head) next(digest [sha256.Size]byte) head {
	sum := sha256.New()
	sum.Write(h.Hash)
	sum.Write(digest[:])
	return head{h.Seq + 1, sum.Sum(nil)}
}

// insert locks, chains and commits in one round trip, so the lock is never held
// across the network. The lock has a statement of its own because the insert's
// snapshot must be taken after it.
func insert(ctx context.Context, pool *pgxpool.Pool, r row) (head, error) {
	var h head
	var batch pgx.Batch
	batch.Queue(takeLock)
	batch.Queue(insertAfterHead, r.digest[:], r.OccurredAt, r.EventID, r.Actor.ID, r.Action, r.Subject.ID, r.CorrelationID, r.record).
		QueryRow(func(row pgx.Row) error { return row.Scan(&h.Seq, &h.Hash) })
	err := pool.SendBatch(ctx, &batch).Close()
	return h, err
}

// copyIn appends rows in one transaction with COPY.
func copyIn(ctx context.Context, pool *pgxpool.Pool, rows []row) (head, error) {
	var h head
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(takeLock)
		batch.Queue(selectHead).QueryRow(func(row pgx.Row) error { return row.Scan(&h.Seq, &h.Hash) })
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"audit_log"}, copyColumns, pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
			r, prev := rows[i], h.Hash
			h = h.next(r.digest)
			return []any{h.Seq, prev, h.Hash, r.OccurredAt, r.EventID, r.Actor.ID, r.Action, r.Subject.ID, r.CorrelationID, r.record}, nil
		}))
		return err
	})
	return h, err
}

// CheckChain recomputes the chain from the stored records, and returns its length.
func CheckChain(ctx context.Context, conn *pgx.Conn) (int64, error) {
	rows, err := conn.Query(ctx, `SELECT seq, prev_hash, hash, record FROM audit_log ORDER BY seq`)
	if err != nil {
		return 0, err
	}
	var (
		h                  head
		seq                int64
		prev, hash, record []byte
	)
	_, err = pgx.ForEachRow(rows, []any{&seq, &prev, &hash, &record}, func() error {
		next := h.next(sha256.Sum256(record))
		if seq != next.Seq || !bytes.Equal(prev, h.Hash) || !bytes.Equal(hash, next.Hash) {
			return fmt.Errorf("the recipe's chain breaks at row %d", next.Seq)
		}
		h = next
		return nil
	})
	return h.Seq, err
}
