package main

import (
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

type options struct {
	rows        []row
	contenders  []contender
	runs        int
	events      int
	duration    time.Duration
	seed        uint64
	dir         string
	trilha      string
	postgresBin string
	emit        int
	wide        []int
}

func parseOptions(args []string) (options, error) {
	o := options{rows: rows, contenders: contenders}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	listFlag(flags, "rows", &o.rows, func(r row) string { return r.name })
	listFlag(flags, "contenders", &o.contenders, func(c contender) string { return c.name })
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender in each row")
	flags.IntVar(&o.events, "events", 300_000, "events to generate: the rows that time appends end early if they run out, and the others store them all")
	flags.DurationVar(&o.duration, "duration", 10*time.Second, "length of a timed run")
	flags.BoolFunc("tiny", "only show that it works: the same as -runs 1 -events 2000 -duration 200ms", func(string) error {
		o.runs, o.events, o.duration = 1, 2000, 200*time.Millisecond
		return nil
	})
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the events")
	// Not /tmp, which is often memory, where fsync is free.
	flags.StringVar(&o.dir, "dir", "/var/tmp", "`folder` on the disk to measure, for temporary storage")
	flags.StringVar(&o.trilha, "trilha", "", "`path` of a trilha binary (default: build the parent folder's)")
	flags.StringVar(&o.postgresBin, "postgres-bin", "", "`folder` of initdb and postgres (default: found on PATH)")
	flags.Func("wide", "instead of the rows, time Trilha's other work on one trail, at each of these ascending `sizes`", func(value string) error {
		return json.Unmarshal([]byte("["+value+"]"), &o.wide)
	})
	flags.IntVar(&o.emit, "emit", 0, "only write `N` events to standard output, as JSON Lines")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; -h lists the flags", flags.Arg(0))
	}
	if o.runs < 1 || o.events < 1 || o.duration <= 0 || o.emit < 0 {
		return o, errors.New("-runs, -events, -duration and -emit must be above zero")
	}
	return o, nil
}

// listFlag narrows list to the entries named, separated by commas.
func listFlag[T any](flags *flag.FlagSet, flagName string, list *[]T, nameOf func(T) string) {
	all := *list
	var names []string
	for _, entry := range all {
		names = append(names, nameOf(entry))
	}
	flags.Func(flagName, "`list` of "+flagName+" to run (default "+strings.Join(names, ",")+")", func(value string) error {
		*list = nil
		for name := range strings.SplitSeq(value, ",") {
			i := slices.Index(names, name)
			if i < 0 {
				return fmt.Errorf("choose from %s", strings.Join(names, ","))
			}
			*list = append(*list, all[i])
		}
		return nil
	})
}
