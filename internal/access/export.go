package access

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// exportPage is how many records an export holds in memory, and one read record covers.
const exportPage = 5000

// Export streams every record that params match to w, a page at a time. It
// writes nothing of a page until that page's read is recorded.
func (s *Session) Export(ctx context.Context, params url.Values, format export.Format, w io.Writer) error {
	if err := s.Require(ctx, Export); err != nil {
		return err
	}
	q, err := s.newQuery(ctx, wholeRecords, params)
	if err != nil {
		return err
	}
	reading := s.startReading(ctx, "trilha.exported", params)
	reading.facts.Format = format.Name
	page := format.AppendHeader(nil)
	for ; !q.Done(); page = page[:0] {
		var indexes []int64
		err := q.Page(ctx, exportPage, func(r *trail.Stored) {
			page, indexes = format.AppendRecord(page, r), append(indexes, r.Entry.Index)
		})
		if err != nil {
			return err
		}
		if len(page) == 0 && !q.Done() {
			continue
		}
		if err := s.recheck(ctx); err != nil {
			return err
		}
		if err := reading.recordUnordered(ctx, indexes); err != nil {
			return err
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
	}
	return nil
}

// A BundleOrder says what a bundle is to hold.
type BundleOrder struct {
	// Filters, if there are any, make it a selection.
	Filters url.Values
	// Earlier is a signed checkpoint to anchor the bundle to, or nil.
	Earlier []byte
	Reveal  bool
	Reason  string
}

// Bundle records the export, and returns the bundle, ready to be written.
func (s *Session) Bundle(ctx context.Context, order BundleOrder) (*export.Bundle, error) {
	if err := s.Require(ctx, Export); err != nil {
		return nil, err
	}
	t := s.gate.Trail
	b := &export.Bundle{Trail: t, WithOriginals: order.Reveal}
	var err error
	if b.Earlier, err = s.openEarlier(ctx, order.Earlier); err != nil {
		return nil, err
	}
	if b.Selection, err = s.selectRecords(ctx, order.Filters); err != nil {
		return nil, err
	}
	reading := s.startReading(ctx, "trilha.exported", order.Filters)
	if order.Reveal {
		reading.act.Action = "trilha.revealed"
		if err := s.allowReveal(ctx, reading, order.Reason); err != nil {
			return nil, err
		}
	}
	// A full bundle thus ends with the record of its own export.
	reading.act.EndsCommit, reading.facts.Format = true, "full_bundle"
	indexes := t.Head().All()
	if b.Selection != nil {
		reading.facts.Format, indexes = "selection_bundle", b.Selection.All()
	}
	receipts, err := reading.record(ctx, indexes)
	if err != nil {
		return nil, err
	}
	if b.Selection != nil && b.Selection.Len() == 0 {
		return nil, refusal.New(refusal.NotFound, "no record matches the filters, so there is nothing to put in a bundle; try them in a search")
	}
	b.Head.Signed = []byte(receipts.Checkpoint)
	b.Head.Checkpoint, err = proof.ParseCheckpoint(b.Head.Signed)
	return b, err
}

func (s *Session) openEarlier(ctx context.Context, signed []byte) (*trail.Head, error) {
	if signed == nil {
		return nil, nil
	}
	t := s.gate.Trail
	key, err := proof.ParseKey(t.PublicKey())
	if err != nil {
		return nil, err
	}
	earlier := &trail.Head{Signed: signed}
	if earlier.Checkpoint, err = proof.OpenCheckpoint(signed, key); err != nil {
		return nil, refusal.New(refusal.Invalid, "checkpoint is not one of this trail's: %v", err).At("/checkpoint")
	}
	if _, err = t.ProveExtends(ctx, t.Head().Checkpoint, earlier.Checkpoint); errors.Is(err, trail.ErrOtherHistory) {
		return nil, refusal.New(refusal.Conflict, "%v; this is evidence of tampering, so keep the checkpoint and run trilha verify with it", err).At("/checkpoint")
	}
	return earlier, err
}

// selectRecords returns nil, which stands for the whole log, if there are no filters.
func (s *Session) selectRecords(ctx context.Context, filters url.Values) (*export.Selection, error) {
	if len(filters) == 0 {
		if !s.token.mayTouch("*") {
			return nil, s.deny(ctx, forbidden("this token is limited to some actions, so it may not export the whole log; add a filter to export a selection"))
		}
		return nil, nil
	}
	q, err := s.newQuery(ctx, wholeRecords, filters)
	selection := new(export.Selection)
	for err == nil && !q.Done() {
		err = q.Page(ctx, exportPage, func(r *trail.Stored) { selection.Add(r.Entry.Index) })
	}
	return selection, err
}
