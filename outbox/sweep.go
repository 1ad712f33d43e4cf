package outbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	maxBatchRows = 2000
	// A batch ends with the row that takes it past maxBatchBytes.
	maxBatchBytes = 4 << 20
	// restartEvery is how long a backlog can keep a late commit waiting.
	restartEvery = 10 * time.Second
	// forbiddenFor is how long the token is believed to lack an action.
	forbiddenFor = time.Hour
)

// A sweep walks the outbox in batches, again and again. Its position only saves
// work: each pass starts from the first row, since transactions commit out of order.
type sweep struct {
	Relay
	after     int64
	restartAt time.Time
	hasFailed bool // in this pass
	// limit halves with each failure, which narrows it down to the row that causes it, if one does.
	limit int
	// forbidden has the actions that the token may not record, and when to try them again.
	forbidden map[string]time.Time
	delivered int
}

func newSweep(r Relay) *sweep {
	return &sweep{Relay: r, limit: maxBatchRows, forbidden: map[string]time.Time{}}
}

// step delivers one batch. More is false once a whole pass has met no failure.
func (s *sweep) step(ctx context.Context) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var rows []row
	var sendErr error
	b := batch{sweep: s}
	err = transact(ctx, s.DB, byIndex, func(tx pgx.Tx) (err error) {
		if rows, more, err = s.claim(ctx, tx); err == nil && len(rows) == 0 && s.after > 0 {
			// An empty end of a pass must not look like the end of an outage.
			s.after = 0
			rows, more, err = s.claim(ctx, tx)
		}
		if err != nil || len(rows) == 0 {
			return err
		}
		// What was done before a failure is saved too.
		sendErr = b.deliver(ctx, rows)
		return b.save(ctx, tx)
	})
	if err != nil {
		return true, errors.Join(sendErr, explain(err, "--relay"))
	}
	s.delivered += len(b.received)

	if sendErr == nil {
		s.limit = min(2*s.limit, maxBatchRows)
	} else {
		s.hasFailed, s.restartAt = true, time.Now().Add(restartEvery)
		if len(rows) > 1 {
			s.limit = len(rows) / 2
		}
	}
	// Even after a failure it moves on, so that no row blocks those behind it.
	if s.after = 0; more && time.Now().Before(s.restartAt) {
		s.after = rows[len(rows)-1].ID
	}
	return more || s.hasFailed, sendErr
}

// claim locks the next rows until tx ends. Other relays pass over them.
func (s *sweep) claim(ctx context.Context, tx pgx.Tx) (rows []row, more bool, err error) {
	if now := time.Now(); s.after == 0 {
		s.hasFailed, s.restartAt = false, now.Add(restartEvery)
		maps.DeleteFunc(s.forbidden, func(_ string, until time.Time) bool { return now.After(until) })
	}
	result, _ := tx.Query(ctx, `
		SELECT id, written_at, event_id, action, event, failures FROM (
			SELECT *, sum(octet_length(event)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(event) AS bytes_before FROM (
				SELECT * FROM trilha_outbox.events
				WHERE NOT set_aside AND id > $1 AND retry_at <= now() AND action <> ALL ($2)
				ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED
			) locked
		) measured WHERE bytes_before < $4`,
		s.after, slices.AppendSeq([]string{}, maps.Keys(s.forbidden)), s.limit, maxBatchBytes)
	if rows, err = pgx.CollectRows(result, pgx.RowToStructByPos[row]); err != nil {
		return nil, false, err
	}
	size := 0
	for i, r := range rows {
		// A row that has failed goes alone.
		if r.Failures > 0 {
			return rows[:max(i, 1)], true, nil
		}
		size += len(r.Event)
	}
	return rows, len(rows) == s.limit || size >= maxBatchBytes, nil
}
