package postgres

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	firstLockPoll = 10 * time.Millisecond
	lastLockPoll  = 250 * time.Millisecond
)

// tokensKey is that of the tokens of the leases that a context holds.
type tokensKey struct{ of *Store }

func (s *Store) tokensOf(ctx context.Context) []string {
	tokens, _ := ctx.Value(tokensKey{s}).([]string)
	return tokens
}

func (t *storedTrail) Lock(ctx context.Context, name string, wait bool) (held context.Context, release func(), err error) {
	token := rand.Text()
	for poll := firstLockPoll; ; poll = min(2*poll, lastLockPoll) {
		var isTaken bool
		err := t.log.write(ctx, t.log.leases, query("SELECT trilha.take_lease($1, $2, $3, $4)", t.name, name, token, stallLimit).into(&isTaken))
		switch {
		case err != nil && codeOf(err) != codeLockTimeout:
			return nil, nil, err
		case isTaken:
			return context.WithValue(ctx, tokensKey{t.Store}, append(slices.Clone(t.tokensOf(ctx)), token)), t.keepLease(token), nil
		case !wait:
			return nil, nil, trail.ErrLocked
		}
		if err := sleep(ctx, poll); err != nil {
			return nil, nil, err
		}
	}
}

func (t *storedTrail) keepLease(token string) (release func()) {
	renew := func(term time.Duration) {
		ctx, cancel := context.WithTimeout(t.life, stallLimit)
		defer cancel()
		if err := t.log.write(ctx, t.log.leases, query("SELECT trilha.renew_lease($1, $2, $3)", t.name, token, term)); err != nil {
			t.opts.Logger.Debug("a lock may expire", "trail", t.name, "error", err)
		}
	}
	beating, stop := context.WithCancel(t.life)
	go func() {
		for sleep(beating, heartbeat) == nil {
			renew(stallLimit)
		}
	}()
	return sync.OnceFunc(func() {
		stop()
		renew(0)
	})
}

func (t *storedTrail) AnyLocked(ctx context.Context, prefix string) (isLocked bool, err error) {
	err = t.log.run(ctx, query("SELECT EXISTS (SELECT FROM trilha.leases WHERE trail = $1 AND starts_with(name, $2) AND expires > clock_timestamp())",
		t.name, prefix).into(&isLocked))
	return isLocked, err
}

func (t *storedTrail) Check(turn, held context.Context) error {
	return t.checkIn(turn, t.logRunner(turn), held)
}

// checkIn returns ErrLockLost unless held's leases are valid. They then stay so until r's transaction ends.
func (s *Store) checkIn(ctx context.Context, r runner, held context.Context) error {
	tokens := s.tokensOf(held)
	if len(tokens) == 0 {
		return nil
	}
	var areHeld bool
	if err := r.run(ctx, query("SELECT trilha.keep_leases($1)", tokens).into(&areHeld)); err != nil || areHeld {
		return err
	}
	return trail.ErrLockLost
}

// commitFenced commits a transaction that is no turn, unless a lock of ctx is lost.
func (s *Store) commitFenced(ctx context.Context, tx *transaction) error {
	if s.opts.ReadOnly {
		return errReadOnly
	}
	if err := s.checkIn(ctx, tx, ctx); err != nil {
		return err
	}
	return tx.commit(ctx)
}
