package postgres

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
)

// failoverPause gives every server time to see whether a new primary has what it acknowledged.
// A server looks each second, and may first wait for the old one to answer.
const failoverPause = connectTimeout + 2*time.Second

// marks are trail.Marks with what only the engine needs.
type marks struct {
	trail.Marks
	expectedSize int64
	// primaryAge is the seconds since a server first saw this primary, or nil if none has.
	primaryAge *float64
}

func (t *storedTrail) logMarks(m *marks) statement {
	return query("SELECT * FROM trilha.marks($1)", t.name).into(&m.Size, &m.Checkpoint, &m.IndexVersion, &m.Lost, &m.primaryAge)
}

func (t *storedTrail) vaultMarks(m *marks) statement {
	if t.hasSeparateVault() {
		return query("SELECT *, (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::bigint FROM trilha_vault.marks($1)", t.name).
			into(&m.VaultVersion, &m.expectedSize, &m.VaultStart)
	}
	return query("SELECT * FROM trilha_vault.marks($1)", t.name).into(&m.VaultVersion, &m.expectedSize)
}

func (m *marks) public() trail.Marks {
	m.MayHaveOrphans = m.expectedSize > m.Size
	return m.Marks
}

func (t *storedTrail) Look(ctx context.Context) (_ trail.Marks, err error) {
	var m marks
	ofLog := []statement{query("SELECT trilha.require_primary()"), t.logMarks(&m)}
	if t.hasSeparateVault() {
		err = t.vault.run(ctx, query("SELECT trilha_vault.require_primary()"), t.vaultMarks(&m))
	} else {
		ofLog = append(ofLog, t.vaultMarks(&m))
	}
	if err == nil {
		err = t.log.run(ctx, ofLog...)
	}
	if err == nil && m.primaryAge == nil && !t.opts.ReadOnly {
		err = t.noticePrimary(ctx)
	}
	return m.public(), err
}

func (s *Store) noticePrimary(ctx context.Context) error {
	s.opts.Logger.Warn("PostgreSQL has restarted or failed over; appends pause while the servers check that nothing is lost", "pause", failoverPause)
	return s.log.write(ctx, s.log.leases, query("SELECT trilha.notice_primary()"))
}

func (t *storedTrail) ReportLost(ctx context.Context, checkpoint []byte) error {
	return t.log.write(ctx, t.log.leases, query("SELECT trilha.report_lost($1, $2)", t.name, checkpoint))
}

// A turn holds the trail's lock in the log's database, and in the vault's if that is separate.
type turn struct {
	of         *storedTrail
	log, vault *transaction
	marks      marks
	// sweeps is set if the caller has been shown the marks.
	sweeps     bool
	wroteVault atomic.Bool
	// outcome is set by the commit.
	outcome atomic.Pointer[error]
}

// turnKey is that of a turn in a context.
type turnKey struct{ of *storedTrail }

// turnOf returns the turn in progress that ctx belongs to, if any.
func (t *storedTrail) turnOf(ctx context.Context) *turn {
	if u, ok := ctx.Value(turnKey{t}).(*turn); ok && !u.log.hasEnded() {
		return u
	}
	return nil
}

func (t *storedTrail) Turn(ctx context.Context, use func(context.Context, trail.Marks) error) error {
	return t.takeTurn(ctx, func(u *turn) error {
		u.sweeps = true
		return use(context.WithValue(ctx, turnKey{t}, u), u.marks.public())
	})
}

// writeInTurn calls write in ctx's turn, or else in one of its own, once it has checked ctx's locks.
func (t *storedTrail) writeInTurn(ctx context.Context, write func(*turn) error) error {
	checked := func(u *turn) error {
		if t.opts.ReadOnly {
			return errReadOnly
		}
		if err := t.checkIn(ctx, u.log, ctx); err != nil {
			return err
		}
		return write(u)
	}
	u, ok := ctx.Value(turnKey{t}).(*turn)
	switch {
	case !ok:
		return t.takeTurn(ctx, checked)
	case u.log.hasEnded():
		return errEnded
	}
	return checked(u)
}

func (t *storedTrail) takeTurn(ctx context.Context, use func(*turn) error) error {
	if t.turnOf(ctx) != nil {
		return errors.New("a turn cannot wait for another at the same trail")
	}
	select {
	case t.myTurn <- struct{}{}:
		defer func() { <-t.myTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	u, err := t.beginSettled(ctx)
	if err != nil {
		return err
	}
	defer u.end()
	if err := use(u); err != nil {
		return err
	}
	if outcome := u.outcome.Load(); outcome != nil {
		return *outcome
	}
	var last []statement
	// What the turn has read may be a commit that gave up waiting for its standby.
	if !bytes.Equal(t.confirmed, u.marks.Checkpoint) && !t.opts.ReadOnly {
		last = append(last, query("SELECT trilha.confirm($1)", t.name))
	}
	return u.commit(ctx, u.marks.Size, u.marks.Checkpoint, last...)
}

// beginSettled sits out the pause that follows a failover.
func (t *storedTrail) beginSettled(ctx context.Context) (*turn, error) {
	for {
		u, err := t.beginTurn(ctx)
		if err != nil {
			return nil, err
		}
		age := u.marks.primaryAge
		if t.opts.ReadOnly || age != nil && *age >= failoverPause.Seconds() {
			return u, nil
		}
		if u.end(); age == nil {
			err = t.noticePrimary(ctx)
		} else {
			err = sleep(ctx, failoverPause-time.Duration(*age*float64(time.Second)))
		}
		if err != nil {
			return nil, err
		}
	}
}

// beginTurn locks the vault first. A server that then stalls either still has
// that lock, and nobody has taken a turn since, or can no longer write to the vault.
func (t *storedTrail) beginTurn(ctx context.Context) (u *turn, err error) {
	u = &turn{of: t}
	logLock := lockKey(logSchema, t.name)
	if !t.hasSeparateVault() {
		u.log, err = t.log.beginLocked(ctx, t.log.turns, logLock, t.logMarks(&u.marks), t.vaultMarks(&u.marks))
		u.vault = u.log
		return u, err
	}
	if u.vault, err = t.vault.beginLocked(ctx, t.vault.turns, lockKey(vaultSchema, t.name), t.vaultMarks(&u.marks)); err != nil {
		return nil, err
	}
	if u.log, err = t.log.beginLocked(ctx, t.log.turns, logLock, t.logMarks(&u.marks)); err != nil {
		u.vault.end()
	}
	return u, err
}

// commit ends the turn with last, which gives the log that size and checkpoint.
func (u *turn) commit(ctx context.Context, size int64, checkpoint []byte, last ...statement) (err error) {
	defer u.outcome.Store(&err)
	defer u.end()
	if size > u.marks.Size && u.wroteVault.Load() && u.vault != u.log || u.sweeps && u.marks.MayHaveOrphans {
		u.vault.queue(query("SELECT trilha_vault.expect($1, $2)", u.of.name, min(size, u.marks.Size+1)))
	}
	if u.vault != u.log {
		if err := u.vault.commit(ctx); err != nil {
			return err
		}
	}
	if err = u.log.commit(ctx, last...); err == nil {
		u.of.confirmed = bytes.Clone(checkpoint)
	}
	return err
}

func (u *turn) end() {
	u.vault.end()
	u.log.end()
}
