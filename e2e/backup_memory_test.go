//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

var backupEvents = flag.String("backup-events", "", "the sizes of trail at which TestMeasureBackup runs, such as 250000,1000000")

// TestMeasureBackup is a benchmark. It prints the time and the peak resident
// memory of each step, in a process of its own, at each size.
func TestMeasureBackup(t *testing.T) {
	if *backupEvents == "" {
		t.Skip("run it with: go test ./e2e -run MeasureBackup -v -timeout 0 -backup-events 250000,1000000")
	}
	for size := range strings.SplitSeq(*backupEvents, ",") {
		events, err := strconv.Atoi(size)
		st.Check(t, err)
		t.Run(size, func(t *testing.T) { measureBackup(t, events) })
	}
}

func measureBackup(t *testing.T, events int) {
	// A new SeaweedFS can take 20 seconds over its first archive, which is not ours to count.
	warm := newWorkplace(t)
	warm.withArchive()
	first := warm.serve()
	first.awaitArchive()
	first.stop()

	w, start := newWorkplace(t), time.Now()
	report := func(step string, cmd *exec.Cmd) {
		fmt.Printf("%9d events  %-30s %7.1f s %6d MiB\n", events, step, time.Since(start).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	}
	run := func(step string, args ...string) {
		cmd := w.command(args...)
		start = time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, output)
		}
		report(step, cmd)
	}
	serve := func(step string, work func(*process)) {
		p := w.serve()
		start = time.Now()
		work(p)
		p.stop()
		report(step, p.cmd)
	}
	restore := func(step string, args ...string) {
		w.postgres = newWorkplace(t).postgres
		run(step, append([]string{"restore", "--keys", "safe", "--data", "restored"}, args...)...)
		st.Check(t, os.RemoveAll(w.path("restored")))
	}

	serve("record, for comparison", func(p *process) {
		random, batch := rand.New(rand.NewPCG(1, 1)), []string(nil)
		for i := range events {
			if batch = append(batch, sampleEvent(random, i)); len(batch) == 500 || i == events-1 {
				p.Record(batch...)
				batch = nil
			}
		}
	})
	w.run(0, "backup", "--keys", "safe")
	serve("backup: the server", func(*process) { run("backup: the command", "backup", "all.backup") })
	url := w.withArchive()
	serve("archive: the server", (*process).awaitArchive)
	run("verify from the archive", "verify", "--archive", url, "--key", "safe/trail.pub")
	restore("restore from the backup", "all.backup")
	restore("restore from the archive")
}

// sampleEvent is about 2 KB. One in four has an original, of one of 100,000 people.
func sampleEvent(random *rand.Rand, n int) string {
	words := strings.Fields("fatura vence amanhã cliente pediu limite aprovado conta valor dentro da política sem risco novo destino")
	var text strings.Builder
	for text.Len() < 1700 {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	actor := fmt.Sprint("cli_", random.IntN(100_000))
	if n%4 == 0 {
		actor += "@example.com"
	}
	return st.Event(fmt.Sprint("event-", n), "schedule_pix", actor, fmt.Sprintf(`"correlation_id":"flow-%d","rationale":%q`, n/3, text.String()))
}
