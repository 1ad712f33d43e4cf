package statement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// A Job is a row of BigQuery's INFORMATION_SCHEMA.JOBS.
type Job struct {
	// Call is the value of its label, or of its script's.
	Call string
	// Script is the number of the job that it is a part of, or else its own.
	Script int
	// BytesBilled leaves out what its parts were billed, which BigQuery repeats.
	BytesBilled int64
	// NeedsEvent is false for a job that a person ran under their own name.
	NeedsEvent, HasFailed bool

	tables unique.Handle[string]
}

// Tables returns those that the job read, each as project.dataset.table.
func (j Job) Tables() []string {
	return slices.DeleteFunc(strings.Split(j.tables.Value(), "\n"), func(table string) bool { return table == "" })
}

func (b *builder) addJob(line int, cells []cell) error {
	bad := func(column string) error {
		return invalid("%s in %s %d is not as BigQuery gives it; export as JSON, or in CSV write a list with TO_JSON_STRING", column, b.Place(), line)
	}
	job := Job{Script: len(b.Jobs), NeedsEvent: b.needsEvent(cells[accountCell].Text)}
	labels, ok := nested(cells[labelsCell])
	if !ok {
		return bad("labels")
	}
	job.Call = strings.Clone(labelOf(&labels, cmp.Or(b.layout.Label, mcprecord.JobLabel)))
	referenced, ok := nested(cells[tablesCell])
	if !ok {
		return bad("referenced_tables")
	}
	var tables []string
	for _, table := range referenced.Items {
		tables = append(tables, cmp.Or(table.Text, table.TextAt("project_id")+"."+table.TextAt("dataset_id")+"."+table.TextAt("table_id")))
	}
	job.tables = unique.Make(strings.Join(tables, "\n"))
	if text := cells[bytesCell].Text; !isNull(text) {
		var err error
		if job.BytesBilled, err = strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64); err != nil || job.BytesBilled < 0 {
			return invalid("total_bytes_billed in %s %d is not a whole number; export it as BigQuery gives it, without a spreadsheet in between", b.Place(), line)
		}
	}
	failure, isNested := nested(cells[errorCell])
	job.HasFailed = !isNested || failure.TextAt("reason") != ""
	if parent := cells[parentCell].Text; !isNull(parent) {
		b.parents[len(b.Jobs)] = strings.Clone(parent)
	}
	b.Jobs = append(b.Jobs, job)
	return nil
}

func isNull(text string) bool { return text == "" || strings.EqualFold(text, "null") }

// nested reads a list or a struct, which a table has as JSON text.
func nested(c cell) (_ cell, ok bool) {
	if c.Kind != jsontree.String {
		return c, true
	}
	if isNull(c.Text) {
		return cell{}, true
	}
	parsed, err := jsontree.Parse([]byte(c.Text))
	// The BigQuery console puts the value under the column's name.
	if len(parsed.Items) == 1 && slices.Contains([]string{"labels", "referenced_tables", "error_result"}, parsed.Items[0].Key) {
		parsed = parsed.Items[0]
	}
	return parsed, err == nil
}

func labelOf(labels *cell, key string) string {
	for _, label := range labels.Items {
		if label.Key == key || label.TextAt("key") == key {
			return cmp.Or(label.Text, label.TextAt("value"))
		}
	}
	return ""
}

func (b *builder) needsEvent(account string) bool {
	if len(b.layout.Accounts) == 0 {
		// A federated workload has a principal and no e-mail.
		return !strings.Contains(account, "@") || strings.HasSuffix(strings.ToLower(account), ".gserviceaccount.com")
	}
	return account == "" || slices.ContainsFunc(b.layout.Accounts, func(wanted string) bool { return strings.EqualFold(wanted, account) })
}

// linkScripts runs once every row is in, since a part may come before its script.
func (b *builder) linkScripts() {
	for n, parent := range b.parents {
		if script, ok := b.IDs.Find(parent); ok && b.parents[script] == "" {
			part, whole := &b.Jobs[n], &b.Jobs[script]
			part.Script, part.Call = script, cmp.Or(part.Call, whole.Call)
			whole.BytesBilled = max(whole.BytesBilled-part.BytesBilled, 0)
		}
	}
}
