package access

import (
	"cmp"
	"context"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// Search returns one page. params are those that search.CheckParameters accepts.
func (s *Session) Search(ctx context.Context, params url.Values) (trilha.Page, error) {
	s.Concerning("", params)
	v, err := s.viewFor(ctx, params)
	if err != nil {
		return trilha.Page{}, err
	}
	q, err := s.newQuery(ctx, v, params)
	if err != nil {
		return trilha.Page{}, err
	}
	page := trilha.Page{Window: q.Window}
	var indexes []int64
	err = q.Page(ctx, q.Limit, func(r *trail.Stored) {
		page.Events, indexes = append(page.Events, v.entry(r)), append(indexes, r.Entry.Index)
	})
	if err == nil {
		err = s.startReading(ctx, "trilha.searched", params).recordUnordered(ctx, indexes)
	}
	if err != nil {
		return trilha.Page{}, err
	}
	page.NextCursor = q.Cursor()
	return page, nil
}

func (s *Session) newQuery(ctx context.Context, v view, params url.Values) (*search.Query, error) {
	return search.New(ctx, s.gate.Trail, s.scope(v, params), params)
}

func (s *Session) scope(v view, params url.Values) search.Scope {
	scope := search.Scope{Sees: s.sees, LiteralsOnly: v == allowedFields, Zone: s.gate.settings.Zone}
	if v == wholeRecords && !s.token.holds(ReadAll) {
		scope.PersonIn = namingFilter(params)
	}
	return scope
}

// Show returns one event.
func (s *Session) Show(ctx context.Context, eventID string) (trilha.Entry, error) {
	s.Concerning(eventID, nil)
	if err := s.Require(ctx, Read); err != nil {
		return trilha.Entry{}, err
	}
	r, err := s.readOne(ctx, s.startReading(ctx, "trilha.shown", nil), eventID)
	if err != nil {
		return trilha.Entry{}, err
	}
	if s.token.holds(ReadAll) || s.token.has(Support) {
		return wholeRecords.entry(r), nil
	}
	return allowedFields.entry(r), nil
}

// readOne answers alike for an event that is not there and one that is hidden.
func (s *Session) readOne(ctx context.Context, reading *reading, eventID string) (*trail.Stored, error) {
	if len(eventID) > trilha.MaxIDBytes {
		return nil, refusal.New(refusal.TooLarge, "no event id is longer than %d bytes", trilha.MaxIDBytes)
	}
	r, err := s.gate.Trail.Find(ctx, eventID)
	if err != nil {
		return nil, err
	}
	if r != nil && s.sees(r.Action()) {
		reading.act.Subject = trilha.Ref{Type: "event", ID: eventID}
		return r, reading.recordUnordered(ctx, []int64{r.Entry.Index})
	}
	reading.act.Subject = trilha.Ref{Type: "event", ID: reading.term(strings.ToValidUTF8(eventID, "\uFFFD"), false)}
	if err := reading.recordUnordered(ctx, nil); err != nil {
		return nil, err
	}
	return nil, s.explainAbsence(ctx, eventID, refusal.New(refusal.NotFound, "this trail has no event with that id; search for it by other fields"))
}

// explainAbsence tells of a removal only to one who sees every action, since the record's is no longer known.
func (s *Session) explainAbsence(ctx context.Context, eventID string, otherwise error) error {
	if !s.token.holds(ReadAll) || !s.token.mayTouch("*") {
		return otherwise
	}
	index, isRemoved, err := s.gate.Trail.FindRemoved(ctx, eventID)
	if !isRemoved {
		return cmp.Or(err, otherwise)
	}
	return refusal.New(refusal.NotFound, "the event with that id was record %d, which has expired or been removed; a search for the action trilha.removed says when and why", index)
}

// Reveal returns an event as it was sent, but for its credentials and seen.
func (s *Session) Reveal(ctx context.Context, eventID, reason string) (trilha.Revealed, error) {
	s.Concerning(eventID, nil)
	reading := s.startReading(ctx, "trilha.revealed", nil)
	if err := reading.allowWithReason(ctx, Reveal, reason); err != nil {
		return trilha.Revealed{}, err
	}
	r, err := s.readOne(ctx, reading, eventID)
	if err != nil {
		return trilha.Revealed{}, err
	}
	originals, gone, err := s.gate.Trail.Originals(ctx, r)
	if err != nil {
		return trilha.Revealed{}, err
	}
	revealed, err := restore(&r.Tree, originals, gone)
	if s.gate.Trail.IsLost(r.Entry.Index) {
		revealed.Erased, revealed.Lost = nil, gone
	}
	return revealed, err
}

func restore(record *jsontree.Node, originals []proof.Original, gone []string) (trilha.Revealed, error) {
	revealed := trilha.Revealed{Erased: gone}
	for _, original := range originals {
		value, err := jsontree.Parse(original.Value)
		if err != nil {
			return trilha.Revealed{}, err
		}
		record.At(original.Pointer).Replace(value)
		revealed.Originals = append(revealed.Originals, trilha.Original{Pointer: original.Pointer, Salt: hex.EncodeToString(original.Salt), Value: original.Value})
	}
	record.Items = slices.DeleteFunc(record.Items, func(member jsontree.Node) bool { return slices.Contains(event.ServerFields, member.Key) })
	revealed.Event = record.AppendCanonical(nil)
	return revealed, nil
}

// Checkpoint returns the latest signed note.
func (s *Session) Checkpoint(ctx context.Context) ([]byte, error) {
	if err := s.Require(ctx, ReadCheckpoint); err != nil {
		return nil, err
	}
	return s.gate.Trail.Head().Signed, nil
}

// verifyFacts is the metadata of a verification's record.
type verifyFacts struct {
	Verdict       proof.Verdict `json:"verdict"`
	Size          int64         `json:"size"`
	FirstBadIndex *int64        `json:"first_bad_index,omitzero"`
	// With a key or checkpoint of the caller's, a bad verdict may be their mistake.
	WithKey        bool `json:"with_key,omitzero"`
	WithCheckpoint bool `json:"with_checkpoint,omitzero"`
}

// Verify checks the whole trail, with its index and vault, and records the verdict.
func (s *Session) Verify(ctx context.Context, opts proof.Options) (proof.Report, error) {
	if err := s.Require(ctx, Verify); err != nil {
		return proof.Report{}, err
	}
	report, err := s.gate.Anchors.Verify(ctx, opts)
	if err != nil {
		return proof.Report{}, err
	}
	facts := verifyFacts{report.Verdict, report.Size, report.FirstBadIndex, opts.Key != nil, opts.Earlier != nil}
	// A finding must get out even if what it found stops the trail from recording.
	if _, err := s.Record(ctx, trail.Act{Action: "trilha.verified", Metadata: facts}); err != nil && report.Verdict == proof.Intact {
		return proof.Report{}, err
	}
	return report, nil
}
