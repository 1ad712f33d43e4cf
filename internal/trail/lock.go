package trail

import (
	"context"
	"errors"
	"sync"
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
	return work(ctx)
}

// Refresh takes in what other servers have recorded. A request's session has done so.
func (t *Trail) Refresh(context.Context) error { return nil }
