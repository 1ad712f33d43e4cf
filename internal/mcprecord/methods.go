package mcprecord

import "strings"

// An evidence is how much is recorded of a request.
type evidence int

const (
	// beforeAndAfter is for what may run something, as an unknown method may.
	beforeAndAfter evidence = iota
	// after is for what only returns data.
	after
	// ifNotable is for the protocol's housekeeping, which is recorded only if it
	// fails or carries an identifier.
	ifNotable
)

// A methodRule says how a method's requests are recorded.
type methodRule struct {
	evidence evidence
	// action and subjectType are set for calls.
	action, subjectType string
	// nameKey is the parameter that names what the request is about.
	nameKey string
}

const (
	methodCallTool = "tools/call"
	methodElicit   = "elicitation/create"
	keyTaskID      = "taskId"
)

var methodRules = map[string]methodRule{
	methodCallTool:   {action: ActionToolCall, subjectType: "tool", nameKey: "name"},
	"prompts/get":    {action: ActionPromptGet, subjectType: "prompt", nameKey: "name"},
	"resources/read": {action: ActionResourceRead, subjectType: "resource", nameKey: "uri"},

	"tasks/update": {nameKey: keyTaskID},
	"tasks/cancel": {nameKey: keyTaskID},
	"tasks/get":    {evidence: after, nameKey: keyTaskID},
	"tasks/result": {evidence: after, nameKey: keyTaskID},

	"tasks/list":               {evidence: after},
	"tools/list":               {evidence: after},
	"prompts/list":             {evidence: after},
	"resources/list":           {evidence: after},
	"resources/templates/list": {evidence: after},

	"initialize":            {evidence: ifNotable},
	"server/discover":       {evidence: ifNotable},
	"ping":                  {evidence: ifNotable},
	"logging/setLevel":      {evidence: ifNotable},
	"resources/subscribe":   {evidence: ifNotable},
	"resources/unsubscribe": {evidence: ifNotable},
	"subscriptions/listen":  {evidence: ifNotable},
}

func ruleOf(method string) methodRule { return methodRules[method] }

func (r methodRule) isCall() bool { return r.action != "" }

// IsNotification reports whether a method is one that gets no answer.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// isHousekeeping reports whether a notification, or a server's request, is of a
// kind that neither runs anything nor has a place for data.
func isHousekeeping(m *Message) bool {
	switch m.Method {
	case "ping", "notifications/initialized", "notifications/subscriptions/acknowledged":
		return true
	case "notifications/progress":
		return m.params.Get("message") == nil
	case "notifications/cancelled":
		return m.params.Get("reason") == nil
	}
	return IsNotification(m.Method) && strings.HasSuffix(m.Method, "/list_changed")
}
