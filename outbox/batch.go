package outbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// stuckAfter is how many failures of one row make a finding: about half a minute's.
const stuckAfter = 5

type row struct {
	ID        int64
	WrittenAt time.Time
	EventID   string
	Action    string
	Event     []byte
	Failures  int
}

// stamp gives the event the id and time that it lacks, the same on every try.
func (r *row) stamp(parser *jsontree.Parser) error {
	tree, err := parser.Parse(r.Event)
	if err != nil || tree.Kind != jsontree.Object {
		_, err = event.Parse(r.Event) // In the server's words.
		return err
	}
	if id := tree.Get("event_id"); id == nil || id.Kind == jsontree.Null || id.Kind == jsontree.String && id.Text == "" {
		tree.Set("event_id", jsontree.NewString(r.EventID))
	}
	if at := tree.Get("occurred_at"); at == nil || at.Kind == jsontree.Null {
		tree.Set("occurred_at", jsontree.NewString(r.WrittenAt.UTC().Format(time.RFC3339Nano)))
	}
	r.Event = tree.AppendCanonical(make([]byte, 0, len(r.Event)+trilha.MaxEventBytes-MaxEventBytes))
	return nil
}

// A batch collects what became of the rows that one transaction has locked.
type batch struct {
	*sweep
	received []int64
	changes  pgx.Batch
}

func (b *batch) deliver(ctx context.Context, rows []row) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout/2) // The rest is for saving.
	defer cancel()
	var parser jsontree.Parser
	stamped := make([]row, 0, len(rows))
	for _, r := range rows {
		if err := r.stamp(&parser); err != nil {
			b.setAside(r, err.Error())
		} else {
			stamped = append(stamped, r)
		}
	}
	return b.send(ctx, stamped)
}

// send returns the first failure that is not the refusal of a row.
func (b *batch) send(ctx context.Context, rows []row) error {
	rows = slices.DeleteFunc(rows, func(r row) bool { return !b.forbidden[r.Action].IsZero() })
	events := make([][]byte, len(rows))
	for i, r := range rows {
		events[i] = r.Event
	}
	_, err := b.Client.RecordJSON(ctx, events...)
	if err == nil {
		for _, r := range rows {
			b.received = append(b.received, r.ID)
		}
		return nil
	}
	position, isRefused := trilha.RefusedEvent(err)
	cause := strings.TrimPrefix(err.Error(), fmt.Sprintf("event %d: ", position))
	switch {
	case !isRefused:
		if len(rows) == 1 && !isOutage(err) {
			b.postpone(rows[0], cause)
		}
		return err
	case statusOf(err) == http.StatusForbidden:
		b.forbid(rows[position], cause)
	default:
		b.setAside(rows[position], cause)
	}
	// The rest goes in halves, or n refusals would send it n times.
	rest := rows[position+1:]
	for _, part := range [][]row{rows[:position], rest[:len(rest)/2], rest[len(rest)/2:]} {
		if err := b.send(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*trilha.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// isOutage reports whether err plainly has nothing to do with what was sent.
func isOutage(err error) bool {
	if problem, ok := errors.AsType[*trilha.Problem](err); ok {
		return problem.Status == http.StatusUnauthorized || problem.Event == nil && errors.Is(err, trilha.ErrUnavailable)
	}
	failed, ok := errors.AsType[*trilha.ConnectionError](err)
	return !ok || !failed.Connected
}

// setAside is only for a row whose own content the server will never take.
func (b *batch) setAside(r row, cause string) {
	b.Log.Warn("a row is set aside", "row", r.ID, "cause", cause)
	b.changes.Queue("UPDATE trilha_outbox.events SET set_aside = true, cause = $2 WHERE NOT set_aside AND id = $1", r.ID, cause)
	b.note(refusedRows, r, cause, r.ID, 1)
}

// postpone is for a row that fails without a verdict, as behind a proxy with a
// size limit. It is tried less and less often, and goes once that is mended.
func (b *batch) postpone(r row, cause string) {
	b.changes.Queue(`UPDATE trilha_outbox.events
		SET failures = failures + 1, cause = $2, retry_at = clock_timestamp() + interval '1 second' * 2 ^ least(failures + 1, 8)
		WHERE NOT set_aside AND id = $1`, r.ID, cause)
	if r.Failures+1 == stuckAfter {
		b.note(stuckRows, r, cause, r.ID, 1)
	}
}

// forbid leaves an action's rows as they are, for a relay with a better token.
func (b *batch) forbid(r row, cause string) {
	b.Log.Error("the token may not record an action, so its rows wait", "action", r.Action, "cause", cause)
	b.forbidden[r.Action] = time.Now().Add(forbiddenFor)
	b.note(forbiddenActions, r, cause, r.Action, 0)
}

// note passes over a row that was noted for this cause before: it is the same problem.
func (b *batch) note(kind string, r row, cause string, key any, rowCount int) {
	b.changes.Queue(`WITH new AS (
			INSERT INTO trilha_outbox.troubles VALUES ($2, hashtextextended($3, 0)) ON CONFLICT DO NOTHING RETURNING noted_at
		) INSERT INTO trilha_outbox.notes (noted_at, kind, subject, cause, keys, row_count)
		SELECT noted_at, $1, 'trilha_outbox.events', $3, $4, $5 FROM new`, kind, r.ID, cause, []any{key}, rowCount)
}

// save deletes the rows that have a receipt, and with them the notes of the changes that they account for.
func (b *batch) save(ctx context.Context, tx pgx.Tx) error {
	b.changes.Queue("DELETE FROM trilha_outbox.troubles WHERE row_id = ANY ($1)", b.received)
	b.changes.Queue(`WITH delivered AS (DELETE FROM trilha_outbox.events WHERE NOT set_aside AND id = ANY ($1) RETURNING xid)
		DELETE FROM trilha_outbox.notes WHERE kind = 'change' AND xid = ANY (ARRAY(SELECT xid FROM delivered))`, b.received)
	return tx.SendBatch(ctx, &b.changes).Close()
}
