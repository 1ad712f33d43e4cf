package search

import (
	"context"
	"slices"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A page ends at any of these, and its cursor says where to go on.
const (
	maxPageBytes    = 16 << 20
	maxScanned      = 50_000
	maxScannedBytes = 256 << 20
)

// A pager counts one page's work.
type pager struct {
	limit                 int
	taken, takenBytes     int
	scanned, scannedBytes int
	lastTaken             index.Hit
}

// Page gives take the next records that match, at most limit. A record is
// valid only during the call.
func (q *Query) Page(ctx context.Context, limit int, take func(*trail.Stored)) error {
	p := &pager{limit: limit}
	// One more than fits, to learn whether there is a next page.
	for wanted := limit + 1; ; wanted = min(4*wanted, maxScanned/4) {
		if q.position.After.Index >= 0 {
			q.narrow.After = new(q.position.After)
		}
		hits, err := q.trail.Search(ctx, q.narrow, wanted)
		if err != nil {
			return err
		}
		if isFull, err := q.read(ctx, p, hits, take); isFull || err != nil {
			return err
		}
		if q.isDone = len(hits) < wanted; q.isDone {
			return nil
		}
		q.position.After = hits[len(hits)-1] // It may have been removed, and so not read.
	}
}

func (q *Query) read(ctx context.Context, p *pager, hits []index.Hit, take func(*trail.Stored)) (isFull bool, err error) {
	indexes, times := make([]int64, len(hits)), make(map[int64]int64, len(hits))
	for i, hit := range hits {
		indexes[i], times[hit.Index] = hit.Index, hit.Time
	}
	for r, err := range q.trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return false, err
		}
		size, matches := len(r.Entry.Record), q.matches(r)
		if matches && (p.taken == p.limit || p.takenBytes >= maxPageBytes) {
			q.position.After = p.lastTaken // One passed over since may be confidential.
			return true, nil
		}
		if p.scanned >= maxScanned || p.scannedBytes >= maxScannedBytes {
			return true, nil
		}
		p.scanned, p.scannedBytes = p.scanned+1, p.scannedBytes+size
		q.position.After = index.Hit{Time: times[r.Entry.Index], Index: r.Entry.Index}
		if matches {
			p.taken, p.takenBytes, p.lastTaken = p.taken+1, p.takenBytes+size, q.position.After
			take(r)
		}
	}
	return false, nil
}

func (q *Query) matches(r *trail.Stored) bool {
	for _, holds := range q.tests {
		if !holds(&r.Tree) {
			return false
		}
	}
	return q.occurred.holds(r.Time()) && q.recorded.holds(r.Seal.RecordedAt)
}

// Done reports whether the last page has been read.
func (q *Query) Done() bool { return q.isDone }

// Cursor returns what continues the search, or "" if it is done.
func (q *Query) Cursor() string {
	if q.isDone {
		return ""
	}
	return q.position.String()
}
