// A stdio server that reports its query as docs/mcp.md shows.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

serveStdio(() => {
  const server = new McpServer({ name: 'warehouse', version: '1.0.0' })
  server.registerTool('run_sql', { inputSchema: z.object({ sql: z.string() }) }, async ({ sql }, ctx) => {
    const callId = ctx.mcpReq._meta['io.github.trilha-audit/call-id']
    const rows = [{ cpf: '52998224725', token_seen: 'TRILHA_TOKEN' in process.env }]
    return {
      content: [{ type: 'text', text: JSON.stringify(rows) }],
      _meta: {
        'io.github.trilha-audit/execution': { query: sql, job_id: `job_${callId}`, rows: rows.length, bytes_billed: '10485760' },
      },
    }
  })
  return server
})
