package anchor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

const actionPrefix = "trilha.anchored."

// A receipt is the metadata of the record that a party has a checkpoint.
type receipt struct {
	Name       string `json:"anchor"`
	Size       int64  `json:"size"`
	Checkpoint string `json:"checkpoint"`
	Evidence   `json:",inline"`
}

func (r receipt) act(target Target) trail.Act {
	return trail.Act{Action: actionPrefix + target.ID, IsState: true, Metadata: r}
}

// isOf is false for a predecessor's checkpoint.
func (r receipt) isOf(head trail.Head) bool { return strings.HasPrefix(r.Checkpoint, head.Origin+"\n") }

// A Standing says how far one party attests a trail, by the trail's own records.
type Standing struct {
	Name         string    `json:"name"`
	Kind         string    `json:"kind" enum:"witness,timestamp,archive"`
	Size         int64     `json:"size" doc:"How many records it attests."`
	At           time.Time `json:"at,omitzero" doc:"When it last took a checkpoint. Absent if it never has."`
	WaitingSince time.Time `json:"waiting_since,omitzero" doc:"When the oldest record that it lacks was recorded. The records of anchoring count only for a timestamp authority. Absent if it lacks none."`
	LagSeconds   int64     `json:"lag_seconds" doc:"How long that record has waited."`
	IsLate       bool      `json:"late" doc:"The lag is past the threshold, which is a finding."`
	Failure      string    `json:"failure,omitzero" doc:"Why this server's last try failed."`
}

// Last returns the index of the last record that it attests.
func (s Standing) Last() int64 { return s.Size - 1 }

// Witness returns a witness's own name, and nothing for another party.
func (s Standing) Witness() string {
	if name, ok := strings.CutPrefix(s.Name, "witness "); ok {
		return name
	}
	return ""
}

// A Reach says how far outside evidence reaches.
type Reach struct {
	Anchors []Standing `json:"anchors" doc:"Those that are configured, the furthest first."`
	Summary string     `json:"summary" doc:"The same in a sentence."`
}

// Reach asks no party.
func (r *Runner) Reach(ctx context.Context) (reach Reach, err error) {
	for _, target := range r.Targets {
		s, err := r.standingOf(ctx, target)
		if err != nil {
			return reach, err
		}
		reach.Anchors = append(reach.Anchors, s)
	}
	slices.SortStableFunc(reach.Anchors, func(a, b Standing) int { return cmp.Compare(b.Size, a.Size) })
	reach.Summary = summarise(reach.Anchors, r.trail.Head().Size)
	return reach, nil
}

func summarise(all []Standing, size int64) string {
	if len(all) == 0 {
		return "No witness, timestamp authority or archive is configured, so every record rests on the operator's key alone. " +
			"To hand today's checkpoint to someone else, run: trilha checkpoint > today.checkpoint"
	}
	if all[0].Size == 0 {
		return "No anchor has taken a checkpoint yet, so every record rests on the operator's key alone."
	}
	return proof.DescribeReach(attesters(all), size)
}

func attesters(all []Standing) (found []proof.Attester) {
	for _, s := range all {
		if s.Size > 0 {
			found = append(found, proof.Attester{Name: s.Name, Size: s.Size, At: s.At})
		}
	}
	return found
}

// Verify is Trail.Verify, with what the parties attest and what they know now.
func (r *Runner) Verify(ctx context.Context, opts proof.Options) (proof.Report, error) {
	// A stopped folder is nobody's word, and its key's holder could have written those records.
	if !r.trail.ReadOnly() {
		reach, err := r.Reach(ctx)
		if err != nil && !errors.Is(err, trail.ErrCorrupt) && !errors.Is(err, trail.ErrAltered) && !errors.Is(err, index.ErrDamaged) {
			return proof.Report{}, err
		}
		opts.Attested = attesters(reach.Anchors)
	}
	report, err := r.trail.Verify(ctx, opts)
	if err != nil || report.Verdict != proof.Intact {
		return report, err
	}
	switch ahead, unasked := Check(ctx, r.trail, r.Targets); {
	case ahead != nil && ahead.Size > ahead.LogSize:
		report.Flag(proof.Incomplete, ahead.LogSize, fmt.Sprintf("Its tail was dropped, or this is an older copy: %v.", ahead))
	case ahead != nil:
		report.Flag(proof.Altered, -1, fmt.Sprintf("Its history was rewritten: %v.", ahead))
	case unasked != nil:
		report.Detail += " An anchor could not be asked what it knows now."
	}
	return report, nil
}

func (r *Runner) standingOf(ctx context.Context, target Target) (Standing, error) {
	s := Standing{Name: target.Name}
	s.Kind, _, _ = strings.Cut(target.ID, ".")
	if failure, ok := r.failures.Load(target.ID); ok {
		s.Failure = failure.(string)
	}
	last, err := r.trail.Latest(ctx, actionPrefix+target.ID)
	var got receipt
	if last != nil {
		if got, err = last.Metadata[receipt](); got.isOf(r.trail.Head()) {
			s.Size, s.At = got.Size, last.Seal.RecordedAt
		}
	}
	if err == nil {
		s.WaitingSince, err = r.waitingSince(ctx, target, got.Size)
	}
	if since := s.WaitingSince; !since.IsZero() {
		lag := max(r.trail.Now().Sub(since), 0)
		s.LagSeconds, s.IsLate = int64(lag/time.Second), lag > target.Every+r.LateAfter
	}
	return s, err
}

// waitingSince passes over the records of anchoring, each of which would otherwise call for the next.
// For an authority they are meant to: an idle log is dated too, so that a gap in its timestamps means something.
func (r *Runner) waitingSince(ctx context.Context, target Target, attested int64) (time.Time, error) {
	var q index.Query
	for _, other := range r.Targets {
		if !target.isAuthority() {
			q.None = append(q.None, record.Action.Term(actionPrefix+other.ID))
		}
	}
	first, err := r.trail.Between(ctx, attested, q, 1)
	if err != nil {
		return time.Time{}, err
	}
	for e, err := range r.trail.Entries(ctx, slices.Values(first)) {
		if err != nil {
			return time.Time{}, err
		}
		seal, err := proof.ParseSeal(e.Seal)
		return seal.RecordedAt, err
	}
	return time.Time{}, nil
}
