package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"uuid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/cli/eventfile"
)

type recordCmd struct {
	File   string `arg:"" help:"A JSON object, an array of them or JSON Lines; - for standard input."`
	Resume string `placeholder:"POINT" help:"Continue a run that failed, with the value that it printed."`
}

func (recordCmd) Help() string {
	return `A file of up to 5,000 events and 32 MiB is recorded whole or not at all. A larger one, or a slow pipe, goes in order, in several requests. After a failure the command says what was recorded and how to continue without duplicates.

Examples:

  trilha record event.json
  echo '{"action":"login","actor":{"id":"cli_8821"}}' | trilha record -
  trilha record events.jsonl --json > receipts.json`
}

func (cmd recordCmd) Run(ctx context.Context, a *app) (err error) {
	from := resumePoint{run: uuid.NewV7()}
	if cmd.Resume != "" {
		if from, err = parseResumePoint(cmd.Resume); err != nil {
			return err
		}
	}
	input, closeInput, err := a.open(cmd.File, "events")
	if err != nil {
		return err
	}
	defer closeInput()
	c, err := a.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	// A closed standard output must end in a report, not in sudden death.
	signal.Ignore(syscall.SIGPIPE)

	r, receipts := newRecorder(c, from), &receiptPrinter{app: a}
	err = cmd.record(ctx, a, r, input, receipts)
	if err != nil {
		return errors.Join(cmd.report(a, r, err), receipts.abandon(r.done))
	}
	return receipts.finish(from.count)
}

func (cmd recordCmd) record(ctx context.Context, a *app, r *recorder, input io.Reader, receipts *receiptPrinter) error {
	bar := a.progress("Recording", "", a.json)
	defer bar.Stop()
	size, isFile := regularSize(input)
	pipe := &pipeReader{ctx: ctx, source: input, onStall: func() error { return cmp.Or(r.sendEarly(ctx), r.settle()) }}
	counted := &countingReader{r: pipe, onRead: func(n int64) { bar.Set(n, size) }}
	if isFile {
		counted.r = input
	}
	notes := log.New(bar.Above(a.notes), "", 0)
	r.beforeMore = sync.OnceFunc(func() { notes.Printf("If this run is killed, continue it with --resume %s", r.done) })
	r.courier.onRetry = func(err error) { notes.Printf("Trying again for a while: %v", err) }
	r.onReceipts = func(answer trilha.Receipts) error {
		pipe.waited = 0
		return receipts.add(answer)
	}
	return r.record(ctx, eventfile.NewReader(counted))
}

func regularSize(input io.Reader) (size int64, isRegular bool) {
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size(), true
		}
	}
	return 0, false
}

// A countingReader tells onRead how much has been read so far.
type countingReader struct {
	r      io.Reader
	n      int64
	onRead func(total int64)
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	c.onRead(c.n)
	return n, err
}

// report says what went wrong, what became of every event, and how to go on.
func (cmd recordCmd) report(a *app, r *recorder, err error) error {
	if errors.Is(err, errNoEvents) || errors.Is(err, errOtherInput) {
		return err
	}
	lines := []string{cause(err, r.sent.events)}
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	// A resumed run knows nothing of the batch in which the earlier one ended.
	resumed := cmd.Resume != ""
	if r.done.count == 0 && !r.courier.unsure && !resumed {
		say("Nothing was recorded.")
		return errors.New(strings.Join(lines, "\n"))
	}
	if r.done.count > 0 {
		say("Recorded:      %s.", span(eventfile.Position{Number: 1}, r.last, r.done.count))
	}
	firstUnsent := r.done.count + 1
	if r.courier.unsure {
		last := r.sent.events[len(r.sent.events)-1]
		say("Unknown:       %s: all or none of them. Resuming settles it.", span(r.sent.events[0], last, last.Number))
		firstUnsent = last.Number + 1
	}
	if resumed {
		say("Not recorded by this run: anything from event %d on.", firstUnsent)
	} else {
		say("Not recorded:  anything from event %d on.", firstUnsent)
	}
	say("To continue without duplicates, fix the cause, change nothing before event %d, and run:", firstUnsent)
	if cmd.File == "-" {
		say("  (the same input, from its start) | %s record - --resume %s", shellWords(a.program), r.done)
	} else {
		say("  %s record --resume %s %s", shellWords(a.program), r.done, positional(cmd.File))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// span names the events from first to number. Their lines are given if last is that event.
func span(first, last eventfile.Position, number int64) string {
	events := fmt.Sprintf("events %d to %d", first.Number, number)
	if first.Number == number {
		events = fmt.Sprintf("event %d", number)
	}
	if last.Number != number {
		return events
	}
	return fmt.Sprintf("%s (up to the one on line %d)", events, last.Line)
}

// cause names a refused event by its place in the input, not in the request.
func cause(err error, batch []eventfile.Position) string {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || refused.Event == nil || *refused.Event < 0 || *refused.Event >= len(batch) {
		return err.Error()
	}
	detail := strings.TrimPrefix(refused.Error(), fmt.Sprintf("event %d: ", *refused.Event))
	return fmt.Sprintf("%s was refused: %s", batch[*refused.Event], detail)
}
