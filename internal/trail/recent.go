package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/proof"
)

// Between returns the lowest limit indexes from first on of the records that may fit q's terms.
func (t *Trail) Between(ctx context.Context, first int64, q index.Query, limit int) ([]int64, error) {
	q.Size = t.Head().Size
	return t.index.Between(ctx, first, q, limit)
}

// Latest returns the last state record with an action, or nil. It is proved as State's are.
func (t *Trail) Latest(ctx context.Context, action string) (*Stored, error) {
	last, err := t.index.Last(ctx, record.Action.Term(action))
	if err != nil || last < 0 {
		return nil, err
	}
	head := t.Head()
	if last >= head.Size {
		// It is being committed, and the index has heard first.
		return t.latestBefore(ctx, head, action)
	}
	return t.proved(ctx, head, last)
}

func (t *Trail) latestBefore(ctx context.Context, head Head, action string) (*Stored, error) {
	found, err := t.Having(ctx, []index.Term{record.Action.Term(action)})
	if before, _ := slices.BinarySearch(found, head.Size); err == nil && before > 0 {
		return t.proved(ctx, head, found[before-1])
	}
	return nil, err
}

func (t *Trail) proved(ctx context.Context, head Head, at int64) (r *Stored, err error) {
	for e, readErr := range t.log.Read(ctx, span(at, at+1)) {
		if err = readErr; err == nil {
			r, err = parse(Entry{Index: at, Seal: slices.Clone(e.Seal), Record: slices.Clone(e.Record)})
		}
	}
	if err != nil {
		return nil, err
	}
	return r, checkInclusion(head, r, t.Prover(ctx, head.Size))
}

// VerifyRange checks that the log has, from first up to end, what its signed head
// says. The report has no verdict if so. It leaves the index and the vault to Verify.
func (t *Trail) VerifyRange(ctx context.Context, first, end int64) (report proof.Report, err error) {
	var removed record.Ranges
	if err = t.verifyEntries(ctx, first, end, &report, &removed); err == nil && report.Verdict == "" && len(removed) > 0 {
		err = t.verifyRemovals(ctx, removed, &report)
	}
	if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrAltered) || errors.Is(err, ErrOtherHistory) {
		report.Flag(proof.Altered, -1, fmt.Sprintf("The log as it is stored is not the one that was signed, at or near entries %d to %d.", first, end-1))
		return report, nil
	}
	return report, err
}

func (t *Trail) verifyEntries(ctx context.Context, first, end int64, report *proof.Report, removed *record.Ranges) error {
	tree, err := proof.LoadTree(first, t.hashes(ctx))
	if err != nil {
		return err
	}
	for e, err := range t.log.Read(ctx, span(first, end)) {
		if err != nil {
			return err
		}
		seal, err := proof.ParseSeal(e.Seal)
		switch {
		case err == nil && e.isRemoved():
			removed.Add(e.Index)
		case e.Seal == nil || e.Record == nil:
			report.Flag(proof.Incomplete, e.Index, fmt.Sprintf("Entry %d is missing.", e.Index))
			return nil
		case err != nil || seal.RecordHash != proof.RecordHash(e.Record):
			report.Flag(proof.Altered, e.Index, fmt.Sprintf("Record %d does not match its seal.", e.Index))
			return nil
		}
		tree.Append(proof.EntryHash(e.Seal))
	}
	_, err = t.ProveExtends(ctx, t.Head().Checkpoint, proof.Checkpoint{Size: end, Root: tree.Root()})
	return err
}

func (t *Trail) verifyRemovals(ctx context.Context, removed record.Ranges, report *proof.Report) error {
	// Another server may have announced one since the head was read.
	if err := t.Refresh(ctx); err != nil {
		return err
	}
	unexplained := slices.Collect(removed.All())
	for r, err := range t.State(ctx, unexplained[0], t.Head().Size, ActionRemoved) {
		var d *Destruction
		if err == nil {
			d, err = destructionOf(r)
		}
		if err != nil {
			return err
		}
		if unexplained = slices.DeleteFunc(unexplained, d.Ranges.Has); len(unexplained) == 0 {
			return nil
		}
	}
	report.Flag(proof.Incomplete, unexplained[0], fmt.Sprintf("Record %d is gone, and no record says that it was removed.", unexplained[0]))
	return nil
}
