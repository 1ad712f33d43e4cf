package cli

import (
	"context"
	"io"
	"time"
)

// pipePatience is how long, in all, a batch waits for a pipe to fill it.
const pipePatience = 500 * time.Millisecond

// A pipeReader reads a source that may stall. It counts only the time spent
// waiting for the source, so that a fast pipe is batched just as a file is.
type pipeReader struct {
	ctx     context.Context
	source  io.Reader
	onStall func() error
	waited  time.Duration

	buffer, unread []byte
	err            error
}

func (r *pipeReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.unread, r.err = r.await()
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *pipeReader) await() ([]byte, error) {
	if r.buffer == nil {
		r.buffer = make([]byte, 64<<10)
	}
	// A blocked Read cannot be cancelled, so it is left behind on an error.
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.source.Read(r.buffer)
		done <- err
	}()
	start := time.Now()
	stalled := time.After(pipePatience - r.waited)
	for {
		select {
		case err := <-done:
			if stalled != nil {
				r.waited += time.Since(start)
			}
			return r.buffer[:n], err
		case <-stalled:
			stalled, r.waited = nil, 0
			if err := r.onStall(); err != nil {
				return nil, err
			}
		case <-r.ctx.Done():
			return nil, errInterrupted
		}
	}
}
