package findings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Filter chooses findings. Its zero value is the first page of the open ones.
type Filter struct {
	// Status is a Status, or AnyStatus.
	Status Status
	Kinds  []Kind
	// Action may end in *.
	Action string
	Limit  int
	Cursor string
}

// AnyStatus is for a Filter.
const AnyStatus Status = "all"

const (
	defaultLimit = 100
	// MaxLimit is the most findings in a page, or in one resolution.
	MaxLimit = 1000
)

// A Listing has findings, the newest first.
type Listing struct {
	Findings   []Finding `json:"findings"`
	Total      int       `json:"total" doc:"How many fit the filters, on all pages."`
	NextCursor string    `json:"next_cursor,omitzero" doc:"Absent at the end."`
}

func (f Filter) check() error {
	switch {
	case !slices.Contains([]Status{"", Open, Settled, Resolved, AnyStatus}, f.Status):
		return refusal.New(refusal.Invalid, "status must be open, settled, resolved or all").At("status")
	case slices.ContainsFunc(f.Kinds, func(kind Kind) bool { return !slices.Contains(Kinds, kind) }):
		return refusal.New(refusal.Invalid, "kind must be one of %s", Join(Kinds)).At("kind")
	case f.Limit < 0 || f.Limit > MaxLimit:
		return refusal.New(refusal.Invalid, "limit must be from 1 to %d", MaxLimit).At("limit")
	}
	if err := search.CheckPattern(cmp.Or(f.Action, "*")); err != nil {
		return refusal.New(refusal.Invalid, "action %v", err).At("action")
	}
	return nil
}

func (f Filter) admits(finding *Finding) bool {
	return (f.Status == AnyStatus || finding.Status == cmp.Or(f.Status, Open)) &&
		(len(f.Kinds) == 0 || slices.Contains(f.Kinds, finding.Kind)) &&
		(f.Action == "" || search.MatchAction(f.Action, finding.Action))
}

// List returns one page.
func (b *Book) List(ctx context.Context, filter Filter) (Listing, error) {
	if err := filter.check(); err != nil {
		return Listing{}, err
	}
	all, err := b.matching(ctx, filter)
	if err != nil {
		return Listing{}, err
	}
	page := Listing{Total: len(all)}
	if filter.Cursor != "" {
		var last place
		if _, err := fmt.Sscanf(filter.Cursor, "F%d-%d", &last.index, &last.position); err != nil {
			return Listing{}, refusal.New(refusal.Invalid, "cursor is not the next_cursor of a page of findings").At("cursor")
		}
		all = slices.DeleteFunc(all, func(f Finding) bool { return f.place.compare(last) >= 0 })
	}
	if limit := cmp.Or(filter.Limit, defaultLimit); len(all) > limit {
		all, page.NextCursor = all[:limit], all[limit-1].ID
	}
	page.Findings = all
	return page, b.describe(ctx, all)
}

// Open returns all the open findings of kinds, for a check that is to judge them again.
func (b *Book) Open(ctx context.Context, kinds ...Kind) ([]Finding, error) {
	all, err := b.matching(ctx, Filter{Kinds: kinds})
	if err != nil {
		return nil, err
	}
	return all, b.describe(ctx, all)
}

func (b *Book) matching(ctx context.Context, filter Filter) (found []Finding, err error) {
	err = b.read(ctx, func() {
		for _, f := range slices.AppendSeq(slices.Clone(b.closed[max(len(b.closed)-maxClosed, 0):]), maps.Values(b.open)) {
			if filter.admits(f) {
				found = append(found, f.copy())
			}
		}
	})
	slices.SortFunc(found, func(a, b Finding) int { return b.place.compare(a.place) })
	return found, err
}

// describe adds what is known only to the events that findings point to.
func (b *Book) describe(ctx context.Context, findings []Finding) error {
	var indexes []int64
	for _, f := range findings {
		indexes = append(indexes, f.Records...)
	}
	slices.Sort(indexes)
	named, err := b.namesOf(ctx, slices.Compact(indexes))
	if err != nil {
		return err
	}
	for i := range findings {
		f := &findings[i]
		for _, index := range f.Records {
			if n, ok := named[index]; ok {
				f.Events = append(f.Events, EventRef{index, n.event})
				if !f.Kind.isTally() {
					f.Ref = cmp.Or(f.Ref, n.external)
				}
			}
		}
	}
	return nil
}

type names struct{ event, external string }

// namesOf passes over a damaged record, which must not hide the finding that reports it.
func (b *Book) namesOf(ctx context.Context, indexes []int64) (map[int64]names, error) {
	named := map[int64]names{}
	for len(indexes) > 0 {
		var unread []int64
		for r, err := range b.trail.Records(ctx, slices.Values(indexes)) {
			if errors.Is(err, trail.ErrCorrupt) {
				unread = slices.DeleteFunc(indexes, func(i int64) bool { return named[i] != names{} })[1:]
				break
			} else if err != nil {
				return nil, err
			}
			external := cmp.Or(r.Tree.TextAt("execution", "external_id"), r.Tree.TextAt("execution", "job_id"))
			named[r.Entry.Index] = names{r.ID(), strings.Clone(external)}
		}
		indexes = unread
	}
	return named, nil
}

// Resolve closes all of the findings or none. note has been masked, and has mentions.
func (b *Book) Resolve(ctx context.Context, by trilha.Actor, ids []string, note string, mentions []string) (resolved []Finding, err error) {
	if len(ids) == 0 || len(ids) > MaxLimit {
		return nil, refusal.New(refusal.Invalid, "ids must have from 1 to %d findings", MaxLimit).At("/ids")
	}
	err = b.trail.Exclusively(ctx, lockName, func(ctx context.Context) error {
		var found []*Finding
		var refused error
		if err := b.read(ctx, func() { found = b.openWithIDs(ids); refused = b.whyNotOpen(ids, found) }); err != nil || refused != nil {
			return cmp.Or(err, refused)
		}
		said := facts{Note: note}
		for _, f := range found {
			said.Findings = append(said.Findings, entry{ID: f.ID, Key: f.key, Kind: f.Kind})
		}
		if _, err := b.trail.Record(ctx, actsOf(actionResolved, by, said, mentions)...); err != nil {
			return err
		}
		return b.read(context.WithoutCancel(ctx), func() {
			for _, f := range found {
				resolved = append(resolved, f.copy())
			}
		})
	})
	return resolved, err
}

func (b *Book) whyNotOpen(ids []string, open []*Finding) error {
	for i, id := range ids {
		hasID := func(f *Finding) bool { return f.ID == id }
		if slices.ContainsFunc(open, hasID) {
			continue
		}
		if at := slices.IndexFunc(b.closed, hasID); at >= 0 {
			return refusal.New(refusal.Conflict, "finding %s is already %s, so none was resolved; leave it out", id, b.closed[at].Status)
		}
		return refusal.New(refusal.NotFound, "id %d of %d is not that of an open finding, so none was resolved; trilha findings lists them", i+1, len(ids))
	}
	return nil
}
