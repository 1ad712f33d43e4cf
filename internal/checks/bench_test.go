//go:build unix

package checks_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// BenchmarkChecks gives the processor time that the default checks spend on an
// event, beside that of appending it in a batch. Run it with -benchtime 200000x.
func BenchmarkChecks(b *testing.B) {
	pix := strings.Replace(st.Pix, ` "occurred_at": "2026-01-12T14:32:11Z",`, "", 1)
	for _, shape := range []struct {
		name   string
		events []string
		open   int
	}{
		{"complete", []string{pix}, 0},
		{"always_thin", []string{strings.Replace(pix, `"prompt_version"`, `"purpose"`, 1)}, 1},
		{"started_then_ended", []string{strings.Replace(pix, `"ok"`, `"started"`, 1), event("pix-88123", "schedule_pix", flow("flow-5512"), execution(`"status":"ok"`))}, 0},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var elapsed atomic.Int64
			opts := tt.Options(b)
			opts.SegmentSize, opts.Now = 0, func() time.Time { return monday.Add(time.Duration(elapsed.Load())) }
			of := tt.Create(b, opts)
			appending := cpuTime(b, func() { fill(b, of, shape.events) })

			elapsed.Add(int64(2 * time.Hour))
			book := findings.New(of)
			b.ResetTimer()
			checking := cpuTime(b, func() { checks.New(checks.Options{Trail: of, Book: book}).RunDue(b.Context()) })
			b.StopTimer()
			if open, err := book.List(b.Context(), findings.Filter{}); err != nil || b.N > 1 && open.Total != shape.open {
				b.Fatalf("found %+v, %v", open, err)
			}
			b.ReportMetric(float64(appending.Microseconds())/float64(b.N), "append-µs/event")
			b.ReportMetric(float64(checking.Microseconds())/float64(b.N), "checks-µs/event")
		})
	}
}

func fill(b *testing.B, of *trail.Trail, act []string) {
	var batch []string
	for i := range b.N {
		id := fmt.Sprint(i / len(act))
		text := strings.Replace(act[i%len(act)], "88123", fmt.Sprint("n", i), 1)
		batch = append(batch, strings.Replace(strings.Replace(text, "flow-5512", "flow-"+id, 1), "a1b2c3d4e5f", id, 1))
		if len(batch) == 500 || i == b.N-1 {
			tt.Append(b, of, batch...)
			batch = nil
		}
	}
}

func cpuTime(b *testing.B, of func()) time.Duration {
	var before, after syscall.Rusage
	tt.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	of()
	tt.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}
