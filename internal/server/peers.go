package server

import (
	"context"
	"errors"
	"slices"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/trail"
)

// What follows matters only where several servers share a database.

// creatingAlone keeps other servers from creating a trail while create runs.
func (ts *trails) creatingAlone(ctx context.Context, create func(context.Context) error) error {
	if !ts.isShared() {
		return create(ctx)
	}
	held, release, err := ts.store.Trail(access.MainTrail).Shared.Lock(ctx, "creating", true)
	if err != nil {
		return err
	}
	defer release()
	return create(held)
}

// findGate returns nil unless the trail exists. Another server may just have created it.
func (ts *trails) findGate(ctx context.Context, name string) (*access.Gate, error) {
	if ts.gate(name) == nil && ts.isShared() && trailName.MatchString(name) && ts.folder.has(keysDir, name) {
		if err := ts.openNew(ctx); ts.gate(name) == nil {
			return nil, err
		}
	}
	return ts.gate(name), nil
}

// openNew opens the trails that other servers have created.
func (ts *trails) openNew(ctx context.Context) error {
	if !ts.isShared() {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	names, err := ts.store.Trails(ctx)
	ts.changing.Lock()
	defer ts.changing.Unlock()
	for _, name := range names {
		if ts.gate(name) != nil {
			continue
		}
		if openErr := ts.open(ctx, name, false); openErr != nil {
			err = errors.Join(err, openErr)
		} else {
			ts.keep(ts.gate(name))
		}
	}
	return err
}

// halted returns why the server must stop: a database that has lost or changed records.
func (ts *trails) halted() error {
	for _, gate := range ts.all() {
		if err := gate.Trail.Err(); err != nil {
			return ts.explain(gate.Trail.Name(), err)
		}
	}
	return nil
}

// auditDatabase logs what would let the log be changed, and reports whether that is news.
func (ts *trails) auditDatabase(ctx context.Context) (hasChanged bool, err error) {
	if !ts.isShared() {
		return false, nil
	}
	warnings, err := ts.database.Audit(ctx)
	if err != nil || slices.Equal(warnings, ts.databaseWarnings) {
		return false, err
	}
	ts.databaseWarnings = warnings
	for _, warning := range warnings {
		ts.log.Warn(warning)
	}
	return true, nil
}

// watchDatabase records a change in the database's guards or in the server's rights.
func (ts *trails) watchDatabase(ctx context.Context) error {
	if hasChanged, err := ts.auditDatabase(ctx); err != nil || !hasChanged {
		return err
	}
	err := ts.each(func(t *trail.Trail) error {
		return recordOwnAct(t, "trilha.database_changed", map[string]any{"database_warnings": ts.databaseWarnings})
	})
	if err != nil {
		ts.databaseWarnings = []string{""} // So that the next look is news again.
	}
	return err
}
