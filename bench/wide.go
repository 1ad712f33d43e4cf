package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"

	"github.com/trilha-audit/trilha/bench/workload"
)

// roundEvents is how many events are held in memory at a time.
const roundEvents = 100_000

// A survey grows one trail, and times every kind of work on it at each size.
type survey struct {
	*benchmark
	s        *server
	progress io.Writer

	next     func() (workload.Event, bool)
	size     int
	perActor map[string]int
	// samples are spread evenly over the trail.
	samples []sample
	peakMB  float64

	titles []string
	cells  map[string][]string
}

func (b *benchmark) goWide(ctx context.Context, out, progress io.Writer) error {
	for _, c := range b.contenders {
		if !c.isTrilha {
			continue
		}
		fmt.Fprintf(out, "%s, one run. %s\n\n", c.name, machine())
		wide := row{measure: func(ctx context.Context, b *benchmark, _ contender, s *server) (result, error) {
			next, stop := iter.Pull(workload.Events(b.seed, math.MaxInt))
			defer stop()
			v := &survey{benchmark: b, s: s, progress: progress, next: next, perActor: map[string]int{}, cells: map[string][]string{}}
			defer v.write(out)
			return result{}, v.run(ctx)
		}}
		if _, err := b.runOnce(ctx, wide, c); err != nil {
			return err
		}
	}
	return nil
}

func (v *survey) run(ctx context.Context) error {
	for _, size := range v.wide {
		if err := inOrder(ctx, v.growTo(size), v.timeAppends, v.timeCrash, v.timeSearches, v.timeSearchWhileWriting, v.timePeople, v.timeExports); err != nil {
			return err
		}
		v.note("peak memory so far", "%.0f MB", v.peakMB)
	}
	return inOrder(ctx, v.timeShapes, v.timeOverload, v.timeManyTrails)
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (v *survey) note(title, format string, args ...any) {
	if v.cells[title] == nil {
		v.titles = append(v.titles, title)
	}
	cell := fmt.Sprintf(format, args...)
	v.cells[title] = append(v.cells[title], cell)
	fmt.Fprintf(v.progress, "%d events, %s: %s\n", v.size, title, cell)
}

// write puts what is measured only once in the last column.
func (v *survey) write(out io.Writer) {
	fmt.Fprint(out, "| Work |")
	for _, size := range v.wide {
		fmt.Fprintf(out, " %d events |", size)
	}
	fmt.Fprintf(out, "\n|---|%s\n", strings.Repeat("--:|", len(v.wide)))
	for _, title := range v.titles {
		fmt.Fprintf(out, "| %s |%s %s |\n", title, strings.Repeat(" |", len(v.wide)-len(v.cells[title])), strings.Join(v.cells[title], " | "))
	}
	fmt.Fprintln(out)
}

// take returns the next n events, which the caller must record.
func (v *survey) take(n int) *corpus {
	c := newCorpus(func(yield func(workload.Event) bool) {
		for range n {
			if event, _ := v.next(); !yield(event) {
				return
			}
		}
	})
	for actor, count := range c.perActor {
		v.perActor[actor] += count
	}
	v.size += n
	v.samples = append(v.samples, sampleOf(c)...)
	return c
}

// send notes the memory that l took, and returns its events a second.
func (v *survey) send(ctx context.Context, l load) (float64, tally, error) {
	r, sent, err := timed(ctx, v.s, l)
	v.peakMB = max(v.peakMB, r.peakMB)
	return float64(sent.events) / r.seconds, sent, err
}

func (v *survey) growTo(size int) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for v.size < size && err == nil {
			_, _, err = v.send(ctx, load{requests: v.take(min(roundEvents, size-v.size)).appends(v.s, batchEvents), clients: batchClients})
		}
		return err
	}
}
