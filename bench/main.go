// Bench measures Trilha beside what a team would build instead.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"

	"github.com/trilha-audit/trilha/bench/workload"
)

func main() {
	n := flag.Int("emit", 0, "write `N` events as JSON Lines to standard output")
	seed := flag.Uint64("seed", 1, "seed of the events")
	flag.Parse()
	if err := emit(*seed, *n); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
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
