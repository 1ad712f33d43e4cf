package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha"
)

const reportsPerStep = 100

// sumUp turns notes into reports. A change counts only if its transaction left
// no event: both became visible in one commit, and both are deleted in one.
//
// A problem is reported once it has been quiet for 10 seconds, so that a
// migration of many commits is one finding, or else after 5 minutes. One that
// keeps coming back waits twice as long each time, up to an hour.
const sumUp = `
	WITH pending AS (
		SELECT xid, id, kind, subject, cause, noted_at FROM trilha_outbox.notes n
		WHERE NOT EXISTS (SELECT FROM trilha_outbox.events e WHERE e.xid = n.xid AND n.kind = 'change')
	), paced AS (
		SELECT kind, subject, cause, max(made_at) + least(interval '5 seconds' * 2 ^ least(count(*), 10), interval '1 hour') AS not_before
		FROM trilha_outbox.reports WHERE made_at >= now() - interval '1 day' GROUP BY kind, subject, cause
	), ripe AS (
		SELECT kind, subject, cause FROM pending LEFT JOIN paced USING (kind, subject, cause)
		GROUP BY kind, subject, cause
		HAVING $1 OR now() >= greatest(max(not_before), least(max(noted_at) + interval '10 seconds', min(noted_at) + interval '5 minutes'))
	), taken AS (
		DELETE FROM trilha_outbox.notes n USING pending p JOIN ripe USING (kind, subject, cause)
		WHERE (n.xid, n.id) = (p.xid, p.id) RETURNING n.*
	)
	INSERT INTO trilha_outbox.reports (kind, subject, cause, first_at, last_at, commits, operations, row_count, keys, is_personal)
	SELECT kind, subject, cause, min(noted_at), max(noted_at), count(DISTINCT xid),
		array_agg(DISTINCT operation) FILTER (WHERE operation IS NOT NULL), sum(row_count),
		jsonb_path_query_array(jsonb_path_query_array(jsonb_agg(keys ORDER BY id) FILTER (WHERE keys IS NOT NULL AND place <= 100), '$[*][*]'), '$[0 to 99]'),
		bool_or(is_personal)
	FROM (SELECT *, row_number() OVER (PARTITION BY kind, subject, cause ORDER BY id) AS place FROM taken) numbered
	GROUP BY kind, subject, cause`

// report raises the findings that are due, or with atOnce all that there are.
func (r Relay) report(ctx context.Context, atOnce bool) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var reports []report
	// Apart, since the application's writes to a partition wait for the commit.
	adoptErr := r.execute(ctx, "SELECT trilha_outbox.adopt_partitions()")
	err = operate(ctx, r.DB, "", func(tx pgx.Tx) (err error) {
		var statements pgx.Batch
		// Its lock lasts until the commit, and keeps two relays from splitting a problem.
		statements.Queue("SELECT trilha_outbox.check_triggers()")
		statements.Queue("DELETE FROM trilha_outbox.reports WHERE is_sent AND NOT will_settle AND made_at < now() - interval '1 day'")
		statements.Queue(byHash)
		if err := tx.SendBatch(ctx, &statements).Close(); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, sumUp, atOnce); err != nil {
			return err
		}
		result, _ := tx.Query(ctx, `SELECT id::text, current_database(), kind, subject, cause, first_at, last_at, commits, operations, row_count, keys, is_personal
			FROM trilha_outbox.reports WHERE NOT is_sent ORDER BY made_at, first_at LIMIT $1`, reportsPerStep)
		reports, err = pgx.CollectRows(result, pgx.RowToStructByPos[report])
		return err
	})
	if errors.Is(err, errNoOutbox) {
		err = errors.Join(err, r.raiseDropped(ctx))
	}
	if err != nil {
		return false, err
	}
	// One at a time, so that one that fails holds no other back.
	for _, report := range reports {
		failure := r.raise(ctx, report)
		if err = cmp.Or(failure, err); failure != nil && isOutage(failure) {
			break
		}
	}
	if err != nil {
		return len(reports) == reportsPerStep, err
	}
	more, err = r.settle(ctx)
	return more || len(reports) == reportsPerStep, cmp.Or(err, adoptErr)
}

// settle ends the findings whose rows have all been delivered or discarded.
func (r Relay) settle(ctx context.Context) (more bool, err error) {
	var ids []string
	err = transact(ctx, r.DB, "", func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT ARRAY(SELECT id::text FROM trilha_outbox.reports WHERE will_settle AND NOT EXISTS (
			SELECT FROM trilha_outbox.troubles WHERE noted_at BETWEEN first_at AND last_at AND cause_hash = hashtextextended(cause, 0)
		) LIMIT $1)`, reportsPerStep).Scan(&ids)
	})
	if err != nil || len(ids) == 0 {
		return false, err
	}
	var ended trilha.FindingsReport
	for _, id := range ids {
		ended.Settle = append(ended.Settle, trilha.FindingKey{Kind: trilha.FindingOutboxRefused, Key: id})
	}
	if _, err := r.Client.ReportFindings(ctx, ended); err != nil {
		return false, err
	}
	return len(ids) == reportsPerStep, r.execute(ctx, "UPDATE trilha_outbox.reports SET will_settle = false WHERE id = ANY ($1::uuid[])", ids)
}

// announce tells the server that this outbox has a relay, so that it can miss it.
func (r Relay) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var served trilha.Outbox
	err := operate(ctx, r.DB, "", func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT id::text, current_database() FROM trilha_outbox.versions WHERE version = 1").Scan(&served.ID, &served.Database)
	})
	if err == nil {
		_, err = r.Client.ReportFindings(ctx, trilha.FindingsReport{Relaying: served})
	}
	return err
}

func (r Relay) execute(ctx context.Context, statement string, args ...any) error {
	return transact(ctx, r.DB, "", func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, statement, args...)
		return err
	})
}

// raiseDropped has nowhere to note that it has run, so its key is the day.
func (r Relay) raiseDropped(ctx context.Context) error {
	database := r.DB.Config().ConnConfig.Database
	_, err := r.Client.ReportFindings(ctx, trilha.FindingsReport{Raise: []trilha.ReportedFinding{{
		Kind: trilha.FindingTriggerMissing, Key: fmt.Sprint("dropped ", database, " ", time.Now().UTC().Format(time.DateOnly)), Ref: "trilha_outbox",
		Detail: fmt.Sprintf("The outbox of the database %s was dropped, with any undelivered events and all the triggers of its watch.", database),
	}}})
	return err
}

// raise may run twice for a report, whose id is the finding's key.
func (r Relay) raise(ctx context.Context, report report) error {
	finding, err := report.finding()
	if err != nil {
		return err
	}
	if _, err := r.Client.ReportFindings(ctx, trilha.FindingsReport{Raise: []trilha.ReportedFinding{finding}}); err != nil {
		return err
	}
	r.Log.Warn("raised a finding", "kind", finding.Kind, "about", finding.Ref)
	// Each time, so that a finding that another relay has just settled is settled again.
	willSettle := finding.Kind == trilha.FindingOutboxRefused && report.Kind != discardedRows
	return r.execute(ctx, "UPDATE trilha_outbox.reports SET is_sent = true, keys = NULL, will_settle = $2 WHERE id = $1", report.ID, willSettle)
}
