package act

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Source is a trail, as one reader may see it. Trilha's own records are in no act.
type Source struct {
	Trail *trail.Trail
	// Sees reports whether records with that action exist for the reader. Nil sees all.
	Sees func(action string) bool
	// MaxEvents and MaxBytes, unless 0, bound what one call holds in memory.
	MaxEvents, MaxBytes int
	// Keep copies what the reader gets of a record, which must include the fields
	// that link and order events. Nil is [Keep].
	Keep func(*trail.Stored) *trail.Stored
}

// ErrTooLarge says that acts have more than a Source's MaxEvents or MaxBytes.
var ErrTooLarge = errors.New("too many events to hold at once")

// Load returns the whole acts that the records at indexes are in. It makes a
// few storage calls however many they are, so pass many at once.
func (s Source) Load(ctx context.Context, indexes []int64) ([]*Act, error) {
	return s.load(ctx, indexes, func(*trail.Stored) bool { return true })
}

// Find returns the whole acts that have an event with one of values in one of fields.
func (s Source) Find(ctx context.Context, values []string, fields ...record.Field) ([]*Act, error) {
	wanted := keysOf(values, fields)
	indexes, err := s.Trail.Having(ctx, wanted.terms())
	if err != nil {
		return nil, err
	}
	return s.load(ctx, indexes, func(r *trail.Stored) bool { return wanted.matches(r, fields...) })
}

// Scan yields the events that have one of values in a field, in the order of the
// log, and holds none of them. Each is lent, as by trail.Records.
func (s Source) Scan(ctx context.Context, values []string, field record.Field) iter.Seq2[*trail.Stored, error] {
	return func(yield func(*trail.Stored, error) bool) {
		wanted := keysOf(values, []record.Field{field})
		indexes, err := s.Trail.Having(ctx, wanted.terms())
		if err != nil {
			yield(nil, err)
			return
		}
		for r, err := range s.Trail.Records(ctx, slices.Values(indexes)) {
			if (err != nil || s.has(r) && wanted.matches(r, field)) && !yield(r, err) {
				return
			}
		}
	}
}

func (s Source) has(r *trail.Stored) bool {
	return !record.IsSystem(r.Action()) && (s.Sees == nil || s.Sees(r.Action()))
}

func (s Source) load(ctx context.Context, indexes []int64, isSeed func(*trail.Stored) bool) ([]*Act, error) {
	if s.Keep == nil {
		s.Keep = Keep
	}
	l := &loader{Source: s, isHeld: make(map[int64]bool, len(indexes)), followed: make(keySet, 2*len(indexes))}
	if err := l.read(ctx, slices.Compact(slices.Sorted(slices.Values(indexes))), isSeed); err != nil {
		return nil, err
	}
	seeds := make(map[*trail.Stored]bool, len(l.records))
	for _, r := range l.records {
		seeds[r] = true
	}
	for len(l.next) > 0 {
		links := l.next
		indexes, err := s.Trail.Having(ctx, links.terms())
		if err == nil {
			err = l.read(ctx, indexes, func(r *trail.Stored) bool {
				return links.matches(r, record.CorrelationID, record.EventID, record.Corrects)
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(Group(l.records), func(a *Act) bool {
		return !slices.ContainsFunc(a.Events, func(r *trail.Stored) bool { return seeds[r] })
	}), nil
}

// A loader follows the links between events until none is new.
type loader struct {
	Source
	records        []*trail.Stored
	bytes          int
	isHeld         map[int64]bool
	followed, next keySet
}

// read takes a test of each record, since the index gives only candidates.
func (l *loader) read(ctx context.Context, indexes []int64, wants func(*trail.Stored) bool) error {
	indexes = slices.DeleteFunc(indexes, func(i int64) bool { return l.isHeld[i] })
	l.next = make(keySet, 2*len(indexes))
	for r, err := range l.Trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return err
		}
		if !l.has(r) || !wants(r) {
			continue
		}
		l.records, l.isHeld[r.Entry.Index], l.bytes = append(l.records, l.Keep(r)), true, l.bytes+len(r.Entry.Record)
		if l.MaxEvents > 0 && len(l.records) > l.MaxEvents || l.MaxBytes > 0 && l.bytes > l.MaxBytes {
			return ErrTooLarge
		}
		for _, link := range []key{{record.CorrelationID, FlowOf(r)}, {record.Corrects, r.ID()}, {record.EventID, r.Tree.TextAt("corrects")}} {
			if link.value != "" && !l.followed[link] {
				l.followed[link], l.next[link] = true, true
			}
		}
	}
	return nil
}

type key struct {
	field record.Field
	value string
}

type keySet map[key]bool

func keysOf(values []string, fields []record.Field) keySet {
	set := keySet{}
	for _, f := range fields {
		for _, value := range values {
			set[key{f, value}] = true
		}
	}
	return set
}

func (set keySet) terms() (terms []index.Term) {
	for k := range set {
		terms = append(terms, k.field.Term(k.value))
	}
	return terms
}

func (set keySet) matches(r *trail.Stored, fields ...record.Field) bool {
	return slices.ContainsFunc(fields, func(f record.Field) bool {
		return f.Any(&r.Tree, func(value string) bool { return set[key{f, value}] })
	})
}
