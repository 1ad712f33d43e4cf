// Command mcp measures what the MCP gateway adds to a call, beside the direct
// call and a plain reverse proxy. Run it from the bench folder:
//
//	go run ./mcp
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"
)

var (
	calls    = flag.Int("calls", 3000, "calls to each contender for the latency, and ten times as many for the throughput")
	clients  = flag.Int("clients", 64, "concurrent clients for the throughput")
	resultMB = flag.Int("result-mb", 50, "the size of the large result, in MB")
	trilha   = flag.String("trilha", "", "the binary (default: build it)")
	dir      = flag.String("dir", "", "where the trail is kept, which decides what an fsync costs (default: the temporary folder)")
	peer     = flag.String("peer", "", "how it starts a copy of itself: upstream, or the URL to be a proxy of")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	run := measure
	if *peer != "" {
		run = servePeer
	}
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measure(ctx context.Context) error {
	work, err := os.MkdirTemp(*dir, "trilha-mcp")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if *trilha == "" {
		*trilha = filepath.Join(work, "trilha")
		if output, err := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", *trilha, "./cmd/trilha").CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, output)
		}
	}
	s := &site{dir: work}
	defer s.stop()
	contenders, err := s.start(ctx)
	if err != nil {
		return err
	}
	if err := printSpeed(ctx, contenders); err != nil {
		return err
	}
	return printMemory(ctx, s, contenders[0])
}

func printSpeed(ctx context.Context, contenders []contender) error {
	times, err := latencies(ctx, contenders)
	if err != nil {
		return err
	}
	fmt.Printf("| Path | Median | Added | 99th percentile | Calls a second, %d clients | Its own CPU a call |\n|---|--:|--:|--:|--:|--:|\n", *clients)
	for i, c := range contenders {
		before := cpuTime(c.pid)
		rate, err := throughput(ctx, c)
		if err != nil {
			return err
		}
		median, added, cpu := times[i][*calls/2], "", ""
		if i > 0 && !c.isFloor {
			added = milliseconds(median - times[0][*calls/2])
			cpu = milliseconds((cpuTime(c.pid) - before) / time.Duration(10**calls))
		}
		fmt.Printf("| %s | %s | %s | %s | %.0f | %s |\n", c.name, milliseconds(median), added, milliseconds(times[i][*calls*99/100]), rate, cpu)
	}
	return nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// printMemory starts a process for each figure, since a peak never falls.
func printMemory(ctx context.Context, s *site, direct contender) error {
	fmt.Printf("\n| A result of %d MB | Path | Time | Peak memory | Of which idle |\n|---|---|--:|--:|--:|\n", *resultMB)
	for _, shape := range largeShapes {
		for _, start := range []func(context.Context) (contender, error){
			func(context.Context) (contender, error) { return direct, nil }, s.proxy, s.gateway,
		} {
			c, err := start(ctx)
			if err != nil {
				return err
			}
			if err := c.call(ctx, "small"); err != nil {
				return err
			}
			idle, began := peakMemory(c.pid), time.Now()
			if err := c.call(ctx, shape); err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %.2f s | %s | %s |\n", shape, c.name, time.Since(began).Seconds(), peakMemory(c.pid), idle)
		}
	}
	return nil
}
