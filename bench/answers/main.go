// Answers times what an auditor waits for, on one large trail: a story, the four
// questions and the console's pages. It prints a Markdown table. From the folder bench:
//
//	go run ./answers                  # a million events
//	go run ./answers -events 20000
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A question is one row of the table.
type question struct {
	name string
	// ask makes the row's request number i, and returns how many items the answer
	// has. None is an error, so that an empty answer is never timed.
	ask func(ctx context.Context, i int) (items int, err error)
}

// groups give the rows, once the trail is loaded.
var groups = []func(context.Context, *server, *samples) ([]question, error){apiQuestions}

func main() {
	events := flag.Int("events", 1_000_000, "how many events to record first")
	requests := flag.Int("requests", 51, "how many requests to time for each row")
	binary := flag.String("trilha", "", "the trilha binary; by default it is built from the folder above")
	postgres := flag.String("postgres", "", "the URL of an empty database, to use instead of the embedded engine")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *binary, *postgres, *events, max(*requests, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "answers:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, postgres string, events, requests int) error {
	s, stop, err := startServer(ctx, binary, postgres)
	if err != nil {
		return err
	}
	defer stop()
	began := time.Now()
	known, err := load(ctx, s, events)
	if err != nil {
		return err
	}
	fmt.Printf("%d events, loaded in %.0f s. %d requests a row, one at a time, each with the record of its read.\n\n", known.events, time.Since(began).Seconds(), requests)
	fmt.Println("| Answer | Items (median) | Median | Slowest |\n|---|--:|--:|--:|")
	for _, group := range groups {
		questions, err := group(ctx, s, known)
		if err != nil {
			return err
		}
		for _, q := range questions {
			if err := q.measure(ctx, requests); err != nil {
				return fmt.Errorf("%s: %w", q.name, err)
			}
		}
	}
	return nil
}

func (q question) measure(ctx context.Context, requests int) error {
	var times []float64
	var sizes []int
	for i := range requests {
		began := time.Now()
		items, err := q.ask(ctx, i)
		if err != nil {
			return err
		}
		if items == 0 {
			return fmt.Errorf("answer %d is empty", i)
		}
		times, sizes = append(times, time.Since(began).Seconds()*1000), append(sizes, items)
	}
	slices.Sort(times)
	slices.Sort(sizes)
	fmt.Printf("| %s | %d | %.1f ms | %.1f ms |\n", q.name, sizes[requests/2], times[requests/2], times[requests-1])
	return nil
}
