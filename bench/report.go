package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/prometheus/procfs"
)

const (
	tableHead = `| Work | Contender | Median | Range | This ÷ recipe | Server CPU, µs | Load CPU, µs | Peak memory, MB | Run, s |
|---|---|--:|--:|--:|--:|--:|--:|--:|
`
	tableFoot = `
CPU time is for each event appended, or for each other request. The server's CPU time and memory include all of PostgreSQL's processes.
Tessera, and the programs that verify, count as load.
`
)

func machine() string {
	model := runtime.GOARCH
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := fs.CPUInfo(); err == nil && len(cpus) > 0 {
			model += " " + cpus[0].ModelName
		}
	}
	return fmt.Sprintf("%d cores (%s), %s.", runtime.NumCPU(), model, runtime.Version())
}

func writeRow(w io.Writer, r row, results map[string][]result) {
	value := func(r result) float64 { return r.value }
	title := r.title
	for _, c := range contenders {
		runs := results[c.name]
		if len(runs) == 0 {
			continue
		}
		values := sorted(runs, value)
		ratio := ""
		if recipe := results["recipe"]; len(recipe) > 0 && c.name != "recipe" {
			ratio = fmt.Sprintf("%.2f ×", median(values)/median(sorted(recipe, value)))
		}
		fmt.Fprintf(w, "| %s | %s | %.0f %s | %.0f–%.0f | %s | %.1f | %.1f | %.0f | %.1f |\n",
			title, c.name, median(values), r.unit, values[0], values[len(values)-1], ratio,
			median(sorted(runs, func(r result) float64 { return r.serverCPU })),
			median(sorted(runs, func(r result) float64 { return r.loadCPU })),
			median(sorted(runs, func(r result) float64 { return r.peakMB })),
			median(sorted(runs, func(r result) float64 { return r.seconds })))
		title = ""
	}
}

func sorted(runs []result, field func(result) float64) []float64 {
	values := make([]float64, len(runs))
	for i, r := range runs {
		values[i] = field(r)
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
