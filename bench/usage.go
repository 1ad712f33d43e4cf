package main

import (
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// usage is what some processes have cost, their children included.
type usage struct {
	cpu    time.Duration
	memory uint64 // resident bytes
}

func readUsage(processes []*process) (usage, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return usage{}, err
	}
	var u usage
	for _, p := range processes {
		pid := p.cmd.Process.Pid
		// PostgreSQL's processes map the same buffers and code. Taking the largest
		// mapping counts them once, and errs low. Proportional set sizes would be
		// exact, but reading them costs enough to slow the server.
		var shared uint64
		for _, proc := range all {
			stat, err := proc.Stat()
			if err != nil || stat.PID != pid && stat.PPID != pid {
				continue
			}
			status, err := proc.NewStatus()
			if err != nil {
				continue // It has ended, and its time has passed to its parent.
			}
			u.cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
			u.memory += status.RssAnon
			shared = max(shared, status.RssShmem+status.RssFile)
		}
		u.memory += shared
	}
	return u, nil
}

// watch runs work, and returns the CPU time that the processes spent meanwhile
// and the most memory that they were seen to hold.
func watch(processes []*process, work func() error) (usage, error) {
	before, err := readUsage(processes)
	if err != nil {
		return usage{}, err
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	var peak uint64
	for tick, finished := time.Tick(500*time.Millisecond), false; ; {
		select {
		case err := <-done:
			if err != nil {
				return usage{}, err
			}
			finished = true
		case <-tick:
		}
		now, err := readUsage(processes)
		peak = max(peak, now.memory)
		if finished || err != nil {
			return usage{cpu: now.cpu - before.cpu, memory: peak}, err
		}
	}
}

// ownCPU is the CPU time of the load generator, and of the commands that it has run.
func ownCPU() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var r syscall.Rusage
		_ = syscall.Getrusage(who, &r) // It fails only on bad arguments.
		total += time.Duration(r.Utime.Nano() + r.Stime.Nano())
	}
	return total
}

// diskUsage is the space allocated under dir, as du counts it.
func diskUsage(dir string) (int64, error) {
	var total int64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		total += info.Sys().(*syscall.Stat_t).Blocks * 512
		return nil
	})
	return total, err
}
