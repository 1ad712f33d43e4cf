package access

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/trail"
)

// maxRanges keeps a read record small. A read with more takes several.
const maxRanges = 20_000

// A reading is the record of a read, in the making.
type reading struct {
	*redactor
	session *Session
	act     trail.Act
	facts   readFacts
}

// readFacts is the metadata of a read record.
type readFacts struct {
	Query  map[string]any `json:"query,omitempty"`
	Format string         `json:"format,omitempty"`
	Reason string         `json:"reason,omitempty"`
	// Ranges are the records returned.
	Ranges record.Ranges `json:"ranges"`
}

func (s *Session) startReading(ctx context.Context, action string, params url.Values) *reading {
	r := &reading{redactor: s.newRedactor(ctx), session: s, act: trail.Act{Action: action}}
	r.facts.Query = r.query(params)
	return r
}

const maxReasonBytes = 2000

func (r *reading) setReason(reason string) error {
	if len(reason) > maxReasonBytes {
		return refusal.New(refusal.TooLarge, "reason is longer than %d bytes; shorten it, or name a ticket", maxReasonBytes).At("/reason")
	}
	r.facts.Reason = r.text(reason)
	return nil
}

// allowWithReason requires p and a reason, which it masks for the record.
func (r *reading) allowWithReason(ctx context.Context, p Permission, reason string) error {
	if err := r.session.Require(ctx, p); err != nil {
		return err
	}
	if strings.TrimSpace(reason) == "" {
		return refusal.New(refusal.Invalid, "reason is required; it is recorded").At("/reason")
	}
	return r.setReason(reason)
}

// reasonFor is allowWithReason for a change, whose record another package writes.
func (s *Session) reasonFor(ctx context.Context, p Permission, reason string) (retention.Reason, error) {
	r := s.startReading(ctx, "", nil)
	if err := r.allowWithReason(ctx, p, reason); err != nil {
		return retention.Reason{}, err
	}
	return retention.Reason{Text: r.facts.Reason, Mentions: r.mentions}, r.pseudonyms.Err
}

// record makes durable that the caller is about to get the records at
// indexes, which ascend.
func (r *reading) record(ctx context.Context, indexes iter.Seq[int64]) (trilha.Receipts, error) {
	var ranges record.Ranges
	for index := range indexes {
		if ranges.Add(index); len(ranges) > maxRanges {
			if _, err := r.recordRanges(ctx, ranges[:maxRanges]); err != nil {
				return trilha.Receipts{}, err
			}
			ranges = ranges[maxRanges:]
		}
	}
	return r.recordRanges(ctx, ranges)
}

func (r *reading) recordRanges(ctx context.Context, ranges record.Ranges) (trilha.Receipts, error) {
	if r.pseudonyms.Err != nil {
		return trilha.Receipts{}, r.pseudonyms.Err
	}
	r.facts.Ranges = ranges
	r.act.Metadata, r.act.Mentions = r.facts, r.mentions
	return r.session.Record(ctx, r.act)
}

func (r *reading) recordUnordered(ctx context.Context, indexes []int64) error {
	slices.Sort(indexes)
	_, err := r.record(ctx, slices.Values(indexes))
	return err
}
