package embedded

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// Failed is closed when a write has failed, a full disk included. Pebble cannot
// go on after that, so the process should end. Nothing that was committed is lost.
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

// haltOn never returns if there is an error.
func (s *Store) haltOn(err error) {
	if err != nil {
		s.fail(err)
		select {}
	}
}

// write runs a call that may halt.
func (s *Store) write(call func() error) error {
	if err := s.Err(); err != nil {
		return err
	}
	returned := make(chan error, 1)
	go func() { returned <- call() }()
	select {
	case err := <-returned:
		return err
	case <-s.failed:
		return s.failure
	}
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

// Fatalf is how Pebble reports a failed write. It must not return.
func (l logger) Fatalf(format string, args ...any) { l.store.haltOn(fmt.Errorf(format, args...)) }
