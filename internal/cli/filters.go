package cli

import (
	"net/url"
	"reflect"
	"strings"
)

// filters are the flags that search and export share. A field's parameter in
// the API is its alias, or else its name in lower case.
type filters struct {
	Person      []string `sep:"none" placeholder:"WHO" help:"An id in any role, or a CPF, CNPJ, e-mail or phone in any spelling, anywhere in the event. May be repeated."`
	Actor       string   `placeholder:"ID" help:"Who did it."`
	By          string   `placeholder:"ID" help:"Who did it, approved or rejected it, or had an agent do it."`
	OnBehalfOf  string   `aliases:"on_behalf_of" placeholder:"ID" help:"For whom; '*' for anyone."`
	Reviewer    string   `placeholder:"ID" help:"Who approved or rejected it."`
	Subject     string   `placeholder:"ID" help:"On what; matches about too."`
	SubjectType string   `aliases:"subject_type" placeholder:"TYPE" help:"The subject's type."`
	Action      string   `placeholder:"ACTION" help:"What was done; may end in *."`

	Since         string `placeholder:"TIME" help:"Occurred at or after: RFC 3339, a date, a month, or an age such as 90d."`
	Until         string `placeholder:"TIME" help:"Occurred before."`
	RecordedSince string `aliases:"recorded_since" placeholder:"TIME" help:"Recorded at or after."`
	RecordedUntil string `aliases:"recorded_until" placeholder:"TIME" help:"Recorded before."`

	Decision string   `placeholder:"WORD" help:"approved, rejected or auto."`
	Status   string   `placeholder:"WORD" help:"The execution's status: started, ok, error, denied, cancelled or unknown."`
	Where    []string `sep:"none" placeholder:"TEST" help:"A comparison, such as 'proposal.amount_brl>=2000'. May be repeated."`

	CorrelationID string `aliases:"correlation_id" placeholder:"ID" help:"The events of one act."`
	RequestID     string `aliases:"request_id" placeholder:"ID" help:"The events of one request."`
	SessionID     string `aliases:"session_id" placeholder:"ID" help:"The events of one session."`
	TraceID       string `aliases:"trace_id" placeholder:"ID" help:"The events of one trace."`
	ExternalID    string `aliases:"external_id" placeholder:"ID" help:"The id in the system that ran it."`
	JobID         string `aliases:"job_id" placeholder:"ID" help:"The execution's job."`
	Table         string `placeholder:"NAME" help:"A table that the execution touched."`

	Agent         string `placeholder:"NAME" help:"Through which software."`
	Source        string `placeholder:"WORD" help:"From where: web, api, batch, support, mcp."`
	Model         string `placeholder:"NAME" help:"The model."`
	PromptVersion string `aliases:"prompt_version" placeholder:"VERSION" help:"The prompt's version."`
	RecordedBy    string `aliases:"recorded_by" placeholder:"NAME" help:"The token that sent it."`

	System bool   `help:"Include Trilha's own records, such as who read what."`
	Order  string `placeholder:"desc|asc" help:"Newest first (the default) or oldest first."`
}

func (f filters) query() url.Values {
	query := url.Values{}
	for field, value := range reflect.ValueOf(f).Fields() {
		name, ok := field.Tag.Lookup("aliases")
		if !ok {
			name = strings.ToLower(field.Name)
		}
		if !value.IsZero() {
			query[name] = texts(value)
		}
	}
	return query
}

// texts spells a flag's value as the API takes it. Numbers give nothing.
func texts(value reflect.Value) []string {
	switch v := value.Interface().(type) {
	case string:
		return []string{v}
	case []string:
		return v
	case bool:
		if v {
			return []string{"true"}
		}
	}
	return nil
}
