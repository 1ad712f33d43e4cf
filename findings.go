package trilha

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
)

// The kinds of finding that a writer may report.
const (
	// FindingOutboxRefused is an outbox row that the server would not record.
	FindingOutboxRefused = "outbox_refused"
	// FindingUnauditedChange is a change to a watched table with no event. Only a person can close it.
	FindingUnauditedChange = "unaudited_change"
	// FindingTriggerMissing is a watched table whose trigger was dropped or disabled. Only a person can close it.
	FindingTriggerMissing = "trigger_missing"
)

// Limits on a [FindingsReport].
const (
	MaxReportedFindings   = 100
	MaxFindingDetailBytes = 2000
)

// A FindingKey names a problem. Reporting it again changes nothing.
type FindingKey struct {
	Kind string `json:"kind" enum:"outbox_refused,unaudited_change,trigger_missing"`
	Key  string `json:"key" doc:"The same each time for the same problem, and nothing personal. At most 512 bytes."`
}

// A ReportedFinding is a problem that only its reporter can see. The server masks its texts.
type ReportedFinding struct {
	FindingKey
	Ref    string `json:"ref,omitzero" doc:"What it is about, such as a table. At most 512 bytes."`
	Detail string `json:"detail" doc:"What happened, in at most 2,000 bytes. It is kept for ever."`
	Count  int64  `json:"count,omitzero" minimum:"0" doc:"How many rows it stands for."`
	// Evidence and Personal become an event of their own, which can be erased and removed as any other.
	Evidence jsontext.Value `json:"evidence,omitzero" doc:"The metadata of an event with the action finding.KIND, to which the finding points."`
	Personal jsontext.Value `json:"personal,omitzero" doc:"That event's personal data. Kept in the vault."`
}

// A FindingsReport has at most 100 problems that were met, and 100 that have ended, in 4 MiB.
type FindingsReport struct {
	Raise  []ReportedFinding `json:"raise,omitzero"`
	Settle []FindingKey      `json:"settle,omitzero" doc:"Only of the kind outbox_refused."`
	// Relaying says that a relay runs. Once the server has been told so, it raises a finding if that stops.
	Relaying Outbox `json:"relaying,omitzero" doc:"The outbox that the caller is relaying. A finding is raised if it is not named again for an hour."`
}

// An Outbox is an application's, as its relays name it.
type Outbox struct {
	ID       string `json:"id" format:"uuid"`
	Database string `json:"database" maxLength:"63"`
}

// A FindingsOutcome counts what a report changed.
type FindingsOutcome struct {
	Raised  int `json:"raised" doc:"New findings."`
	Known   int `json:"known" doc:"Problems that are already open, or that a person has resolved."`
	LeftOut int `json:"left_out" doc:"Problems that are only counted, since 1,000 of their kind are open."`
	Settled int `json:"settled"`
}

// ReportFindings raises and settles findings, with a writer's token.
func (c *Client) ReportFindings(ctx context.Context, report FindingsReport) (FindingsOutcome, error) {
	return c.Call[FindingsOutcome](ctx, Request{Method: http.MethodPost, Path: "/v1/findings", Body: report, Repeatable: true})
}
