package access

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// exportPage is how many records an export holds in memory, and one read record covers.
const exportPage = 5000

// Export streams every record that params match, a page at a time, to the writer
// that open returns. It writes nothing of a page until that page's read is recorded.
func (s *Session) Export(ctx context.Context, params url.Values, format export.Format, open func(trilha.Window) io.Writer) error {
	s.Concerning("", params)
	if err := s.Require(ctx, Export); err != nil {
		return err
	}
	q, err := s.newQuery(ctx, wholeRecords, params)
	if err != nil {
		return err
	}
	reading := s.startReading(ctx, "trilha.exported", params)
	reading.facts.Format = format.Name
	w, page := open(q.Window), format.AppendHeader(nil)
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

// Bundle records the export, and then gives the bundle to write.
func (s *Session) Bundle(ctx context.Context, order BundleOrder, write func(*export.Bundle) error) error {
	s.Concerning("", order.Filters)
	if err := s.Require(ctx, Export); err != nil {
		return err
	}
	release, err := s.gate.Trail.KeepSteady(ctx)
	if err != nil {
		return err
	}
	defer release()
	b, err := s.prepareBundle(ctx, order)
	if err != nil {
		return err
	}
	return write(b)
}

func (s *Session) prepareBundle(ctx context.Context, order BundleOrder) (*export.Bundle, error) {
	b := &export.Bundle{Trail: s.gate.Trail, WithOriginals: order.Reveal, Anchors: s.gate.Anchors}
	var err error
	if b.Earlier, err = s.openEarlier(ctx, order.Earlier); err != nil {
		return nil, err
	}
	if b.Selection, err = s.selectRecords(ctx, order.Filters); err != nil {
		return nil, err
	}
	reading := s.startReading(ctx, "trilha.exported", order.Filters)
	if order.Reveal {
		reading.act.Action, err = "trilha.revealed", reading.allowWithReason(ctx, Reveal, order.Reason)
	} else {
		err = reading.setReason(order.Reason)
	}
	if err != nil {
		return nil, err
	}
	receipts, err := reading.recordBundle(ctx, b.Selection)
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

// recordBundle returns the receipts whose checkpoint the bundle is to have. A
// full bundle thus ends with the record of its own export.
func (r *reading) recordBundle(ctx context.Context, selection *export.Selection) (trilha.Receipts, error) {
	if selection != nil {
		r.facts.Format = "selection_bundle"
		return r.record(ctx, selection.All())
	}
	r.act.EndsCommit, r.facts.Format = true, "full_bundle"
	size := r.session.gate.Trail.Head().Size
	receipts, err := r.recordRanges(ctx, [][2]int64{{0, size - 1}})
	// Records that slipped in ahead of that one are in the bundle too.
	if len(receipts.Receipts) > 0 && receipts.Receipts[0].Index > size {
		_, err = r.recordRanges(ctx, [][2]int64{{size, receipts.Receipts[0].Index - 1}})
	}
	return receipts, err
}

func (s *Session) openEarlier(ctx context.Context, signed []byte) (*trail.Head, error) {
	if signed == nil {
		return nil, nil
	}
	t := s.gate.Trail
	checkpoint, err := t.OpenCheckpoint(signed)
	earlier := &trail.Head{Checkpoint: checkpoint, Signed: signed}
	if err != nil {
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
	if err != nil {
		return nil, err
	}
	selection := &export.Selection{Window: q.Window}
	for err == nil && !q.Done() {
		err = q.Page(ctx, exportPage, func(r *trail.Stored) { selection.Add(r.Entry.Index) })
	}
	return selection, err
}
