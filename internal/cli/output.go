package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/search"
)

// A checkedWriter remembers its first failure, so that a full disk fails the
// command without every print being checked.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.w.Write(p)
	c.err = err
	return n, err
}

// printf prints for people. No string in args can break or steer the line.
func (a *app) printf(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = terminal.Line(s)
		}
	}
	_, _ = fmt.Fprintf(a.text, format, args...) // The checkedWriter has any failure.
}

// aside returns an app that prints for people on standard error.
func (a *app) aside() *app {
	aside := *a
	aside.text = a.notes
	return &aside
}

// printJSON prints one line, in which records and seals keep their bytes.
func (a *app) printJSON(value any) error {
	line, err := json.Marshal(value, jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	_, err = a.data.Write(append(line, '\n'))
	return err
}

// printTable leaves out the columns that are empty in every row.
func (a *app) printTable(header []string, rows [][]string) error {
	table := tabwriter.NewWriter(a.text, 0, 0, 2, ' ', 0)
	var columns []int
	for i := range header {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			columns = append(columns, i)
		}
	}
	for _, row := range slices.Concat([][]string{header}, rows) {
		var cells []string
		for _, i := range columns {
			if row[i] == "" {
				cells = append(cells, "-")
			} else {
				cells = append(cells, terminal.Line(row[i]))
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports it.
	}
	return table.Flush()
}

// progress starts a bar, unless output that streams to the screen would tear it.
func (a *app) progress(label, unit string, streaming bool) *terminal.Progress {
	if streaming && a.dataOnScreen {
		return nil
	}
	return terminal.NewProgress(a.screen, label, unit)
}

// steps shows a bar for each step of some work on trails, until stop.
func (a *app) steps() (progress func(step, trail string, done, total int64), stop func()) {
	var bar *terminal.Progress
	var shown [2]string
	return func(step, trail string, done, total int64) {
		if shown != [2]string{step, trail} {
			bar.Stop()
			bar, shown = a.progress(step+" "+trail, "records", false), [2]string{step, trail}
		}
		bar.Set(done, total)
	}, func() { bar.Stop() }
}

// zoneNamed reads what search.ZoneName writes.
func zoneNamed(name string) *time.Location {
	if zone, err := time.LoadLocation(name); err == nil {
		return zone
	}
	// At this machine's own offset, its zone also knows of summer time.
	if at, err := time.ParseInLocation("UTC-07:00", name, time.UTC); err == nil && name != search.ZoneName(time.Now()) {
		return at.Location()
	}
	return time.Local
}

func formatTime(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format("2006-01-02 15:04:05 -07:00")
}

// formatTimeText leaves text that is not an RFC 3339 time as it is.
func formatTimeText(text string, zone *time.Location) string {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil || t.IsZero() {
		return text
	}
	return formatTime(t, zone)
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWords joins words so that a POSIX shell splits them the same way.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
