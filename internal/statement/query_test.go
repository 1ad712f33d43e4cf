package statement_test

import (
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/statement"
)

func TestQuery(t *testing.T) {
	db := pgtest.New(t)
	pgtest.Exec(t, db.URL, "CREATE TABLE paid (id text, amount numeric, at timestamptz)", "CREATE SEQUENCE numbers",
		"INSERT INTO paid VALUES ('A', 1.234, '2026-02-01 01:00Z'), ('Maria', -9007199254740993.01, '2026-02-01 12:00Z')")
	run := func(url, sql string) (*statement.Statement, error) {
		rows, err := statement.Query(t.Context(), url, sql)
		if err != nil {
			return nil, err
		}
		defer func() { must(0, rows.Close()) }()
		return statement.Read(rows, statement.Layout{IDColumn: "id", AmountColumn: "amount", DateColumn: "at"}, brazil)
	}
	for _, sql := range []string{"SELECT * FROM paid ORDER BY id;\n", "WITH p AS (TABLE paid) SELECT * FROM p ORDER BY id -- all of them"} {
		s := must(run(db.URL, sql))
		if got := rowsOf(s) + " " + s.Since + " " + s.Until; got != "A=1.234 Maria=9007199254740993.01 2026-01-31 2026-02-02" {
			t.Errorf("got %s", got)
		}
	}
	for sql, want := range map[string]string{
		"SELECT * FROM paid WHERE false":          "no rows",
		"SELECT * FROM unpaid":                    `"unpaid" does not exist`,
		"DELETE FROM paid RETURNING *":            "one SELECT",
		"SELECT nextval('numbers') id":            "read-only",
		"SELECT id::int FROM paid WHERE id > 'B'": "SQLSTATE 22P02",
		// It fails after many rows have been sent.
		"SELECT n id, 1 / (50000 - n) amount, now() at FROM generate_series(1, 50000) n": "SQLSTATE 22012",
	} {
		if _, err := run(db.URL, sql); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Maria") {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
	if _, err := run("postgres://user:hunter2@127.0.0.1:port/db", "TABLE paid"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad URL: %v", err)
	}
}
