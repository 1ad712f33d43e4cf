package anchor

import (
	"cmp"
	"context"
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

// A Status says how far one party attests a trail, by the trail's own records.
type Status struct {
	Name         string    `json:"name"`
	Size         int64     `json:"size" doc:"How many records it attests."`
	At           time.Time `json:"at,omitzero" doc:"When it last took a checkpoint. Absent if it never has."`
	WaitingSince time.Time `json:"waiting_since,omitzero" doc:"When the oldest record that it lacks was recorded, the records of anchoring aside. Absent if it lacks none."`
	LagSeconds   int64     `json:"lag_seconds" doc:"How long that record has waited."`
	IsLate       bool      `json:"late" doc:"The lag is past the threshold, which is a finding."`
	Failure      string    `json:"failure,omitzero" doc:"Why this server's last try failed."`
}

// A Reach says how far outside evidence reaches.
type Reach struct {
	Anchors []Status `json:"anchors" doc:"Those that are configured, the furthest first."`
	Summary string   `json:"summary" doc:"The same in a sentence."`
}

// Reach asks no party.
func (r *Runner) Reach(ctx context.Context) (reach Reach, err error) {
	for _, target := range r.Targets {
		s, err := r.statusOf(ctx, target)
		if err != nil {
			return reach, err
		}
		reach.Anchors = append(reach.Anchors, s)
	}
	slices.SortStableFunc(reach.Anchors, func(a, b Status) int { return cmp.Compare(b.Size, a.Size) })
	reach.Summary = summarise(reach.Anchors)
	return reach, nil
}

func summarise(all []Status) string {
	if len(all) == 0 {
		return "No witness, timestamp authority or archive is configured, so every record rests on the operator's key alone. " +
			"To hand today's checkpoint to someone else, run: trilha checkpoint > today.checkpoint"
	}
	if all[0].Size == 0 {
		return "No anchor has taken a checkpoint yet, so every record rests on the operator's key alone."
	}
	parts := []string{fmt.Sprintf("Records up to %d are attested by %s", all[0].Size-1, all[0].Name)}
	for _, s := range all[1:] {
		if s.Size > 0 {
			parts = append(parts, fmt.Sprintf("up to %d by %s", s.Size-1, s.Name))
		}
	}
	return strings.Join(parts, ", ") + "; later ones rest on the operator's key alone."
}

func (r *Runner) statusOf(ctx context.Context, target Target) (Status, error) {
	s := Status{Name: target.Name}
	if failure, ok := r.failures.Load(target.ID); ok {
		s.Failure = failure.(string)
	}
	last, err := r.trail.Latest(ctx, actionPrefix+target.ID)
	if last != nil {
		var got receipt
		got, err = last.Metadata[receipt]()
		s.Size, s.At = got.Size, last.Seal.RecordedAt
	}
	if err == nil {
		s.WaitingSince, err = r.waitingSince(ctx, s.Size)
	}
	if since := s.WaitingSince; !since.IsZero() {
		lag := max(r.trail.Now().Sub(since), 0)
		s.LagSeconds, s.IsLate = int64(lag/time.Second), lag > target.Every+r.LateAfter
	}
	return s, err
}

// waitingSince passes over the records of anchoring, each of which would otherwise call for the next.
func (r *Runner) waitingSince(ctx context.Context, attested int64) (time.Time, error) {
	var q index.Query
	for _, target := range r.Targets {
		q.None = append(q.None, record.Action.Term(actionPrefix+target.ID))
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
