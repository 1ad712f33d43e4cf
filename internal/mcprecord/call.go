package mcprecord

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// maxSeenBytes leaves room in a record for the rest of it.
const maxSeenBytes = 256 << 10

// A call is one request and all that is recorded about it. A message that belongs
// to no request gets a call of its own. It holds no reference to any message.
type call struct {
	recorder *Recorder
	id       string
	caller   Caller
	method   string
	rule     methodRule
	// base has the fields that all of its records share.
	base    trilha.Event
	details details
	began   time.Time
	extras  atomic.Int64 // records other than the first and the second

	requestID rawjson.Value
	// progressKey is the idKey of its progress token.
	progressKey string
	// query is the argument that the settings name.
	query string
	// fingerprint is the same for every round of one call.
	fingerprint string
	// task is the call whose task this request is about.
	task *call
	// isDecoy is a request about a task that is not the caller's.
	isDecoy bool
	// hasPersonalAddress is a read of a resource whose URI holds an identifier.
	hasPersonalAddress bool

	// ended is whether its second record was written, or may have been.
	ended atomic.Bool
	timer atomic.Pointer[time.Timer]
	// mu is held while its first or second record is written.
	mu sync.Mutex
	// counted is whether a result's rows and cost are in a record.
	counted bool
}

// details are a record's metadata.mcp.
type details struct {
	Server     string   `json:"server,omitzero"`
	Protocol   string   `json:"protocol,omitzero"`
	Method     string   `json:"method,omitzero"`
	ResultType string   `json:"result_type,omitzero"`
	Unread     []string `json:"unread,omitzero"`
	Withheld   bool     `json:"withheld,omitzero"`
	Inferred   bool     `json:"inferred,omitzero"`
	AskedIn    string   `json:"asked_in,omitzero"`
	Answer     string   `json:"answer,omitzero"`
	Unasked    bool     `json:"unasked,omitzero"`
}

func newCallID() string { return uuid.NewV7().String() }

// event starts a record. An empty suffix takes the next number.
func (c *call) event(action, suffix string, d details) trilha.Event {
	if suffix == "" {
		suffix = strconv.FormatInt(c.extras.Add(1), 10)
	}
	e := c.base
	e.EventID, e.Action, e.OccurredAt = c.id+"."+suffix, action, time.Now()
	d.Server, d.Protocol = c.details.Server, c.details.Protocol
	e.Metadata, _ = json.Marshal(struct { // Nothing in it can fail.
		MCP      details `json:"mcp"`
		NoPerson bool    `json:"no_person,omitzero"`
	}{d, c.caller.IsService}, jsontext.AllowInvalidUTF8(true))
	return e
}

func (c *call) action() string { return cmp.Or(c.rule.action, ActionRequest) }

// asking starts the record that holds what the request asks for.
func (c *call) asking(suffix string, proposal []byte, execution trilha.Execution) trilha.Event {
	e := c.event(c.action(), suffix, details{})
	e.Proposal, e.Execution, e.Execution.Query = proposal, execution, c.query
	if c.hasPersonalAddress { // In a proposal, a bare CPF would stay.
		e.Proposal, e.Input = nil, proposal
	}
	return e
}

// start writes the first record, with those of any answers that the request brings.
func (c *call) start(ctx context.Context, m *Message, proposal []byte) error {
	answers, closed := c.answersIn(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.asking("started", proposal, trilha.Execution{Status: statusStarted})
	e.IP = "" // It would cost a write to the vault, which the second record makes anyway.
	if err := c.recorder.record(ctx, append(answers, e)...); err != nil {
		for key, q := range closed { // The client may try again.
			c.recorder.putQuestion(key, q)
		}
		return err
	}
	c.recorder.track(c, !c.ended.Load())
	return nil
}

// deny writes a refused request's only record. The arguments go in if they can.
func (c *call) deny(ctx context.Context, proposal []byte, why string) error {
	c.ended.Store(true)
	err := c.recorder.record(ctx, c.asking("ended", proposal, trilha.Execution{Status: statusDenied, Error: why}))
	if _, isRefused := trilha.RefusedEvent(err); isRefused && proposal != nil {
		return c.deny(ctx, nil, why)
	}
	return err
}

// end records an outcome: in the second record, or in one of its own if that is
// written. Any further records are written with it.
func (c *call) end(ctx context.Context, o outcome, further ...trilha.Event) *Refusal {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.content == nil && (c.ended.Load() || c.rule.evidence == ifNotable) {
		return nil
	}
	action, suffix := c.action(), "ended"
	if c.ended.Load() {
		action, suffix = ActionResult, ""
	}
	e := c.event(action, suffix, details{ResultType: o.resultType, Unread: o.unread})
	if c.counted {
		e.Execution = trilha.Execution{Status: o.Status, Error: o.Error}
	} else {
		e.Execution = fitted(o.Execution)
		e.Execution.Query = cmp.Or(e.Execution.Query, c.query)
		e.Execution.DurationMS = new(float64(time.Since(c.began).Microseconds()) / 1000)
	}
	refusal := c.describe(ctx, &e, o)
	switch {
	case refusal != nil && refusal.Code == CodeNotRecorded:
		c.recorder.track(c, false)
		return refusal
	case refusal != nil:
		e.Execution.Status, e.Execution.Error, further = StatusError, refusal.Reason, nil
	case c.rule.evidence == ifNotable && o.Status == StatusOK && len(e.Seen) == 0:
		return nil
	}
	err := c.recorder.record(ctx, append(further, e)...)
	if failed, ok := errors.AsType[*trilha.RecordError](err); !ok || failed.MaybeRecorded {
		c.ended.Store(true)
		c.counted = c.counted || o.content != nil
	}
	c.recorder.track(c, false)
	c.expire(0, "")
	if err != nil {
		return notDelivered()
	}
	return refusal
}

// abandon ends a call that has nothing to deliver, and so nothing to withhold.
func (c *call) abandon(ctx context.Context, status, why string) {
	_ = c.end(ctx, ending(status, why)) // The failure is logged.
}

// expire ends the call as unknown after a time, unless it is called again first.
// With no time, it waits for ever.
func (c *call) expire(after time.Duration, why string) {
	var timer *time.Timer
	if after > 0 {
		timer = time.AfterFunc(after, func() { c.abandon(context.Background(), StatusUnknown, why) })
	}
	if earlier := c.timer.Swap(timer); earlier != nil {
		earlier.Stop()
	}
}

// note records something other than an outcome that the client is about to be
// given. Housekeeping is recorded only if it has an identifier.
func (c *call) note(ctx context.Context, d details, content rawjson.Value, isHousekeeping bool) *Refusal {
	e := c.event(ActionMessage, "", d)
	if refusal := c.describe(ctx, &e, outcomeWith("", content)); refusal != nil {
		return refusal
	}
	if (!isHousekeeping || len(e.Seen) > 0) && c.recorder.record(ctx, e) != nil {
		return notDelivered()
	}
	return nil
}

// describe gives e the hash of what is delivered and the identifiers in it. Those
// that do not fit are written first, in records of their own.
func (c *call) describe(ctx context.Context, e *trilha.Event, o outcome) *Refusal {
	if o.content == nil {
		return nil
	}
	hash, err := o.hash()
	if err != nil {
		return withheld("it is large and " + err.Error())
	}
	seen, size := map[string]struct{}{}, 0
	findIdentifiers(o.content, c.recorder.rules, func(id mask.Identifier) {
		value := identifier(id.Value)
		if _, isKnown := seen[value]; isKnown || err != nil {
			return
		}
		if len(seen) == trilha.MaxListEntries || size > maxSeenBytes {
			more := c.event(ActionSeen, "", details{})
			more.Seen = slices.Collect(maps.Keys(seen))
			err, size = c.recorder.record(ctx, more), 0
			clear(seen)
		}
		seen[value], size = struct{}{}, size+len(value)
	})
	if err != nil {
		return notDelivered()
	}
	e.Execution.ResultHash, e.Seen, e.OccurredAt = hash, slices.Collect(maps.Keys(seen)), time.Now()
	return nil
}
