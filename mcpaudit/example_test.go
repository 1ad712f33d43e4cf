package mcpaudit_test

import (
	"context"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/mcpaudit"
)

func ExampleInstall() {
	client, err := trilha.NewClient(trilha.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "warehouse"}, nil)
	mcpaudit.Install(server, client, mcpaudit.Options{LocalPerson: "ana"})

	type input struct {
		SQL string `json:"sql"`
	}
	mcp.AddTool(server, &mcp.Tool{Name: "run_sql"}, func(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		labels := map[string]string{mcpaudit.JobLabel: mcpaudit.CallID(ctx)}
		rows := runQuery(in.SQL, labels)
		mcpaudit.Report(ctx, mcpaudit.Usage{Query: in.SQL, Rows: new(int64(len(rows)))})
		return nil, map[string]any{"rows": rows}, nil
	})
	log.Fatal(server.Run(context.Background(), &mcp.StdioTransport{}))
}

func runQuery(string, map[string]string) (rows []map[string]any) { return nil }
