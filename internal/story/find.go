package story

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// The most that one story holds.
const (
	MaxEvents = 2000
	MaxBytes  = 16 << 20
)

// A kind is something that an id can name.
type kind struct {
	name  string
	field record.Field
}

// kinds are in the order in which an id is tried.
var kinds = []kind{
	{"event", record.EventID}, {"flow", record.CorrelationID}, {"external_id", record.ExternalID},
	{"job_id", record.JobID}, {"trace", record.TraceID}, {"subject", record.Subject},
}

// Found is what an id names.
type Found struct {
	Acts []*act.Act
	// As is the kind that the id was taken for. It names further events as each of AlsoAs.
	As     string
	AlsoAs []string
}

// Find takes the spellings of an id for the first kind that has it, or only for
// the kind named as. An id that names nothing gives no acts.
func Find(ctx context.Context, from act.Source, spellings []string, as string) (found Found, err error) {
	tried := kinds
	if as != "" {
		i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == as })
		if i < 0 {
			return found, refusal.New(refusal.Malformed, "as must be one of %s", KindNames()).At("as")
		}
		tried = kinds[i : i+1]
	}
	from.MaxEvents, from.MaxBytes = MaxEvents, MaxBytes
	for ; len(tried) > 0 && len(found.Acts) == 0 && err == nil; tried = tried[1:] {
		found.As = tried[0].name
		found.Acts, err = from.Find(ctx, spellings, tried[0].field)
	}
	if err == nil {
		found.AlsoAs, err = found.namesMore(ctx, from, spellings, tried)
	}
	return found, explainSize(err)
}

// KindNames lists what an id can be taken for.
func KindNames() string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return strings.Join(names, ", ")
}

func explainSize(err error) error {
	if errors.Is(err, act.ErrTooLarge) {
		return refusal.New(refusal.TooLarge, "these acts have more than %d events or %d MiB, too much to tell at once; "+
			"search for the events and name one act, or export them as a bundle", MaxEvents, MaxBytes>>20)
	}
	return err
}

func (f Found) namesMore(ctx context.Context, from act.Source, spellings []string, others []kind) (names []string, _ error) {
	told := f.Indexes()
	for _, k := range others {
		for r, err := range from.Scan(ctx, spellings, k.field) {
			if err != nil {
				return nil, err
			}
			if _, isTold := slices.BinarySearch(told, r.Entry.Index); !isTold {
				names = append(names, k.name)
				break
			}
		}
	}
	return names, nil
}

// Events returns those of all the acts, in order.
func (f Found) Events() (events []*trail.Stored) {
	for _, a := range f.Acts {
		events = append(events, a.Events...)
	}
	slices.SortFunc(events, act.Compare)
	return events
}

// Indexes returns those of the events, ascending.
func (f Found) Indexes() (indexes []int64) {
	for _, a := range f.Acts {
		for _, r := range a.Events {
			indexes = append(indexes, r.Entry.Index)
		}
	}
	slices.Sort(indexes)
	return indexes
}

// HasRemovedNearby reports whether records are gone from around when these acts were
// recorded. A removed record leaves no sign of its act, so its time is all there is to go by.
func (f Found) HasRemovedNearby(ctx context.Context, t *trail.Trail) (bool, error) {
	const margin = 90 * 24 * time.Hour
	nearby := index.Span{Min: math.MaxInt64, Max: math.MinInt64}
	for _, r := range f.Events() {
		nearby.Min = min(nearby.Min, record.Instant(r.Seal.RecordedAt.Add(-margin)))
		nearby.Max = max(nearby.Max, record.Instant(r.Seal.RecordedAt.Add(margin)))
	}
	hits, err := t.Search(ctx, index.Query{
		All:  [][]index.Term{{record.Trait.Term(record.TraitRemoved)}},
		Time: index.Always, RecordedAt: nearby, Size: t.Head().Size,
	}, 1)
	return len(hits) > 0, err
}
