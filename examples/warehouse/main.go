// Warehouse is an MCP server over PostgreSQL, and a stand-in for the agent that
// calls it for Ana. It prints the agent's answer, with the id of the call behind it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/mcpaudit"
)

const debts = `CREATE TABLE debts (customer_id, cpf, days_late) AS VALUES
	('cli_8821', '529.982.247-25', 45), ('cli_3007', '111.444.777-35', 3), ('cli_5150', '390.533.447-05', 61)`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(ctx, debts); err != nil {
		return err
	}
	trail, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		return err
	}
	defer trail.Close()

	serverEnd, agentEnd := mcp.NewInMemoryTransports()
	if _, err := newServer(db, trail, "ana").Connect(ctx, serverEnd, nil); err != nil {
		return err
	}
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "analyst-agent", Version: "1"}, nil).Connect(ctx, agentEnd, nil)
	if err != nil {
		return err
	}
	result, err := agent.CallTool(ctx, &mcp.CallToolParams{
		Name: "run_sql", Arguments: query{SQL: "SELECT customer_id, cpf FROM debts WHERE days_late > 30"},
	})
	if err != nil {
		return err
	}
	// An agent that shows the call's id beside its answer makes the answer traceable.
	fmt.Printf("More than 30 days late: %s\nSource: %s\n", result.Content[0].(*mcp.TextContent).Text, result.Meta[mcpaudit.CallIDKey])
	return agent.Close()
}
