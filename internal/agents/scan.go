package agents

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/otlp"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	// maxRecords bounds a report's time, and its memory at some 40 bytes a record.
	maxRecords = 4_000_000
	pageSize   = 5000
	// maxKept is how many records are kept from the search, and so not read twice.
	maxKept = 10 * pageSize
)

// A Source is a trail as one reader may see it.
type Source struct {
	Trail *trail.Trail
	Scope search.Scope
}

// A selection is the records that the filters match, of one role, and the terms
// under which the rest of their calls are found, perhaps outside the window.
type selection struct {
	role    role
	indexes []int64
	terms   []index.Term
	hasTerm map[index.Term]bool
	kept    map[int64]*call
}

// eachCall gives take every call whose first record matches the filters.
func (s Source) eachCall(ctx context.Context, filters url.Values, take func(*call) error) error {
	room := maxRecords
	for _, kind := range []struct {
		role          role
		filter, value string
		joinedBy      record.Field
	}{{gatewayed, "action", "mcp.*", record.CorrelationID}, {span, "source", otlp.Source, record.TraceID}} {
		narrowed := filters.Clone()
		narrowed.Set(kind.filter, kind.value)
		found, err := s.find(ctx, narrowed, kind.role, kind.joinedBy, room)
		if err == nil {
			err = s.complete(ctx, found, take)
		}
		if err != nil {
			return err
		}
		room -= len(found.indexes)
	}
	return nil
}

func (s Source) find(ctx context.Context, filters url.Values, wanted role, joinedBy record.Field, room int) (*selection, error) {
	filters.Set("order", "asc") // Neighbours in the log are then read together.
	q, err := search.New(ctx, s.Trail, s.Scope, filters)
	found := &selection{role: wanted, hasTerm: map[index.Term]bool{}, kept: map[int64]*call{}}
	for err == nil && !q.Done() {
		err = q.Page(ctx, pageSize, func(r *trail.Stored) {
			if roleOf(&r.Tree) != wanted {
				return
			}
			if len(found.kept) < maxKept {
				found.kept[r.Entry.Index] = readCall(r)
			}
			term := termOf(r, joinedBy)
			if found.indexes = append(found.indexes, r.Entry.Index); !found.hasTerm[term] {
				found.terms, found.hasTerm[term] = append(found.terms, term), true
			}
		})
		if len(found.indexes) > room {
			return nil, refusal.New(refusal.TooLarge, "the calls have more than %d records; choose a shorter period, or one actor or agent", maxRecords)
		}
	}
	slices.Sort(found.indexes)
	return found, err
}

func termOf(r *trail.Stored, joinedBy record.Field) index.Term {
	if id := r.Tree.TextAt(joinedBy.Path()...); id != "" {
		return joinedBy.Term(id)
	}
	return record.EventID.Term(r.ID())
}

func (s Source) complete(ctx context.Context, found *selection, take func(*call) error) error {
	for terms := range slices.Chunk(found.terms, pageSize) {
		indexes, err := s.Trail.Having(ctx, terms)
		if err != nil {
			return err
		}
		var records []*call
		indexes = slices.DeleteFunc(indexes, func(at int64) bool {
			c, isKept := found.kept[at]
			if delete(found.kept, at); isKept { // Assembling changes it.
				records = append(records, c)
			}
			return isKept
		})
		for r, err := range s.Trail.Records(ctx, slices.Values(indexes)) {
			if err != nil {
				return err
			}
			if roleOf(&r.Tree) != unrelated && s.Scope.Sees(r.Action()) {
				records = append(records, readCall(r))
			}
		}
		slices.SortFunc(records, func(a, b *call) int { return cmp.Compare(a.indexes[0], b.indexes[0]) })
		for _, c := range assemble(records) {
			if _, matches := slices.BinarySearch(found.indexes, c.indexes[0]); matches {
				if err := take(c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pin replaces the times in filters with instants, so that an age means the
// same in each search.
func pin(filters url.Values, now time.Time) (trilha.Window, error) {
	window, err := search.ReadWindow(filters, now)
	for name, at := range map[string]time.Time{"since": window.Since, "until": window.Until} {
		if filters.Has(name) {
			filters.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return window, err
}
