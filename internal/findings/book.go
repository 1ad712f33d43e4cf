package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/trilha-audit/trilha/internal/trail"
)

// The actions of the records that findings are folded from.
const (
	ActionRaised   = "trilha.findings_raised"
	actionCounted  = "trilha.findings_counted"
	actionSettled  = "trilha.findings_settled"
	actionResolved = "trilha.findings_resolved"
)

// facts is the metadata of those records.
type facts struct {
	Findings []entry `json:"findings"`
	Note     string  `json:"note,omitzero"`
}

// An entry is what one record says of one finding.
type entry struct {
	ID         string   `json:"id,omitzero"` // but when it is raised, which gives it one
	Key        digest   `json:"key"`
	Kind       Kind     `json:"kind"`
	Action     string   `json:"action,omitzero"`
	Ref        string   `json:"ref,omitzero"`
	Amount     string   `json:"amount,omitzero"`
	Detail     string   `json:"detail,omitzero"`
	Missing    []string `json:"missing,omitzero"`
	Records    []int64  `json:"records,omitzero"`
	Count      int64    `json:"count,omitzero"`
	IsOverflow bool     `json:"overflow,omitzero"`
}

// A place is where a finding was raised: a record, and a position in it from 1.
type place struct {
	index    int64
	position int
}

func (p place) id() string { return fmt.Sprintf("F%d-%d", p.index, p.position) }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.index, other.index), cmp.Compare(p.position, other.position))
}

// maxClosed is how many closed findings can still be listed. The trail has them all.
const maxClosed = 10_000

// A Book is a trail's findings. It is safe for concurrent use.
type Book struct {
	trail *trail.Trail

	mu sync.Mutex
	// The rest is what the trail's first size records say.
	size   int64
	open   map[digest]*Finding
	closed []*Finding
	// accepted has the problems that a person has resolved, and no check has seen end.
	accepted map[digest]struct{}
}

// New returns a trail's book, which is read when it is first needed.
func New(t *trail.Trail) *Book {
	return &Book{trail: t, open: map[digest]*Finding{}, accepted: map[digest]struct{}{}}
}

// read calls use with the book up to date and locked.
func (b *Book) read(ctx context.Context, use func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	end := b.trail.StateEnd()
	for r, err := range b.trail.State(ctx, b.size, end, ActionRaised, actionCounted, actionSettled, actionResolved) {
		if err == nil {
			err = b.apply(r)
		}
		if err != nil {
			return fmt.Errorf("read the findings: %w", err)
		}
		b.size = r.Entry.Index + 1
	}
	b.size = max(b.size, end)
	use()
	return nil
}

func (b *Book) apply(r *trail.Stored) error {
	action := r.Action()
	if action == ActionRaised {
		raised, err := Raised(r)
		for _, f := range raised {
			b.open[f.key] = &f
		}
		return err
	}
	said, err := r.Metadata[facts]()
	if err != nil {
		return err
	}
	by := strings.Clone(r.Tree.TextAt("actor", "id"))
	for _, e := range said.Findings {
		switch f := b.open[e.Key]; {
		case f == nil:
			delete(b.accepted, e.Key)
		case action == actionCounted:
			f.Count, f.Records, f.Missing = e.Count, e.Records, e.Missing
		default:
			f.Status, f.ClosedAt, f.ClosedBy, f.Note = Settled, r.Seal.RecordedAt, by, said.Note
			if action == actionResolved {
				f.Status = Resolved
			}
			b.close(f)
		}
	}
	return nil
}

func (b *Book) close(f *Finding) {
	delete(b.open, f.key)
	// What comes to a tally or an overflow later is news to whoever resolved it.
	if f.Status == Resolved && !f.Kind.isTally() && !f.IsOverflow {
		b.accepted[f.key] = struct{}{}
	}
	if b.closed = append(b.closed, f); len(b.closed) == 2*maxClosed {
		b.closed = slices.Clone(b.closed[maxClosed:])
	}
}

// OldestOpen returns the index of the record that raised the oldest open finding, or else one beyond any.
func (b *Book) OldestOpen(ctx context.Context) (index int64, err error) {
	err = b.read(ctx, func() {
		index = b.size
		for _, f := range b.open {
			index = min(index, f.place.index)
		}
	})
	return index, err
}

// Raised returns the findings that a record with ActionRaised opened, as they were then.
func Raised(r *trail.Stored) ([]Finding, error) {
	said, err := r.Metadata[facts]()
	// The tree's strings would keep the whole record in memory.
	by := strings.Clone(r.Tree.TextAt("actor", "id"))
	raised := make([]Finding, len(said.Findings))
	for i, e := range said.Findings {
		at := place{r.Entry.Index, i + 1}
		raised[i] = Finding{
			ID: at.id(), Kind: e.Kind, Status: Open, Action: e.Action, Ref: e.Ref, Amount: e.Amount, Detail: e.Detail, Missing: e.Missing,
			Count: max(e.Count, 1), IsOverflow: e.IsOverflow, Records: e.Records, RaisedAt: r.Seal.RecordedAt, RaisedBy: by,
			key: e.Key, place: at,
		}
	}
	return raised, err
}

// OpenCounts returns how many findings of each kind are open.
func (b *Book) OpenCounts(ctx context.Context) (counts map[Kind]int, err error) {
	err = b.read(ctx, func() { counts = b.openCounts() })
	return counts, err
}

func (b *Book) openCounts() map[Kind]int {
	counts := map[Kind]int{}
	for _, f := range b.open {
		counts[f.Kind]++
	}
	return counts
}
