package server

import (
	"context"
	"slices"
	"sync"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/trail"
)

// anchorsOf returns everywhere that a trail is anchored.
func (ts *trails) anchorsOf(name string) anchor.Settings {
	s := ts.cfg.AnchorsOf(name)
	s.Targets = slices.Concat(s.Targets, ts.archiveTargets(name))
	return s
}

// checkAnchors comes before the trail signs anything. A party that is down does
// not stop a start: if it knows better, that is a finding once it is back.
func (ts *trails) checkAnchors(ctx context.Context, t *trail.Trail) error {
	ahead, unasked := ts.anchors.Check(ctx, t, ts.anchorsOf(t.Name()).Targets)
	if ahead != nil {
		return ahead
	}
	if unasked != nil {
		ts.log.Warn("an anchor could not be asked whether this log is the latest", "trail", t.Name(), "error", unasked)
	}
	return nil
}

func (ts *trails) finishAnchors() {
	var finishing sync.WaitGroup
	for _, gate := range ts.all() {
		finishing.Go(func() { gate.Anchors.Finish(context.Background()) })
	}
	finishing.Wait()
}
