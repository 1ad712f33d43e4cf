// Package mcprecord turns MCP messages into Trilha's records, for the gateway,
// the stdio wrapper and the mcpaudit middleware alike. It knows the protocol's
// messages and no transport. docs/mcp.md describes the records.
//
// Its one rule: a message may be passed on only after the function that was
// given it has returned no error.
package mcprecord

// The actions of calls. A call has one record that starts it and one that ends
// it, or one alone that denies it.
const (
	ActionToolCall     = "mcp.tool_call"
	ActionResourceRead = "mcp.resource_read"
	ActionPromptGet    = "mcp.prompt_get"
)

// The actions of records that are not calls.
const (
	// ActionRequest is any other request from a client, such as a list.
	ActionRequest = "mcp.request"
	// ActionMessage is a server's own request or notification, or news of a task.
	ActionMessage = "mcp.message"
	// ActionElicitation is a question put to a person, or their answer.
	ActionElicitation = "mcp.elicitation"
	// ActionResult is a result that came late, or again.
	ActionResult = "mcp.result"
	// ActionSeen holds identifiers that did not fit in another record.
	ActionSeen = "mcp.seen"
)

// Trilha's keys in a message's _meta.
const (
	// MetaCallID gives a call's id to the tool, and to the client.
	MetaCallID = "io.github.trilha-audit/call-id"
	// MetaExecution is where a result reports its query, rows and cost.
	MetaExecution = "io.github.trilha-audit/execution"
)

// JobLabel is the key of the BigQuery job label whose value is a call's id.
const JobLabel = "trilha_call"
