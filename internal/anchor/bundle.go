package anchor

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// Attach puts cosignatures and timestamps in the bundle of the records at indexes.
// Those that are stored go in whatever is configured now. The parties are also asked
// for head itself, so that nothing need rest on the key alone; one that fails is left out.
func (r *Runner) Attach(ctx context.Context, to *proof.Contents, head trail.Head, indexes iter.Seq[int64]) error {
	receipts, err := r.lastCosignatures(ctx, head)
	if err != nil {
		return err
	}
	fresh := askAll(ctx, r.Targets, func(ctx context.Context, target Target) receipt {
		got := receipt{Size: head.Size, Checkpoint: string(head.Signed)}
		if target.isWitness() || target.isAuthority() {
			got.Evidence, _ = target.Publish(ctx, r.trail, head) // The verifier says what is missing.
		}
		return got
	})
	for _, got := range append(receipts, fresh...) {
		if got.Cosignature == "" {
			continue
		}
		path, err := r.trail.ProveTree(ctx, head.Size, got.Size)
		if err != nil {
			return err
		}
		to.Anchors = append(to.Anchors, proof.Anchor{Checkpoint: []byte(got.Checkpoint + got.Cosignature), Proof: path})
	}
	stored, err := r.recordsOf(ctx, timestampID, head)
	if fresh = slices.DeleteFunc(fresh, func(got receipt) bool { return got.Timestamp == nil }); len(stored)+len(fresh) > 0 {
		to.Timestamps = r.timestamps(ctx, head, r.receipts(ctx, stored, fresh...), indexes)
	}
	return err
}

// lastCosignatures returns each witness's last, which vouches for all before it,
// and its last under each earlier key, which may be a predecessor's.
func (r *Runner) lastCosignatures(ctx context.Context, head trail.Head) (last []receipt, err error) {
	var ends []int64
	for _, handover := range append(r.trail.Handovers(head.Size), head.Signed) {
		end, _ := proof.ParseCheckpoint(handover) // The trail has opened it.
		ends = append(ends, end.Size)
	}
	actions, _, _ := r.trail.Actions(func(action string) bool { return strings.HasPrefix(action, actionPrefix+witnessPrefix) })
	for _, action := range actions {
		stored, err := r.recordsOf(ctx, strings.TrimPrefix(action, actionPrefix), head)
		if err != nil {
			return nil, err
		}
		var wanted []int64
		for _, end := range ends {
			before, _ := slices.BinarySearch(stored, end)
			wanted = append(wanted, stored[max(before-1, 0):before]...)
		}
		for got, err := range r.receipts(ctx, slices.Compact(wanted)) {
			if err != nil {
				return nil, err
			}
			last = append(last, got)
		}
	}
	return last, nil
}

func (r *Runner) recordsOf(ctx context.Context, id string, head trail.Head) ([]int64, error) {
	found, err := r.trail.Having(ctx, []index.Term{record.Action.Term(actionPrefix + id)})
	end, _ := slices.BinarySearch(found, head.Size)
	return found[:end], err
}

// receipts yields those of the records at indexes, and then more.
func (r *Runner) receipts(ctx context.Context, indexes []int64, more ...receipt) iter.Seq2[receipt, error] {
	return func(yield func(receipt, error) bool) {
		for stored, err := range r.trail.Records(ctx, slices.Values(indexes)) {
			var got receipt
			if err == nil && strings.HasPrefix(stored.Action(), actionPrefix) {
				got, err = stored.Metadata[receipt]()
			}
			if !yield(got, err) {
				return
			}
		}
		for _, got := range more {
			if !yield(got, nil) {
				return
			}
		}
	}
}

// timestamps yields the first timestamp that covers each of indexes.
func (r *Runner) timestamps(ctx context.Context, head trail.Head, all iter.Seq2[receipt, error], indexes iter.Seq[int64]) iter.Seq2[proof.Timestamp, error] {
	return func(yield func(proof.Timestamp, error) bool) {
		next, stop := iter.Pull(indexes)
		defer stop()
		undated, hasMore := next()
		for got, err := range all {
			if err == nil && got.Size <= undated {
				continue
			}
			stamp := proof.Timestamp{Anchor: proof.Anchor{Checkpoint: []byte(got.Checkpoint)}, Response: got.Timestamp}
			if err == nil {
				stamp.Proof, err = r.trail.ProveTree(ctx, head.Size, got.Size)
			}
			for hasMore && undated < got.Size {
				undated, hasMore = next()
			}
			if !yield(stamp, err) || !hasMore {
				return
			}
		}
	}
}
