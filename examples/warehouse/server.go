package main

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/mcpaudit"
)

type query struct {
	SQL string `json:"sql"`
}

type table struct {
	Rows []map[string]any `json:"rows"`
}

// newServer returns an MCP server with one tool, whose every call is recorded under the person's name.
func newServer(db *pgxpool.Pool, trail *trilha.Client, person string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "warehouse", Version: "1"}, nil)
	tool := &mcp.Tool{Name: "run_sql", Description: "Runs a read-only SQL query."}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, table, error) {
		result, err := read(ctx, db, q.SQL)
		if err == nil {
			mcpaudit.Report(ctx, mcpaudit.Usage{Query: q.SQL, Rows: new(int64(len(result.Rows)))})
		}
		return nil, result, err
	})
	mcpaudit.Install(server, trail, mcpaudit.Options{
		Name:        "warehouse",
		LocalPerson: person, // Over HTTP, the person comes from the caller's token instead.
		IDColumns:   []string{"customer_id"},
	})
	return server
}

// read runs any query that an agent writes, so a real server connects as a role that can only SELECT.
func read(ctx context.Context, db *pgxpool.Pool, sql string) (result table, err error) {
	err = pgx.BeginTxFunc(ctx, db, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		rows, err := tx.Query(ctx, sql)
		if err != nil {
			return err
		}
		result.Rows, err = pgx.CollectRows(rows, pgx.RowToMap)
		return err
	})
	return result, err
}
