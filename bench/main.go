// Bench measures Trilha beside what a team would build instead, and prints a
// Markdown table. It runs on Linux, from this folder:
//
//	go run . -postgres-bin DIR          # every row
//	go run . -postgres-bin DIR -tiny    # a few seconds, to show that it works
//	go run . -contenders trilha -wide 100000,1000000    # other work, as one trail grows
//	go run . -emit 1000                 # only the events, as JSON Lines
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/trilha-audit/trilha/bench/workload"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(args) > 0 && args[0] == peerCommand {
		return servePeer(ctx, args[1:])
	}
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.emit > 0 {
		stop() // There is nothing to clean up, so a signal may just end it.
		return emit(o.seed, o.emit)
	}
	err = runBenchmark(ctx, o, os.Stdout, os.Stderr)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func emit(seed uint64, n int) error {
	out := bufio.NewWriter(os.Stdout)
	for event := range workload.Events(seed, n) {
		if _, err := out.Write(event.Line); err != nil {
			return err
		}
	}
	return out.Flush()
}
