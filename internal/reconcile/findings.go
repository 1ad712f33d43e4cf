package reconcile

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/internal/trail"
)

var kinds = []findings.Kind{findings.WithoutEvent, findings.WithoutExecution, findings.Mismatched, findings.Duplicated, findings.UnaccountedJob}

// actionSeparator joins a request's actions in a finding that has no event. No pattern has it.
const actionSeparator = ", "

// faults is judge, with the one thing that is a finding and no difference.
func (l *ledger) faults(e entry) []string {
	causes := l.judge(e)
	if e.exists && e.isUnaccounted() {
		causes = append(causes, noPerson)
	}
	return causes
}

func (l *ledger) problem(e entry, cause string) findings.Problem {
	p := findings.Problem{Action: strings.Join(l.actions, actionSeparator), Detail: sentences[cause]}
	if e.exists {
		p.Action, p.Records = l.text(e.action), []int64{e.record}
	}
	if !e.exists || e.isIndirect {
		p.Ref = e.id
	}
	if len(e.rows) > 0 {
		p.Amount = e.rows[0].Amount
	}
	p.Key = findings.Key{Kind: findings.Kind(kindOf[cause]), Name: p.Action + " " + e.id}
	return p
}

func (r *Run) problems() iter.Seq[findings.Problem] {
	// Without a period, the acts of every other day are missing from any statement.
	due := r.period
	if due == always {
		if due = r.covered; due.Min <= due.Max {
			due = due.wholeDays(r.zone)
		}
	}
	return func(yield func(findings.Problem) bool) {
		for e := range r.entries() {
			for _, cause := range r.faults(e) {
				p := r.problem(e, cause)
				// The column may have been one of CPFs. A hash of one would give it away too.
				if masked := r.maskCell(r.request.IDColumn, p.Ref); masked != p.Ref {
					p.Ref, p.Name = masked, fmt.Sprintf("%s %s %s %d", p.Action, r.statement.SHA256, r.statement.Place(), e.rows[0].Line)
				}
				if !yield(p) {
					return
				}
			}
		}
		for e := range r.missing() {
			if !due.holds(e.time) {
				continue
			}
			for _, cause := range r.faults(e) {
				if !yield(r.problem(e, cause)) {
					return
				}
			}
		}
	}
}

// settled returns the findings whose ids the statement has, and that it shows to be over.
func (r *Run) settled(open []findings.Finding) (ids []string) {
	for _, f := range open {
		n, ok := r.find(f.Ref)
		if !ok && r.byJob {
			n, ok = r.find(bareJobID(f.Ref))
		}
		if !ok || f.IsOverflow {
			continue
		}
		e := r.entry(n, nil)
		isSameAct := e.exists && search.MatchAny(strings.Split(f.Action, actionSeparator), r.text(e.action))
		cannotTell := f.Kind == findings.Mismatched && f.Amount != "" && !e.hasAmounts || f.Kind == findings.UnaccountedJob && !r.byJob
		// A repeated row needs no act to be put right.
		if f.Kind == findings.Duplicated && len(f.Records) == 0 && f.Action == strings.Join(r.actions, actionSeparator) {
			isSameAct = true
		}
		if isSameAct && !cannotTell && !hasKind(r.faults(e), f.Kind) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

func hasKind(causes []string, kind findings.Kind) bool {
	return slices.ContainsFunc(causes, func(cause string) bool { return kindOf[cause] == string(kind) })
}

// Recheck judges the open findings of reconciliation again, against the trail
// alone, so that a late event or a correction settles them with no new run. It
// records nothing if nothing has changed.
func Recheck(ctx context.Context, t *trail.Trail, book *findings.Book) error {
	open, err := book.Open(ctx, kinds...)
	if err != nil {
		return err
	}
	byAction := map[string][]findings.Finding{}
	for _, f := range open {
		// Only another statement can take back a repeated row.
		if !f.IsOverflow && f.Ref != "" && f.Detail != sentences[severalRows] {
			byAction[f.Action] = append(byAction[f.Action], f)
		}
	}
	var (
		settle []string
		raise  []findings.Problem
	)
	for _, action := range slices.Sorted(maps.Keys(byAction)) {
		l, err := gatherRefs(ctx, t, action, byAction[action])
		if err != nil {
			return err
		}
		for _, f := range byAction[action] {
			isOver, next := l.rejudge(f)
			if raise = append(raise, next...); isOver {
				settle = append(settle, f.ID)
			}
		}
	}
	if len(settle) == 0 {
		return nil
	}
	_, err = book.Apply(ctx, findings.Change{SettleIDs: settle, Raise: slices.Values(raise)})
	return err
}

func gatherRefs(ctx context.Context, t *trail.Trail, action string, open []findings.Finding) (*ledger, error) {
	var (
		refs    statement.Set
		records []int64
	)
	for _, f := range open {
		refs.Add(f.Ref)
		refs.Add(bareJobID(f.Ref))
		records = append(records, f.Records...)
	}
	l := newLedger(act.Source{Trail: t}, strings.Split(action, actionSeparator), &refs, new(statement.Set), true)
	if err := l.gatherAsked(ctx); err != nil {
		return nil, err
	}
	return l, l.gather(ctx, records)
}

// rejudge reports whether f is over, and what it has turned into.
func (l *ledger) rejudge(f findings.Finding) (isOver bool, next []findings.Problem) {
	n, _ := l.asked.Find(f.Ref)
	if !l.claims[n].exists && len(f.Records) > 0 {
		n, _ = l.asked.Find(bareJobID(f.Ref))
	}
	e := entry{id: l.asked.At(n), claim: l.claims[n], rows: []statement.Row{{Amount: f.Amount}}, hasAmounts: f.Amount != ""}
	switch {
	case f.Kind == findings.WithoutExecution: // It failed after all, or its id was corrected.
		return l.text(e.status) != "ok", nil
	case !e.exists:
		return false, nil
	case f.Kind == findings.UnaccountedJob:
		return e.hasPerson, nil
	case f.Kind == findings.Mismatched && f.Amount == "" && f.Detail == sentences[otherAmount]: // The row had none.
		return false, nil
	case f.Detail == sentences[otherCurrency]: // Only a statement has the row's.
		return false, nil
	}
	causes := l.judge(e)
	if f.Kind == findings.WithoutEvent {
		for _, cause := range causes {
			next = append(next, l.problem(e, cause))
		}
	}
	return !hasKind(causes, f.Kind), next
}
