package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

// exitGrace is how long a server has to stop, before it is asked to and again
// before it is killed.
const exitGrace = 5 * time.Second

// A wrapper is between a client on this process's stdio and a server on a child's.
type wrapper struct {
	opts               Options
	stream             *mcprecord.Stream
	toClient, toServer *lineWriter
}

// Wrap runs server, as the person whom the trail's token names, until it exits.
// It is stopped when ctx or fromClient ends.
func Wrap(ctx context.Context, opts Options, server *exec.Cmd, fromClient io.Reader, toClient io.Writer) error {
	opts.Records.Server = cmp.Or(opts.Records.Server, filepath.Base(server.Path))
	recorder, self, err := opts.connect(ctx, roleAgentUser)
	if err != nil {
		return err
	}
	stdin, err := server.StdinPipe()
	if err != nil {
		return err
	}
	// Unlike StdoutPipe, this lets Wait give up on a grandchild that keeps the pipe open.
	stdout, stdoutEnd := io.Pipe()
	server.Stdout, server.WaitDelay = stdoutEnd, exitGrace
	if err := server.Start(); err != nil {
		return fmt.Errorf("cannot start the MCP server: %w", err)
	}
	w := &wrapper{
		opts: opts, stream: recorder.NewSession(trilha.Agent{}).NewStream(opts.withRoles(callerOf(self))),
		toClient: &lineWriter{w: toClient}, toServer: &lineWriter{w: stdin},
	}
	w.stream.IsShared = true

	closing, startClosing := context.WithCancel(ctx)
	defer startClosing()
	go func() {
		w.relayClient(ctx, fromClient)
		startClosing()
	}()
	exited := make(chan struct{})
	go func() {
		<-closing.Done()
		stop(server, stdin, exited)
	}()
	var relaying sync.WaitGroup
	relaying.Go(func() { w.relayServer(ctx, stdout) })
	err = server.Wait()
	wasAsked := closing.Err() != nil
	close(exited)
	_ = stdoutEnd.Close() // It cannot fail.
	relaying.Wait()

	w.failAll(ctx, upstreamFailure("the server exited before its answer; the call may have taken effect"))
	recorder.Close(ctx, "the server exited")
	if err != nil && !wasAsked {
		return fmt.Errorf("the MCP server ended: %w", err)
	}
	return nil
}

// stop follows the protocol: it closes the input, then asks, then kills.
func stop(server *exec.Cmd, stdin io.Closer, exited <-chan struct{}) {
	_ = stdin.Close()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-exited:
			return
		case <-time.After(exitGrace):
			_ = server.Process.Signal(signal) // It may just have exited.
		}
	}
}

// eachLine gives use every line that is not blank, until r ends. Of one that is
// past the limit it gives the start, with errTooLarge.
func eachLine(r io.Reader, limit int, use func(line []byte, err error)) {
	lines, line := newLineReader(r), buffer{limit: limit}
	defer line.reset()
	for ended := false; !ended; line.reset() {
		var refused error
		ended = lines.readLine(func(part []byte) error {
			if refused == nil {
				refused = line.add(part)
			}
			return nil
		}) != nil
		if len(bytes.TrimSpace(line.data)) > 0 {
			use(line.data, refused)
		}
	}
}

func (w *wrapper) relayClient(ctx context.Context, r io.Reader) {
	// Far more than is allowed is read, because its id may come last.
	eachLine(r, 16*mcprecord.MaxRequestBytes, func(line []byte, _ error) {
		if forward, refusal := w.stream.FromClient(ctx, mcprecord.ReadClient(line)); refusal != nil {
			w.toClient.write(refusal.Response())
		} else {
			w.toServer.write(forward.Pieces)
		}
	})
}

func (w *wrapper) relayServer(ctx context.Context, r io.Reader) {
	eachLine(r, w.opts.MaxResultBytes, func(line []byte, err error) {
		if err != nil {
			// Its id is not known, so it may be the answer to any of them.
			w.failAll(ctx, tooLarge(w.opts.MaxResultBytes))
			return
		}
		d := w.stream.FromServer(ctx, line)
		switch {
		case d.Refusal == nil:
			w.toClient.write(d.Pieces)
		case d.Refusal.ID == nil:
			w.opts.Log.Warn(d.Refusal.Reason)
		case d.IsRequest:
			go w.toServer.write(d.Refusal.Response()) // The server may be waiting to write, not read.
		default:
			w.toClient.write(d.Refusal.Response())
		}
	})
}

func (w *wrapper) failAll(ctx context.Context, why *mcprecord.Refusal) {
	for _, answer := range w.stream.Fail(ctx, mcprecord.StatusUnknown, why) {
		w.toClient.write(answer.Response())
	}
}

// A lineWriter writes whole messages, for more than one goroutine.
type lineWriter struct {
	mu sync.Mutex
	w  io.Writer
}

// write ignores a failure: the peer has gone, and the reader of its output sees that.
func (l *lineWriter) write(message rawjson.Pieces) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = writePieces(l.w, append(message, []byte("\n")))
}
