package reconcile

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
)

// Each call to storage is for a batch of this many.
const (
	termsPerLookup = 20_000
	recordsPerLoad = 2000
	hitsPerSearch  = 250_000
)

// maxHeldEvents bounds the acts of one load, which are in memory at once.
const maxHeldEvents = 250_000

// inParallel calls do for each batch of all, with a few under way at once.
func inParallel[T any](ctx context.Context, all []T, size int, do func(ctx context.Context, batch []T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for batch := range slices.Chunk(all, size) {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			return do(groupCtx, batch)
		})
	}
	return group.Wait()
}

// gatherAsked reads the acts that have the statement's ids, whenever they were recorded.
func (l *ledger) gatherAsked(ctx context.Context) error {
	t := l.source.Trail
	pseudonyms := t.Pseudonyms(ctx)
	terms := make([]index.Term, 0, l.asked.Len())
	for n := range l.asked.Len() {
		id := l.asked.At(n)
		// Only an id that masking changes costs a look in the vault.
		stored := search.Comparison{Path: "execution.external_id", Value: id}.Masked(t.Masking(), pseudonyms.Find)
		if stored != id && len(mask.PseudonymsIn(stored)) > 0 {
			l.masked[stored], terms = n, l.appendTerms(terms, stored)
		}
		terms = l.appendTerms(terms, id)
	}
	if pseudonyms.Err != nil {
		return pseudonyms.Err
	}
	for n := range l.calls.Len() {
		terms = append(terms, record.CorrelationID.Term(l.calls.At(n)), record.EventID.Term(l.calls.At(n)))
	}
	return l.gatherHaving(ctx, terms)
}

func (l *ledger) appendTerms(terms []index.Term, id string) []index.Term {
	if l.byJob {
		terms = append(terms, record.JobID.Term(id))
	}
	return append(terms, record.ExternalID.Term(id))
}

func (l *ledger) gatherHaving(ctx context.Context, terms []index.Term) error {
	// In order, the index and then the log are each read once from end to end.
	slices.Sort(terms)
	var indexes []int64
	err := inParallel(ctx, terms, termsPerLookup, func(ctx context.Context, batch []index.Term) error {
		found, err := l.source.Trail.Having(ctx, batch)
		l.mu.Lock()
		defer l.mu.Unlock()
		indexes = append(indexes, found...)
		return err
	})
	if err != nil {
		return err
	}
	return l.gather(ctx, indexes)
}

// gatherPeriod reads the acts that may have ended ok within the period.
func (l *ledger) gatherPeriod(ctx context.Context) error {
	t := l.source.Trail
	q := index.Query{All: [][]index.Term{{record.Status.Term("ok")}}, Time: index.Span(l.period), RecordedAt: index.Always, Size: t.Head().Size, Ascending: true}
	// Within bounds any action will do, since an act may end in an event of another.
	if actions, _, areAll := t.Actions(func(action string) bool { return search.MatchAny(l.actions, action) }); areAll && l.period == always {
		q.All[0] = nil
		for _, action := range actions {
			q.All[0] = append(q.All[0], record.Action.Term(action))
		}
	}
	for {
		hits, err := t.Search(ctx, q, hitsPerSearch)
		if err != nil {
			return err
		}
		indexes := make([]int64, len(hits))
		for i, hit := range hits {
			indexes[i] = hit.Index
		}
		if err := l.gather(ctx, indexes); err != nil {
			return err
		}
		if len(hits) < hitsPerSearch {
			break
		}
		q.After = new(hits[len(hits)-1])
	}
	// An act outside the period may have the last word on one of the ids just found.
	var terms []index.Term
	for n, c := range l.otherClaims {
		if l.isDue(c) {
			terms = l.appendTerms(terms, l.others.At(n))
		}
	}
	return l.gatherHaving(ctx, terms)
}

func (l *ledger) gather(ctx context.Context, indexes []int64) error {
	slices.Sort(indexes)
	err := inParallel(ctx, indexes, recordsPerLoad, func(ctx context.Context, batch []int64) error {
		l.mu.Lock()
		batch = slices.DeleteFunc(batch, l.seen.has)
		l.mu.Unlock()
		if len(batch) == 0 {
			return nil
		}
		acts, err := l.source.Load(ctx, batch)
		if err != nil {
			return err
		}
		return l.add(acts)
	})
	if errors.Is(err, act.ErrTooLarge) {
		return refusal.New(refusal.TooLarge, "some acts have more than %d events between them, which is too many to judge; give each execution a correlation_id of its own", maxHeldEvents)
	}
	return err
}

// callsOf returns the values of the jobs' labels.
func callsOf(jobs []statement.Job) *statement.Set {
	calls := new(statement.Set)
	for _, job := range jobs {
		if job.Call != "" {
			calls.Add(job.Call)
		}
	}
	return calls
}
