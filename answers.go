package trilha

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
)

// A Receipt says that an event is durable and searchable.
type Receipt struct {
	EventID    string `json:"event_id"`
	Index      int64  `json:"index"`
	Hash       string `json:"hash" doc:"Hex SHA-256 of 0x00 and the seal."`
	RecordedAt string `json:"recorded_at" format:"date-time" doc:"As the seal spells it."`
	Duplicate  bool   `json:"duplicate" doc:"The event was already there, and this is its first receipt."`
}

// Receipts answers an append, with one receipt for each event, in order.
type Receipts struct {
	Receipts   []Receipt `json:"receipts"`
	Checkpoint string    `json:"checkpoint" doc:"A signed note that covers every receipt."`
}

// An Entry is a record with its seal, both byte for byte as stored.
type Entry struct {
	Index  int64          `json:"index"`
	Hash   string         `json:"hash"`
	Seal   jsontext.Value `json:"seal"`
	Record jsontext.Value `json:"record" doc:"The masked event. An engineer gets only the allowed fields."`
}

// A Page is one part of a search's answer.
type Page struct {
	Events     []Entry `json:"events"`
	NextCursor string  `json:"next_cursor" nullable:"true" doc:"Null at the end. Otherwise there may be more, even after a short or empty page."`
	Window     Window  `json:"window"`
}

// MarshalJSONTo writes an empty NextCursor as null.
func (p Page) MarshalJSONTo(enc *jsontext.Encoder) error {
	var cursor *string
	if p.NextCursor != "" {
		cursor = &p.NextCursor
	}
	return json.MarshalEncode(enc, struct {
		Events     []Entry `json:"events"`
		NextCursor *string `json:"next_cursor"`
		Window     Window  `json:"window"`
	}{p.Events, cursor, p.Window})
}

// A Window states the instants that a search's time filters were read as.
type Window struct {
	TimeZone      string    `json:"time_zone" doc:"The zone in which dates are read."`
	Since         time.Time `json:"since,omitzero"`
	Until         time.Time `json:"until,omitzero"`
	RecordedSince time.Time `json:"recorded_since,omitzero"`
	RecordedUntil time.Time `json:"recorded_until,omitzero"`
}

// A Revealed event has its original values back in place.
type Revealed struct {
	Event     jsontext.Value `json:"event"`
	Erased    []string       `json:"erased" doc:"JSON Pointers whose originals are gone."`
	Lost      []string       `json:"lost,omitzero" doc:"JSON Pointers whose originals no backup held when the trail was restored."`
	Originals []Original     `json:"originals" doc:"What proves each original against the record's vault field."`
}

// An Original is a value as it was before masking.
type Original struct {
	Pointer string         `json:"pointer"`
	Salt    string         `json:"salt" doc:"16 bytes, in hex."`
	Value   jsontext.Value `json:"value"`
}

// An Identity describes a token.
type Identity struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	Trail string   `json:"trail"`
}

// A Problem is an RFC 9457 error: the server's refusal of a request.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause and the next step. It never repeats personal data."`
	// Event is a pointer because 0 is a position.
	Event *int   `json:"event,omitzero" doc:"The position of the refused event in the request, from 0."`
	Field string `json:"field,omitzero" doc:"A JSON Pointer into that event, or the name of a parameter."`
	// RetryAfter is the wait that the answer's header asks for.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string { return p.Detail }
