package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/trilha-audit/trilha/proof"
)

// Verify checks the log of opts.Key from the bucket alone. It returns an error
// only if there is nothing to judge.
func (b *Bucket) Verify(ctx context.Context, opts proof.Options) (proof.Report, error) {
	l := b.Log(opts.Key)
	extent, err := l.Extent(ctx, 0)
	if err != nil {
		return proof.Report{}, err
	}
	head := extent.Whole
	if head.Signed == nil {
		head = extent.Latest
	}
	l.foreign.Store(0)
	opts.Handovers, opts.Attested = head.handovers, []proof.Attester{{Name: "the archive", Size: head.Size}}
	var fault error
	report, err := proof.VerifyLog(head.Signed, func(yield func(proof.Entry, error) bool) {
		for e, err := range l.Entries(ctx, 0, head.Size) {
			if errors.Is(err, ErrGap) || errors.Is(err, ErrTwoHistories) {
				fault = err // The verifier says where the log ends.
				return
			}
			if !yield(e, err) {
				return
			}
		}
	}, opts)
	if err != nil {
		return proof.Report{}, err
	}
	if errors.Is(fault, ErrTwoHistories) {
		const detail = "The archive holds two different histories, both signed with the trail's key: the log was rewritten."
		return proof.Report{Verdict: proof.Altered, Detail: detail, Origin: head.Origin, Size: head.Size}, nil
	}
	if extent.Latest.Size > extent.Whole.Size {
		report.Detail += fmt.Sprintf(" A server has not finished archiving up to record %d.", extent.Latest.Size-1)
	}
	if foreign := l.foreign.Load(); foreign > 0 {
		report.Detail += fmt.Sprintf(" Versions of seals that are not signed or not locked were passed over: %d.", foreign)
	}
	return report, nil
}
