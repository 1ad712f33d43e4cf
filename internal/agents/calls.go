package agents

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/otlp"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A call starts as what one record says, and absorbs the call's other records.
type call struct {
	indexes []int64 // Its own record is the first.
	eventID string
	at      time.Time
	role    role

	actor, person, agent, tool string
	// personAt is where the record has the person.
	personAt string
	// target is the kind and name of what was called.
	target                 [2]string
	correlationID, traceID string
	spanID, parentSpanID   string
	jobID                  string
	status                 string
	isSampled              bool
	rows, bytesBilled      *int64
	tables                 []string
}

// A role is what a record is to a call.
type role int

const (
	unrelated  role = iota
	gatewayed       // a start, an end or a denial, as the gateway and the middleware write them
	lateResult      // figures that came after the end
	span            // the whole call, as one tracer saw it
)

var callActions = []string{mcprecord.ActionToolCall, mcprecord.ActionResourceRead, mcprecord.ActionPromptGet}

// toolOfKind is what a call that is not to a tool counts under. A resource's address
// often names one customer, so it would make a group of each.
var toolOfKind = map[string]string{"resource": "resources/read", "prompt": "prompts/get"}

func roleOf(tree *jsontree.Node) role {
	switch action := tree.TextAt("action"); {
	case tree.TextAt("source") == otlp.Source && tree.Get("metadata", "otel", "call") != nil:
		return span
	case slices.Contains(callActions, action):
		return gatewayed
	case action == mcprecord.ActionResult:
		return lateResult
	}
	return unrelated
}

// readCall copies what it keeps, since a tree's strings hold on to the whole record.
func readCall(r *trail.Stored) *call {
	tree := &r.Tree
	text := func(path ...string) string { return strings.Clone(tree.TextAt(path...)) }
	c := &call{
		indexes: []int64{r.Entry.Index}, eventID: r.ID(), at: r.Time(), role: roleOf(tree),
		actor: text("actor", "id"), agent: text("agent", "name"), target: [2]string{text("subject", "type"), text("subject", "id")},
		correlationID: text("correlation_id"), traceID: text("trace_id"), status: text("execution", "status"),
		jobID: text("execution", "job_id"), rows: count(tree, "rows"), bytesBilled: count(tree, "bytes_billed"),
	}
	if c.role == span {
		c.target = [2]string{text("metadata", "otel", "call", "type"), text("metadata", "otel", "call", "id")}
		c.spanID, c.parentSpanID = text("metadata", "otel", "span_id"), text("metadata", "otel", "parent_span_id")
		c.isSampled = tree.Get("metadata", "otel", "sampled") != nil
	}
	c.tool = cmp.Or(toolOfKind[c.target[0]], c.target[1])
	for _, party := range []string{"actor", "on_behalf_of"} {
		if kind := tree.TextAt(party, "type"); kind != "service" && kind != "agent" && tree.TextAt(party, "id") != "" {
			c.person, c.personAt = text(party, "id"), "/"+party+"/id"
			break
		}
	}
	for _, table := range tree.ItemsAt("execution", "tables") {
		c.tables = append(c.tables, strings.Clone(table.Text))
	}
	return c
}

func count(tree *jsontree.Node, name string) *int64 {
	if node := tree.Get("execution", name); node != nil {
		if n, err := strconv.ParseInt(node.Text, 10, 64); err == nil {
			return &n
		}
	}
	return nil
}

// absorb takes the figures of a later or inner record of the same call.
func (c *call) absorb(other *call) {
	c.indexes, c.tables = append(c.indexes, other.indexes...), append(c.tables, other.tables...)
	c.rows, c.bytesBilled = cmp.Or(other.rows, c.rows), cmp.Or(other.bytesBilled, c.bytesBilled)
	c.jobID = cmp.Or(other.jobID, c.jobID)
}

// borrow prefers the warehouse's own account of the call's jobs to the tool's.
func (c *call) borrow(costs *reconcile.Costs) {
	label := c.correlationID
	if c.role == span {
		label = "" // It names a conversation, not a call.
	}
	if billed, tables, ok := costs.Of(label, c.jobID); ok {
		c.bytesBilled, c.tables = new(max(billed, 0)), append(c.tables, tables...)
	}
}

// assemble makes calls of records that are in the log's order, and that are all
// there are of their flows or traces.
func assemble(records []*call) []*call {
	var recorded, spans []*call
	for _, c := range records {
		if c.role == span {
			spans = append(spans, c)
		} else {
			recorded = append(recorded, c)
		}
	}
	recorded = pair(recorded)
	return append(recorded, unseenBy(recorded, outermost(spans))...)
}

// pair gives each end to the earliest open start of the same caller and target.
// An end without one, like a denial, is a call by itself.
func pair(records []*call) (calls []*call) {
	type flow struct {
		correlationID, actor string
		target               [2]string
	}
	open, latest := map[flow][]*call{}, map[flow]*call{}
	for _, c := range records {
		f := flow{cmp.Or(c.correlationID, c.eventID), c.actor, c.target}
		switch {
		case c.role == lateResult:
			if latest[f] != nil {
				latest[f].absorb(c)
			}
		case c.status != "started" && c.status != "denied" && len(open[f]) > 0:
			open[f][0].absorb(c)
			open[f][0].status, open[f] = c.status, open[f][1:]
		default:
			if calls, latest[f] = append(calls, c), c; c.status == "started" {
				open[f] = append(open[f], c)
			}
		}
	}
	return calls
}

// outermost folds a span into its parent where both are of one call, as when
// an agent, its MCP client and the server each trace it.
func outermost(spans []*call) (calls []*call) {
	byID := map[[2]string]*call{}
	for _, c := range spans {
		byID[[2]string{c.traceID, c.spanID}] = c
	}
	for _, c := range spans {
		// Only three layers trace a call, so a longer chain is a tool that calls itself, or a loop.
		outer, depth := c, 0
		for ; depth <= maxLayers; depth++ {
			parent := byID[[2]string{outer.traceID, outer.parentSpanID}]
			if parent == nil || parent.target != c.target {
				break
			}
			outer = parent
		}
		if outer == c || depth > maxLayers {
			calls = append(calls, c)
		} else {
			outer.absorb(c)
		}
	}
	return calls
}

const maxLayers = 3

// unseenBy drops one span for each call that a gateway recorded with the same
// trace and tool. They shorten a resource's address in different ways.
func unseenBy(recorded, spans []*call) []*call {
	type place struct{ traceID, tool string }
	seen := map[place]int{}
	for _, c := range recorded {
		seen[place{c.traceID, c.tool}]++
	}
	return slices.DeleteFunc(spans, func(c *call) bool {
		p := place{c.traceID, c.tool}
		seen[p]--
		return seen[p] >= 0
	})
}
