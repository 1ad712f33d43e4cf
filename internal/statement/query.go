package statement

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trilha-audit/trilha/internal/pgurl"
)

// Query runs one SELECT on PostgreSQL, in a read-only transaction, and returns
// its rows as a JSON list for [Read]. It returns once the first row has come. A
// later failure is the reader's error, and leaves the list open, so that it
// cannot pass for a whole one.
//
// url must come from whoever runs this process, never from a request.
func Query(ctx context.Context, url, sql string) (io.ReadCloser, error) {
	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	q := &queryReader{Reader: bufio.NewReader(r), pipe: r, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(q.done)
		w.CloseWithError(explainQuery(writeRows(ctx, conn, sql, w)))
		_ = conn.Close(context.WithoutCancel(ctx)) // Nothing was written to it.
	}()
	if _, err := q.Peek(1); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

type queryReader struct {
	*bufio.Reader
	pipe   io.Closer
	cancel func()
	done   chan struct{}
}

func (q *queryReader) Close() error {
	q.cancel()
	err := q.pipe.Close()
	<-q.done
	return err
}

func writeRows(ctx context.Context, conn *pgx.Conn, sql string, to io.Writer) error {
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
	if err != nil {
		return err
	}
	// The line break ends a comment on the query's last line.
	rows, err := tx.Query(ctx, "SELECT row_to_json(trilha_row.*)::text FROM ("+strings.TrimRight(strings.TrimSpace(sql), ";")+"\n) trilha_row")
	if err != nil {
		return err
	}
	defer rows.Close()
	w := bufio.NewWriterSize(to, 32<<10)
	_ = w.WriteByte('[') // A bufio.Writer keeps its first failure.
	for separator := ""; rows.Next(); separator = ",\n" {
		_, _ = w.WriteString(separator)
		if _, err := w.Write(rows.RawValues()[0]); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_ = w.WriteByte(']')
	return w.Flush()
}

// explainQuery keeps PostgreSQL's message only for the classes of error that
// are about the query's text, since the others may quote a row.
func explainQuery(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return fmt.Errorf("the query failed: %w", err)
	case strings.HasPrefix(failure.Code, "42"), strings.HasPrefix(failure.Code, "25"), strings.HasPrefix(failure.Code, "0A"), strings.HasPrefix(failure.Code, "57"):
		return fmt.Errorf("the query failed: %s; it must be one SELECT that this role may run", failure.Message)
	default:
		return fmt.Errorf("the query failed with SQLSTATE %s; run it in psql to see why", failure.Code)
	}
}
