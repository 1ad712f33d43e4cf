package trail

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// The trail's own locks, in the order in which they are taken.
const (
	removingLock   = "removing"
	destroyingLock = "destroying"
	indexLock      = "index"
	// steadyPrefix starts the name of a lock for each one who needs the records to stay.
	steadyPrefix = "steady/"
)

// Exclusively runs work while nobody else, on any server, runs work of that
// name. The trail then has all that was recorded before. work must record with
// the context that it is given, which is refused if the lock is lost.
func (t *Trail) Exclusively(ctx context.Context, name string, work func(context.Context) error) error {
	return t.locked(ctx, name, true, work)
}

// UnlessBusy is Exclusively for background work. It does nothing if another is at it.
func (t *Trail) UnlessBusy(ctx context.Context, name string, work func(context.Context) error) error {
	if err := t.locked(ctx, name, false, work); !errors.Is(err, ErrLocked) {
		return err
	}
	return nil
}

func (t *Trail) locked(ctx context.Context, name string, wait bool, work func(context.Context) error) error {
	found, _ := t.locks.LoadOrStore(name, new(sync.Mutex))
	local := found.(*sync.Mutex)
	if wait {
		local.Lock()
	} else if !local.TryLock() {
		return ErrLocked
	}
	defer local.Unlock()
	return t.amongServers(ctx, name, wait, func(held context.Context) error {
		if err := t.Refresh(held); err != nil {
			return err
		}
		return work(held)
	})
}

// holdsLock is the key of a context that has one.
type holdsLock struct{}

func (t *Trail) amongServers(ctx context.Context, name string, wait bool, work func(context.Context) error) error {
	if t.shared == nil {
		return work(ctx)
	}
	held, release, err := t.shared.Lock(ctx, name, wait)
	if err != nil {
		return err
	}
	defer release()
	// Once a turn has passed, the last holder can write no more.
	if err := t.shared.Turn(held, func(context.Context, Marks) error { return nil }); err != nil {
		return err
	}
	return work(context.WithValue(held, holdsLock{}, true))
}

// KeepSteady keeps records from being removed, on any server, until release is called.
func (t *Trail) KeepSteady(ctx context.Context) (release func(), err error) {
	t.steady.RLock()
	if t.shared == nil {
		return t.steady.RUnlock, nil
	}
	_, unlock, err := t.shared.Lock(ctx, steadyPrefix+rand.Text(), true)
	if err != nil {
		t.steady.RUnlock()
		return nil, err
	}
	release = func() {
		unlock()
		t.steady.RUnlock()
	}
	// A removal that began earlier is waited for.
	if err := t.amongServers(ctx, removingLock, true, t.Refresh); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

var errSteady = refusal.New(refusal.Busy, "the trail is being verified or exported, and nothing was removed; try again when that has ended")

func (t *Trail) unlessSteady(ctx context.Context, remove func(context.Context) error) error {
	if !t.steady.TryLock() {
		return errSteady
	}
	defer t.steady.Unlock()
	return t.amongServers(ctx, removingLock, true, func(held context.Context) error {
		if t.shared != nil {
			if isSteady, err := t.shared.AnyLocked(held, steadyPrefix); err != nil {
				return err
			} else if isSteady {
				return errSteady
			}
		}
		return remove(held)
	})
}
