// Calls one tool with the official TypeScript client, and prints its result.
// Usage: node client.js REVISION TOOL ARGUMENTS (URL | COMMAND...)
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'

const [revision, name, toolArguments, target, ...args] = process.argv.slice(2)
const tasks = new TasksClientExtension()
const client = new Client(
  { name: 'typescript-client', version: '1.0.0' },
  {
    extensions: [tasks],
    capabilities: { elicitation: {} },
    versionNegotiation: { mode: revision >= '2026-07-28' ? { pin: revision } : 'legacy' },
  },
)
const acceptance = { action: 'accept', content: { name: 'Ana' } }
client.setRequestHandler('elicitation/create', async () => acceptance)

const headers = { Authorization: `Bearer ${process.env.TRILHA_TOKEN}` }
await client.connect(
  target.startsWith('http')
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
    : new StdioClientTransport({ command: target, args, env: process.env }),
)
await client.listTools()
const { result, task } = await tasks.callTool({ name, arguments: JSON.parse(toolArguments) })
if (task) {
  const onUpdate = ({ status }) => status === 'input_required' && tasks.update(task.taskId, { confirm: acceptance })
  const done = await tasks.waitFor(task.taskId, { pollIntervalMs: 10, onUpdate })
  console.log(JSON.stringify({ ...done.result, _meta: task._meta }))
} else {
  console.log(JSON.stringify(result))
}
await client.close()
