package trilha

import "time"

// A Story tells the acts that an id names.
type Story struct {
	Events         []Entry  `json:"events" doc:"Every event of the acts, by time and then index."`
	Missing        []string `json:"missing" doc:"The evidence that any of the acts lacks, by field."`
	Contradictions []Check  `json:"contradictions" doc:"The checks of any of the acts that failed."`
	Acts           []Act    `json:"acts" doc:"In the order in which they began."`

	Readers []Statement `json:"readers" doc:"Who has read these events in the trail. Empty for a token that may not know."`
	Notes   []Statement `json:"notes" doc:"What the story leaves out, and whether it is confidential."`

	FoundAs  string `json:"found_as" enum:"event,flow,external_id,job_id,trace,subject" doc:"What the id was taken for."`
	Language string `json:"language" enum:"en,pt"`
	TimeZone string `json:"time_zone" doc:"The zone of the times in the sentences."`
}

// An Act is the events that share a correlation_id, or one event alone, with their corrections.
type Act struct {
	ID      string `json:"id" doc:"The correlation_id or, if there is none, the event_id."`
	Action  string `json:"action" doc:"That of its first event."`
	Outcome string `json:"outcome,omitzero" doc:"The last execution.status, or rejected, or unstated for an execution without one."`
	Summary string `json:"summary" doc:"One sentence on how it ended."`

	Steps   []Step  `json:"steps"`
	Checks  []Check `json:"checks"`
	Missing []Gap   `json:"missing"`
}

// A Step is what one event says.
type Step struct {
	Citation
	At         time.Time   `json:"at" doc:"When it occurred or, if it does not say, when it was recorded."`
	Action     string      `json:"action"`
	Statements []Statement `json:"statements"`
}

// A Citation points to the record that supports something.
type Citation struct {
	Index   int64  `json:"index"`
	EventID string `json:"event_id"`
}

// A Statement is one sentence of a story.
type Statement struct {
	Topic   string     `json:"topic" enum:"request,action,about,purpose,authority,input,personal,model,proposal,rationale,reason,citations,shown,context,decision,execution,changes,grant,correction,metadata,record,reading,note"`
	Label   string     `json:"label" doc:"The topic, for people."`
	Text    string     `json:"text"`
	Values  []Value    `json:"values,omitzero" doc:"The content that the sentence introduces."`
	Records []Citation `json:"records"`
}

// A Value is one field of some content, such as the approval screen.
type Value struct {
	Name string `json:"name" doc:"Its dotted path. Empty if the content is a single value."`
	// Text and Before are pointers because an empty text is a value.
	Text   *string `json:"text,omitzero" doc:"Absent if a change removed it."`
	Before *string `json:"before,omitzero" doc:"In a change or correction, what it was. Absent if it is new."`
}

// The results of a Check.
const (
	Passed       = "passed"
	Contradicted = "contradicted"
	NotChecked   = "not_checked"
)

// A Check compares an act's records with one another, or with the grants of authority.
type Check struct {
	Name    string     `json:"name" enum:"executed_after_rejection,approved_after_execution,amount_proposed,amount_shown,authority,self_approval"`
	Result  string     `json:"result" enum:"passed,contradicted,not_checked"`
	Label   string     `json:"label" doc:"The result, for people."`
	Text    string     `json:"text"`
	Records []Citation `json:"records"`
}

// A Gap is evidence that an act ought to have, and lacks.
type Gap struct {
	Field string `json:"field"`
	Label string `json:"label" doc:"That it is missing, for people."`
	Text  string `json:"text"`
}

// Authority says who held a permission or a role, and when.
type Authority struct {
	Holders []Holder `json:"holders" doc:"By id."`
	Window  Window   `json:"window"`
}

// A Holder is the subject of some grants.
type Holder struct {
	ID      string   `json:"id"`
	Type    string   `json:"type,omitzero"`
	Periods []Period `json:"periods" doc:"Those that overlap the window, whole, by their start."`
}

// A Period is the time during which one grant gave one permission.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero" doc:"Exclusive. Absent if it has no end."`

	Permission string `json:"permission,omitzero" doc:"Absent if the grant names only a role."`
	Role       string `json:"role,omitzero"`
	Limit      string `json:"limit,omitzero" doc:"A decimal string. Absent means unlimited."`
	Currency   string `json:"currency,omitzero"`

	GrantedBy    string     `json:"granted_by"`
	Grant        Citation   `json:"grant"`
	Revocation   *Citation  `json:"revocation,omitzero" doc:"What ended it, unless that was valid_until."`
	Corrections  []Citation `json:"corrections,omitzero" doc:"Of the grant or the revocation."`
	RecordedAt   time.Time  `json:"recorded_at" doc:"When the grant was recorded, or last corrected."`
	AfterTheFact bool       `json:"after_the_fact" doc:"The grant was recorded more than an hour after the period began."`
}
