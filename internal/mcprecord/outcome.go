package mcprecord

import (
	"cmp"
	"strconv"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// The statuses that end a call.
const (
	StatusOK        = "ok"
	StatusError     = "error"
	StatusCancelled = "cancelled"
	StatusUnknown   = "unknown"
	statusDenied    = "denied"
	statusStarted   = "started"
)

// maxTables keeps a report within a record's size.
const maxTables = 1000

// An outcome is how a request ended, with what the client is about to be given.
type outcome struct {
	trilha.Execution
	// content is hashed and searched, and never kept. Nil is nothing to deliver.
	content    rawjson.Value
	members    rawjson.Object
	resultType string
	// unread are the reported fields that had the wrong type.
	unread []string
}

// outcomeOf reads an object that has a result or an error: a response, or a task.
func outcomeOf(holder rawjson.Object) outcome {
	if failure := holder.Get("error"); failure != nil {
		// The message stays out of the record, since it may quote data.
		o := outcome{content: failure, members: failure.Object()}
		code, _ := strconv.Atoi(string(o.members.Get("code")))
		o.Status, o.Error = StatusError, "JSON-RPC error "+strconv.Itoa(code)
		return o
	}
	o := outcomeWith(StatusOK, holder.Get("result"))
	switch {
	case o.members.Get("inputRequests") != nil, o.members.Get("requestState") != nil, o.members.Get("resultType").Text() == "input_required":
		o.resultType = "input_required"
	case o.members.Get("isError").Kind() == 't':
		o.Status, o.Error = StatusError, "the tool reported an error"
	}
	o.readReport(o.members.Get("_meta").Object().Get(MetaExecution).Object())
	return o
}

func outcomeWith(status string, content rawjson.Value) outcome {
	return outcome{Execution: trilha.Execution{Status: status}, content: content, members: content.Object()}
}

func ending(status, why string) outcome {
	return outcome{Execution: trilha.Execution{Status: status, Error: why}}
}

// hash leaves out what a server's SDK adds to a result after its middleware has seen it.
func (o *outcome) hash() (string, error) {
	members := o.members.Without("_meta", "resultType")
	if o.content.Kind() != '{' {
		members = rawjson.Object{{Name: "value", Value: o.content}}
	}
	sum, err := members.Hash()
	return "sha256:" + sum, err
}

// readReport never fails: a tool's slip must not cost the call its record.
func (o *outcome) readReport(report rawjson.Object) {
	for _, member := range report {
		value, ok := member.Value, member.Value.Kind() == '"'
		switch member.Name {
		case "query":
			o.Query = value.Text()
		case "job_id":
			o.JobID = value.Text()
		case "metric_version":
			o.MetricVersion = value.Text()
		case "rows":
			o.Rows, ok = count(value)
		case "bytes_billed":
			o.BytesBilled, ok = count(value)
		case "tables":
			o.Tables, ok = texts(value)
		default:
			ok = false
		}
		if !ok && value.Kind() != 'n' && len(o.unread) < 10 {
			o.unread = append(o.unread, scrubbed(member.Name))
		}
	}
}

// count also takes digits in a string, which is how BigQuery's API gives them.
func count(value rawjson.Value) (*int64, bool) {
	n, err := strconv.ParseUint(cmp.Or(value.Text(), string(value)), 10, 63)
	if err != nil {
		return nil, false
	}
	return new(int64(n)), true
}

func texts(value rawjson.Value) (list []string, ok bool) {
	for item := range value.Items() {
		if value.Kind() != '[' || item.Kind() != '"' || len(list) == maxTables {
			return list, false
		}
		list = append(list, item.Text())
	}
	return list, value.Kind() == '['
}

// fitted returns e within a record's limits.
func fitted(e trilha.Execution) trilha.Execution {
	e.Query, e.JobID, e.MetricVersion = shorten(e.Query, maxQueryBytes), identifier(e.JobID), scrubbed(e.MetricVersion)
	for i, table := range e.Tables {
		e.Tables[i] = identifier(table)
	}
	return e
}
