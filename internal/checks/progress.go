package checks

import (
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/trail"
)

// progress is the metadata of the record that says how far a job has got.
type progress struct {
	// Next is the index of the first record that it has not dealt with.
	Next    int64             `json:"next"`
	Sources map[string]*habit `json:"sources,omitzero"`
	// Until is the end of the time that a folder's statements have covered.
	Until time.Time `json:"until,omitzero"`
}

func progressAction(job string) string { return "trilha.checked." + job }

func (p progress) act(job string) trail.Act {
	return trail.Act{Action: progressAction(job), IsState: true, Metadata: p}
}

// progressOf reports false for a job that has recorded none.
func (r *Runner) progressOf(ctx context.Context, job string) (p progress, ok bool, err error) {
	last, err := r.Trail.Latest(ctx, progressAction(job))
	if last == nil || err != nil {
		return p, false, err
	}
	p, err = last.Metadata[progress]()
	return p, true, err
}

const (
	// minStretch is how many records make it worth recording a pass that found
	// nothing. Fewer are read again at each tick, so a quiet trail does not grow.
	minStretch = 1000
	// maxStretch bounds a pass, and so its memory and what a crash makes it repeat.
	maxStretch = 25_000
)

// A pass is a job's way through some new records.
type pass struct {
	progress
	// read is how many records it has dealt with.
	read int
	// isFull says that it had no room for all that were waiting.
	isFull bool
	// mustBeLast says that these records must not be read again, even if they change no finding now.
	mustBeLast bool
	now        time.Time
	change     findings.Change
}

// follow makes the job that passes look, in order, the records that fit q.
func (r *Runner) follow(name string, q index.Query, look func(ctx context.Context, p *pass, indexes []int64) error) *job {
	return &job{name: name, every: r.Settings.Every, plan: func(ctx context.Context, isLocked bool) (work, error) {
		limit := minStretch
		if isLocked {
			limit = maxStretch
		}
		done, _, err := r.progressOf(ctx, name)
		if err != nil {
			return nil, err
		}
		p := &pass{progress: done, now: r.Trail.Now()}
		indexes, err := r.Trail.Between(ctx, p.Next, q, limit)
		if p.isFull = len(indexes) == limit; err == nil {
			err = look(ctx, p, indexes)
		}
		if err != nil {
			return nil, err
		}
		// In one commit with the findings, so that no act is ever counted twice.
		if p.change.With = []trail.Act{p.act(name)}; p.read >= minStretch || p.mustBeLast {
			return r.applying(p.change), nil
		}
		return r.ifNews(ctx, p.change)
	}}
}

// each passes visit the records at indexes, until it returns false for one, which then waits for a later pass.
func (r *Runner) each(ctx context.Context, p *pass, indexes []int64, visit func(*trail.Stored) bool) error {
	for stored, err := range r.Trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return err
		}
		if !visit(stored) {
			waiting, _ := slices.BinarySearch(indexes, stored.Entry.Index)
			indexes, p.isFull = indexes[:waiting], false
			break
		}
	}
	if p.read = len(indexes); p.read > 0 {
		p.Next = indexes[p.read-1] + 1
	}
	return ctx.Err()
}

// maxSkew is how far the clocks of a trail's servers may differ.
const maxSkew = time.Minute

// isWithin is false for a record from a clock that was ahead, which would hold up all after it.
func (p *pass) isWithin(wait time.Duration, r *trail.Stored) bool {
	age := p.now.Sub(r.Seal.RecordedAt)
	return -maxSkew < age && age < wait
}
