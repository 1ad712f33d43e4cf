package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Status counts the rows of an outbox.
type Status struct {
	// Waiting rows are to be delivered. Failing counts those of them that have failed alone.
	Waiting int64 `json:"waiting"`
	Failing int64 `json:"failing"`
	// SetAside rows were refused, and stay until they are retried or discarded.
	SetAside int64 `json:"set_aside"`
	// OldestSeconds is how long ago the first waiting row was written.
	OldestSeconds float64 `json:"oldest_seconds"`
}

// ReadStatus counts the rows. A growing OldestSeconds means that no relay is delivering them.
func ReadStatus(ctx context.Context, db *pgxpool.Pool) (s Status, err error) {
	err = operate(ctx, db, "", func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT count(*) FILTER (WHERE NOT set_aside), count(*) FILTER (WHERE NOT set_aside AND failures > 0),
			count(*) FILTER (WHERE set_aside), coalesce(extract(epoch FROM clock_timestamp() - min(written_at) FILTER (WHERE NOT set_aside)), 0)::float8
			FROM trilha_outbox.events`).Scan(&s.Waiting, &s.Failing, &s.SetAside, &s.OldestSeconds)
	})
	return s, err
}

// A Row was set aside, or keeps failing.
type Row struct {
	ID        int64     `json:"id"`
	WrittenAt time.Time `json:"written_at"`
	EventID   string    `json:"event_id"`
	Action    string    `json:"action"`
	SetAside  bool      `json:"set_aside"`
	Cause     string    `json:"cause"`
}

// ListRows returns up to limit of the rows that were set aside or keep failing, oldest first.
func ListRows(ctx context.Context, db *pgxpool.Pool, limit int) (rows []Row, err error) {
	err = operate(ctx, db, "", func(tx pgx.Tx) error {
		result, _ := tx.Query(ctx, "SELECT id, written_at, event_id, action, set_aside, cause FROM trilha_outbox.events WHERE cause IS NOT NULL ORDER BY id LIMIT $1", limit)
		rows, err = pgx.CollectRows(result, pgx.RowToStructByPos[Row])
		return err
	})
	return rows, err
}

// ReadRow returns the event of a listed row as it was written, unmasked.
func ReadRow(ctx context.Context, db *pgxpool.Pool, id int64) (event []byte, err error) {
	err = operate(ctx, db, "", func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT event FROM trilha_outbox.events WHERE cause IS NOT NULL AND id = $1", id).Scan(&event)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNotListed(id)
	}
	return event, err
}

func errNotListed(id int64) error {
	return fmt.Errorf(`row %d is neither set aside nor failing; "trilha relay list" shows those that are`, id)
}

// A Selection is some of the listed rows.
type Selection struct {
	// IDs must all be listed, or nothing is done.
	IDs []int64
	// AllSetAside adds every row that was set aside.
	AllSetAside bool
}

const selected = "cause IS NOT NULL AND (id = ANY ($1) OR set_aside AND $2)"

// Retry hands rows back to the relay, and returns their number.
func Retry(ctx context.Context, db *pgxpool.Pool, rows Selection) (int, error) {
	return rows.change(ctx, db, `UPDATE trilha_outbox.events SET set_aside = false, failures = 0, retry_at = '-infinity', cause = NULL
		WHERE `+selected+" RETURNING id")
}

// Discard deletes rows for ever, and returns their number. A relay then raises
// a finding with the database user and the reason.
func Discard(ctx context.Context, db *pgxpool.Pool, rows Selection, reason string) (int, error) {
	if reason == "" || len(reason) > 1000 {
		return 0, errors.New("discarding needs a reason, of up to 1,000 bytes")
	}
	return rows.change(ctx, db, `WITH discarded AS (DELETE FROM trilha_outbox.events WHERE `+selected+` RETURNING id), forgotten AS (
			DELETE FROM trilha_outbox.troubles USING discarded WHERE row_id = id
		), noted AS (
			INSERT INTO trilha_outbox.notes (kind, subject, cause, row_count, keys)
			SELECT $3, 'trilha_outbox.events', trilha_outbox.database_user() || ': ' || $4, 1, jsonb_build_array(id) FROM discarded
		) SELECT id FROM discarded`, discardedRows, reason)
}

func (s Selection) change(ctx context.Context, db *pgxpool.Pool, statement string, args ...any) (int, error) {
	var changed []int64
	err := operate(ctx, db, "", func(tx pgx.Tx) (err error) {
		result, _ := tx.Query(ctx, statement, append([]any{s.IDs, s.AllSetAside}, args...)...)
		if changed, err = pgx.CollectRows(result, pgx.RowTo[int64]); err != nil {
			return err
		}
		slices.Sort(changed)
		for _, id := range s.IDs {
			if _, found := slices.BinarySearch(changed, id); !found {
				return errNotListed(id)
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(changed), nil
}
