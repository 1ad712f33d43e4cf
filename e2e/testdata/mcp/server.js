// A stdio server that reports its query as docs/mcp.md shows, and has a tool that is a task.
import { McpServer } from '@modelcontextprotocol/server'
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

serveStdio(() => {
  const store = new InMemoryTaskStore()
  const tasks = new TasksExtension(store)
  const server = new McpServer({ name: 'warehouse', version: '1.0.0' }, { extensions: [tasks] })
  server.registerTool('export', { inputSchema: z.object({}) }, async (_, ctx) => {
    const task = await tasks.create(ctx)
    const work = store.handle(task.taskId)
    const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } }
    work
      .requireInput({ confirm: { method: 'elicitation/create', params: { message: 'Export it?', requestedSchema } } })
      .then(() => work.complete({ content: [{ type: 'text', text: 'CPF 529.982.247-25' }] }))
    return task
  })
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
