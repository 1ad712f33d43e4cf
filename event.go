package trilha

import (
	"encoding/json/jsontext"
	"time"
)

// Limits on what a server accepts.
const (
	MaxEventBytes    = 4 << 20
	MaxIDBytes       = 512
	MaxListEntries   = 10_000
	MaxRequestEvents = 5_000
	MaxRequestBytes  = 32 << 20
)

// The types of this file are the event's schema: the server validates against
// their fields and tags, and the OpenAPI document is generated from them.

// An Event is one act, or one step of an act. Only Action and Actor.ID are required.
type Event struct {
	EventID    string    `json:"event_id,omitzero" as:"id" doc:"Unique in the trail for ever, so that a retry is recognised. A UUIDv7 if absent."`
	Action     string    `json:"action" as:"id" doc:"What was done, in business words. trilha.* is reserved."`
	OccurredAt time.Time `json:"occurred_at,omitzero" doc:"RFC 3339 with an offset. Stored in UTC."`

	Actor      Actor    `json:"actor" doc:"Who did it."`
	OnBehalfOf Party    `json:"on_behalf_of,omitzero" doc:"For whom."`
	Reviewer   Reviewer `json:"reviewer,omitzero" doc:"Who approved or rejected it."`
	Agent      Agent    `json:"agent,omitzero" doc:"Through which software. Self-declared, never an identity."`

	Subject Ref      `json:"subject,omitzero" doc:"On what."`
	About   []Ref    `json:"about,omitzero" maxItems:"10000" doc:"Further things or people that the act touched."`
	Seen    []string `json:"seen,omitzero" as:"id" maxItems:"10000" doc:"Identifiers of those whose data was read. Only their pseudonyms are kept."`

	CorrelationID string `json:"correlation_id,omitzero" as:"id" doc:"Shared by the events of one act."`
	RequestID     string `json:"request_id,omitzero" as:"id"`
	SessionID     string `json:"session_id,omitzero" as:"id"`
	TraceID       string `json:"trace_id,omitzero" as:"id"`
	Corrects      string `json:"corrects,omitzero" as:"id" doc:"The event_id of an earlier event that this one corrects."`

	Source     string `json:"source,omitzero" doc:"From where: web, api, batch, support, mcp or another word."`
	IP         string `json:"ip,omitzero" doc:"Kept in the vault."`
	Purpose    string `json:"purpose,omitzero" doc:"Why the data was handled."`
	LegalBasis string `json:"legal_basis,omitzero"`

	Input    jsontext.Value `json:"input,omitzero" doc:"What the model saw. Kept in the vault."`
	InputRef string         `json:"input_ref,omitzero" doc:"The caller's own reference to what the model saw."`
	Personal jsontext.Value `json:"personal,omitzero" doc:"Data that the caller declares personal. Kept in the vault."`

	Model         string            `json:"model,omitzero"`
	PromptVersion string            `json:"prompt_version,omitzero"`
	PolicyVersion string            `json:"policy_version,omitzero"`
	Versions      map[string]string `json:"versions,omitzero" doc:"The version of anything else that shaped the decision, by name."`

	Proposal     jsontext.Value `json:"proposal,omitzero" doc:"What the model proposed, or a tool's arguments."`
	Rationale    string         `json:"rationale,omitzero" doc:"The model's stated reason, which is never proof."`
	Citations    jsontext.Value `json:"citations,omitzero" doc:"The model's sources."`
	ShownToHuman jsontext.Value `json:"shown_to_human,omitzero" doc:"What was on the approval screen."`
	Context      jsontext.Value `json:"context,omitzero" doc:"What else was visible when deciding."`
	Decision     string         `json:"decision,omitzero" enum:"approved,rejected,auto"`

	Execution Execution      `json:"execution,omitzero" doc:"What really ran."`
	Changes   Changes        `json:"changes,omitzero"`
	Grant     Grant          `json:"grant,omitzero" doc:"For authority.granted and authority.revoked, whose subject is the holder."`
	Metadata  jsontext.Value `json:"metadata,omitzero" doc:"Anything else."`
}

// An Actor is a Party whose ID is required.
type Actor struct {
	Type        string   `json:"type,omitzero" enum:"user,agent,service,reviewer"`
	ID          string   `json:"id" as:"id"`
	Role        string   `json:"role,omitzero"`
	Permissions []string `json:"permissions,omitzero"`
	Auth        string   `json:"auth,omitzero" doc:"How they proved who they were."`
}

// A Party is a person or program, with the authority that it had at the time.
type Party struct {
	Type        string   `json:"type,omitzero" enum:"user,agent,service,reviewer"`
	ID          string   `json:"id,omitzero" as:"id"`
	Role        string   `json:"role,omitzero"`
	Permissions []string `json:"permissions,omitzero"`
	Auth        string   `json:"auth,omitzero" doc:"How they proved who they were."`
}

// A Reviewer is the Party that answered a request for approval.
type Reviewer struct {
	Party
	At time.Time `json:"at,omitzero" doc:"When they answered."`
}

// An Agent is the software through which the act was done.
type Agent struct {
	Name    string `json:"name,omitzero"`
	Version string `json:"version,omitzero"`
}

// A Ref names a thing or a person.
type Ref struct {
	Type string `json:"type,omitzero"`
	ID   string `json:"id,omitzero" as:"id"`
}

// An Execution is what ran. Its counts are pointers, so that unknown is not 0.
type Execution struct {
	Status        string   `json:"status,omitzero" enum:"started,ok,error,denied,cancelled,unknown"`
	ExternalID    string   `json:"external_id,omitzero" as:"id" doc:"The id in the system that ran it."`
	Amount        string   `json:"amount,omitzero" as:"decimal" doc:"A decimal string, such as 2300.00."`
	Currency      string   `json:"currency,omitzero"`
	Error         string   `json:"error,omitzero"`
	Query         string   `json:"query,omitzero"`
	JobID         string   `json:"job_id,omitzero" as:"id"`
	MetricVersion string   `json:"metric_version,omitzero"`
	Tables        []string `json:"tables,omitzero" maxItems:"10000"`
	Rows          *int64   `json:"rows,omitzero" minimum:"0"`
	ResultHash    string   `json:"result_hash,omitzero" doc:"Kept in the vault, since a small result can be guessed from it."`
	BytesBilled   *int64   `json:"bytes_billed,omitzero" minimum:"0"`
	DurationMS    *float64 `json:"duration_ms,omitzero" minimum:"0"`
}

// Changes is the subject's state before and after the act.
type Changes struct {
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// A Grant is authority given or taken away.
type Grant struct {
	Role        string    `json:"role,omitzero"`
	Permissions []string  `json:"permissions,omitzero"`
	Limit       string    `json:"limit,omitzero" as:"decimal" doc:"A decimal string. Absent means unlimited."`
	Currency    string    `json:"currency,omitzero"`
	ValidFrom   time.Time `json:"valid_from,omitzero"`
	ValidUntil  time.Time `json:"valid_until,omitzero"`
}
