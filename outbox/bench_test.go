package outbox

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

var loadSeconds = flag.Int("load-seconds", 30, "how long each of BenchmarkRelay's loads lasts")

// benchmarkWorld has PostgreSQL's own defaults for durability and memory.
func benchmarkWorld(b *testing.B) *world {
	return withRoles(b, pgtest.NewCluster(b, "fsync=on", "shared_buffers=128MB").NewDatabase(b)).install().withServer()
}

// BenchmarkRelay has pgbench commit as fast as it can, beside one relay and a
// server. The relay keeps up if the longest wait stays short. Run it with -benchtime 1x.
func BenchmarkRelay(b *testing.B) {
	const record = "SELECT trilha_outbox.record(:event);\n"
	const pay = "BEGIN;\nINSERT INTO payments (payee) VALUES ('x');\n" + record + "COMMIT;\n"
	for _, load := range []struct {
		name, script string
		isWatched    bool
	}{{"payments", pay, false}, {"watched-payments", pay, true}, {"only-events", record, false}} {
		b.Run(load.name, func(b *testing.B) {
			w := benchmarkWorld(b)
			if load.isWatched {
				w.watch("payments")
			}
			w.run()
			event := strings.Replace(st.Pix, `"event_id": "pix-88123", `, "", 1)
			pgbench := exec.Command(pgtest.Program(b, "pgbench"), "-n", "-M", "prepared", "-c", "16", "-T", fmt.Sprint(*loadSeconds), "-f", "-", "-D", "event="+event, w.URL)
			pgbench.Stdin = strings.NewReader(load.script)
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				if output, err := pgbench.CombinedOutput(); err != nil {
					b.Errorf("%v\n%s", err, output)
				}
			}()

			var worst Status
			for isLoaded, status := true, (Status{}); isLoaded || status.Waiting > 0; {
				select {
				case <-ended:
					isLoaded = false
				default:
				}
				time.Sleep(250 * time.Millisecond)
				var err error
				status, err = ReadStatus(b.Context(), w.owner)
				st.Check(b, err)
				worst.Waiting, worst.OldestSeconds = max(worst.Waiting, status.Waiting), max(worst.OldestSeconds, status.OldestSeconds)
			}
			commits := w.value[int64]("SELECT last_value FROM trilha_outbox.events_id_seq")
			if w.server.Size() < commits {
				b.Fatalf("the trail has %d records for %d commits", w.server.Size(), commits)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(commits)/float64(*loadSeconds), "commits/s")
			b.ReportMetric(float64(worst.Waiting), "most-rows-waiting")
			b.ReportMetric(worst.OldestSeconds, "longest-wait-s")
		})
	}
}

// BenchmarkBacklog delivers what an outage left, and PostgreSQL's statistics do not know of.
func BenchmarkBacklog(b *testing.B) {
	w := benchmarkWorld(b)
	w.exec(w.owner, "ANALYZE")
	w.exec(w.app, "SELECT count(trilha_outbox.record($1)) FROM generate_series(1, $2)", strings.Replace(st.Pix, `"pix-88123"`, "null", 1), b.N)
	b.ResetTimer()
	if delivered := w.drain(); delivered != b.N {
		b.Fatalf("delivered %d of %d", delivered, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkWatch is what the triggers add to a migration of 10,000 rows.
func BenchmarkWatch(b *testing.B) {
	for _, migration := range [][2]string{
		{"one-statement", "UPDATE payments SET payee = 'y'"},
		{"10000-statements", "DO $$ BEGIN FOR i IN 1..10000 LOOP UPDATE payments SET payee = 'y' WHERE id = i; END LOOP; END $$"},
	} {
		for _, state := range []string{"unwatched", "watched"} {
			b.Run(migration[0]+"/"+state, func(b *testing.B) {
				w := benchmarkWorld(b)
				w.exec(w.owner, "INSERT INTO payments (payee) SELECT 'x' FROM generate_series(1, 10000); ANALYZE")
				if state == "watched" {
					w.watch("payments")
				}
				for b.Loop() {
					w.exec(w.owner, migration[1])
				}
			})
		}
	}
}
