package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/bench/workload"
)

// A benchmark is the options, with what they need made ready.
type benchmark struct {
	options
	self   string // this program, which also serves the peers
	corpus *corpus
}

// runBenchmark writes the table to out, and each run to progress as it ends.
func runBenchmark(ctx context.Context, o options, out, progress io.Writer) (err error) {
	b := &benchmark{options: o}
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	setup := fmt.Sprintf("Medians of %d runs, %d events", b.runs, b.events)
	if slices.ContainsFunc(b.contenders, func(c contender) bool { return c.needsPostgres }) {
		if b.postgresBin, err = findPostgres(b.postgresBin); err != nil {
			return err
		}
		version, err := exec.CommandContext(ctx, filepath.Join(b.postgresBin, "postgres"), "--version").Output()
		if err != nil {
			return fmt.Errorf("postgres --version: %w", err)
		}
		setup += ", " + strings.TrimSpace(string(version))
	}
	if slices.ContainsFunc(b.contenders, func(c contender) bool { return c.isTrilha }) && b.trilha == "" {
		dir, err := os.MkdirTemp(b.dir, "trilha-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		b.trilha = filepath.Join(dir, "trilha")
		fmt.Fprintln(progress, "building trilha")
		if err := buildTrilha(ctx, b.trilha); err != nil {
			return err
		}
	}
	if b.trilha, err = filepath.Abs(b.trilha); err != nil {
		return err
	}
	if len(b.wide) > 0 {
		return b.goWide(ctx, out, progress)
	}
	fmt.Fprintf(progress, "generating %d events\n", b.events)
	b.corpus = newCorpus(workload.Events(b.seed, b.events))

	fmt.Fprintf(out, "%s. %s\n\n%s", setup, machine(), tableHead)
	for _, r := range b.rows {
		results, err := b.alternate(ctx, r, progress)
		if err != nil {
			return err
		}
		writeRow(out, r, results)
	}
	fmt.Fprint(out, tableFoot)
	return nil
}

func buildTrilha(ctx context.Context, path string) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/trilha")
	build.Dir = ".."
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build ../cmd/trilha (run from the bench folder, or pass -trilha PATH): %w\n%s", err, output)
	}
	return nil
}

// alternate has the contenders take turns, so that a slow spell of the machine
// falls on all of them. It returns each one's results by name.
func (b *benchmark) alternate(ctx context.Context, r row, progress io.Writer) (map[string][]result, error) {
	results := map[string][]result{}
	for run := 1; run <= b.runs; run++ {
		for _, c := range b.contenders {
			if r.takesPart != nil && !r.takesPart(c) {
				continue
			}
			res, err := b.runOnce(ctx, r, c)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", r.title, c.name, err)
			}
			fmt.Fprintf(progress, "%s, run %d of %d: %s %.0f %s\n", r.title, run, b.runs, c.name, res.value, r.unit)
			results[c.name] = append(results[c.name], res)
		}
	}
	return results, nil
}

func (b *benchmark) runOnce(ctx context.Context, r row, c contender) (_ result, err error) {
	s := &server{token: "none", inFlight: r.inFlight}
	if s.dir, err = os.MkdirTemp(b.dir, "trilha-bench-"); err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, s.stop(), os.RemoveAll(s.dir)) }()
	if err := c.start(ctx, b, s); err != nil {
		return result{}, err
	}
	return r.measure(ctx, b, c, s)
}
