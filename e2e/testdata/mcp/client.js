// Calls one tool with the official TypeScript client, and prints its result.
// Usage: node client.js REVISION TOOL ARGUMENTS (URL | COMMAND...)
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'

const [revision, name, toolArguments, target, ...args] = process.argv.slice(2)
const client = new Client(
  { name: 'typescript-client', version: '1.0.0' },
  {
    capabilities: { elicitation: {} },
    versionNegotiation: { mode: revision >= '2026-07-28' ? { pin: revision } : 'legacy' },
  },
)
client.setRequestHandler('elicitation/create', async () => ({ action: 'accept', content: { name: 'Ana' } }))

const headers = { Authorization: `Bearer ${process.env.TRILHA_TOKEN}` }
await client.connect(
  target.startsWith('http')
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
    : new StdioClientTransport({ command: target, args, env: process.env }),
)
await client.listTools()
console.log(JSON.stringify(await client.callTool({ name, arguments: JSON.parse(toolArguments) })))
await client.close()
