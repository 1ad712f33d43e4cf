package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience is how long a server has to start or to stop.
const patience = 2 * time.Minute

// A process is a server that the benchmark started.
type process struct {
	cmd    *exec.Cmd
	log    string
	quit   syscall.Signal
	exited chan struct{}
	err    error // set before exited is closed
}

// command prepares a program to run in dir, as the given user if there is one.
func command(ctx context.Context, dir string, as *syscall.Credential, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = dir
	// The caller's settings would change what is measured, or point at their own data.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "TRILHA_") || strings.HasPrefix(v, "PG")
	})
	// In a group of its own it misses Ctrl-C, and is stopped in the right order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: as, Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs cmd, which the quit signal stops cleanly, until ready returns nil.
// The process outlives ctx: the caller stops it.
func start(ctx context.Context, cmd *exec.Cmd, quit syscall.Signal, ready func(context.Context) error) (*process, error) {
	log, err := os.CreateTemp(cmd.Dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), quit: quit, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return p, nil
		}
		select {
		case <-p.exited:
			return nil, p.failure(fmt.Errorf("stopped before it was ready (%s)", cmd.ProcessState))
		case <-ctx.Done():
			_ = p.stop() // Why it was never ready matters more.
			return nil, p.failure(fmt.Errorf("never became ready: %w", err))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// stop returns once the process is gone, with an error unless it stopped cleanly.
func (p *process) stop() error {
	// Signalling fails only when the process is gone, which p.err then explains.
	_ = p.cmd.Process.Signal(p.quit)
	kill := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	<-p.exited
	if p.err != nil {
		return p.failure(p.err)
	}
	return nil
}

// crash ends the process with no chance to tidy up.
func (p *process) crash() {
	_ = p.cmd.Process.Kill() // It fails only when the process is gone.
	<-p.exited
}

// failure adds the end of the process's output to err.
func (p *process) failure(err error) error {
	output, _ := os.ReadFile(p.log) // Without it, err is still worth returning.
	return fmt.Errorf("%s: %w\n%s", filepath.Base(p.cmd.Path), err, output[max(0, len(output)-2000):])
}
