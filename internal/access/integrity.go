package access

import (
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// Integrity is the trail's head, and what its last full verification found.
type Integrity struct {
	Head trail.Head
	anchor.Reach
	// The rest is zero for a caller who may not verify. Verdict is also empty if there has been none.
	Verdict      proof.Verdict
	VerifiedAt   time.Time
	VerifiedSize int64
	// IsInDoubt says that a finding of tampering is open, whatever the verdict was.
	IsInDoubt bool
}

// Integrity passes over the verifications whose verdict may be their caller's mistake.
func (s *Session) Integrity(ctx context.Context) (Integrity, error) {
	if err := s.Require(ctx, ReadCheckpoint); err != nil {
		return Integrity{}, err
	}
	t := s.gate.Trail
	reach, err := s.gate.Anchors.Reach(ctx)
	state := Integrity{Head: t.Head(), Reach: reach}
	if err != nil || !s.May(Verify) {
		return state, err
	}
	doubts, err := s.gate.Findings.Open(ctx, findings.Integrity)
	if err != nil {
		return Integrity{}, err
	}
	state.IsInDoubt = len(doubts) > 0
	// Those that someone asked for, and the nightly ones.
	found, err := t.Having(ctx, []index.Term{record.Action.Term("trilha.verified"), record.Action.Term("trilha.checked.integrity_all")})
	if err != nil {
		return Integrity{}, err
	}
	for _, at := range slices.Backward(found) {
		for r, err := range t.Records(ctx, slices.Values([]int64{at})) {
			if err != nil {
				return Integrity{}, err
			}
			facts, err := r.Metadata[verifyFacts]()
			if err == nil && (facts.Verdict == proof.Intact || !facts.WithKey && !facts.WithCheckpoint) {
				state.Verdict, state.VerifiedAt, state.VerifiedSize = facts.Verdict, r.Seal.RecordedAt, facts.Size
				return state, nil
			}
		}
	}
	return state, nil
}
