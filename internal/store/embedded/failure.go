package embedded

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// Failed is closed when a write has failed, a full disk included. Calls may then
// block for ever, so the process should end. Nothing that was committed is lost.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err returns why the store has failed, or nil.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return nil
	}
}

func (s *Store) fail(cause error) {
	s.failOnce.Do(func() {
		s.failure = fmt.Errorf("writing to %s failed: %w", s.dir, cause)
		close(s.failed)
	})
}

func (s *Store) listener() *pebble.EventListener {
	return &pebble.EventListener{
		// Pebble would try again for ever, with every write waiting for it.
		BackgroundError: func(err error) {
			if !pebble.IsCorruptionError(err) {
				s.fail(err)
			}
		},
		// By default this ends the process, where verify should report it.
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			s.opts.Logger.Error("a stored file is corrupt; run trilha verify", "file", info.Path)
		},
	}
}

// logger is a pebble.Logger.
type logger struct{ store *Store }

func (logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) {
	l.store.opts.Logger.Error("storage: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return, and leaves it to the store's owner to end the process.
func (l logger) Fatalf(format string, args ...any) {
	l.store.fail(fmt.Errorf(format, args...))
	select {}
}
