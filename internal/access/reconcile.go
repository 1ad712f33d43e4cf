package access

import (
	"context"
	"io"
	"net/url"
	"regexp"
	"slices"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// Reconcile is the permission to compare the trail with a statement.
var Reconcile = Permission{"reconcile", []string{Compliance}, false}

// reconciling makes further runs wait, since each holds its statement in memory.
var reconciling = make(chan struct{}, 2)

// Reconcile compares the trail with the statement in source, records the run,
// and raises and settles findings.
func (s *Session) Reconcile(ctx context.Context, req reconcile.Request, source io.Reader) (*reconcile.Result, error) {
	if err := s.Require(ctx, Reconcile); err != nil {
		return nil, err
	}
	// Or every row of an action that the token cannot see would be without an event.
	if slices.ContainsFunc(req.Actions, func(pattern string) bool { return !s.token.mayTouch(pattern) }) {
		return nil, s.deny(ctx, forbidden("this token is limited to some actions, and may reconcile only those").At("action"))
	}
	if s.gate.Findings == nil {
		return nil, refusal.New(refusal.Unavailable, "a reconciliation is recorded, so it needs a running server")
	}
	select {
	case reconciling <- struct{}{}:
		defer func() { <-reconciling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	run, err := reconcile.Compare(ctx, act.Source{Trail: s.gate.Trail, Sees: s.sees}, req, source, s.gate.settings.Zone)
	if err != nil {
		return nil, err
	}
	if err := s.recheck(ctx); err != nil {
		return nil, err
	}
	if read := run.Read(); len(read) > 0 {
		if _, err := s.startReading(ctx, "trilha.reconciliation_read", url.Values{}).record(ctx, slices.Values(read)); err != nil {
			return nil, err
		}
	}
	// With no pseudonyms, the record is linked to nobody and needs no erasing.
	redactor := s.newRedactor(ctx)
	maskText := func(text string) string { return pseudonymInMask.ReplaceAllString(redactor.text(text), "$1]") }
	if err := run.Record(ctx, s.gate.Findings, reconcile.Caller{Actor: s.actor(), Mask: maskText, SeesAll: s.token.mayTouch("*")}); err != nil {
		return nil, err
	}
	return run.Result, nil
}

var pseudonymInMask = regexp.MustCompile(`(\[[a-z_]+):[a-z0-9]+\]`)
