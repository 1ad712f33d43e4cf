//go:build soak && linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

var (
	soakFor  = flag.Duration("soak", 10*time.Minute, "how long the soak's load lasts")
	soakSeed = flag.Uint64("seed", 1, "the seed of the soak's choices; its timing is never the same twice")
)

// A soak is one server and one MCP gateway under a mixed load.
type soak struct {
	mcpSite
	model
	random   *rand.Rand
	database *pgtest.Cluster // nil on the embedded engine
	door     *frontDoor
	upstream string
	running  *process
	proxy    *exec.Cmd
	// client and agent reach whichever server and gateway run now.
	client st.Client
	agent  atomic.Pointer[st.Client]
	counts map[string]int
}

func (s *soak) count(what string) { s.change(func() { s.counts[what]++ }) }

// TestSoak has kills in its first half. The second has none, since a process
// must live a while to show a leak. Run it on each engine:
//
//	go test -tags soak -run Soak -v -count=1 -timeout 0 ./e2e -soak 10m
//	TEST_ENGINE=postgres go test -tags soak -run Soak -v -count=1 -timeout 0 ./e2e -soak 10m
func TestSoak(t *testing.T) {
	s := newSoak(t)
	stopClients := s.startClients()
	defer stopClients()

	for end, turn := time.Now().Add(*soakFor/2), 0; time.Now().Before(end) && !t.Failed(); turn++ {
		time.Sleep(time.Duration(s.random.Int64N(int64(3 * time.Second))))
		switch dice := s.random.IntN(10); {
		case turn%20 == 3:
			s.backUp(s.killServer)
		case dice < 2:
			s.killGateway()
		case dice < 4 && s.database != nil:
			s.database.Stop(t)
			s.database.Start(t)
			s.count("kills of PostgreSQL")
		default:
			s.killServer()
		}
	}
	s.expire() // It returns once the last outage is over.
	var usage []map[string]float64
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for end := time.Now().Add(*soakFor / 2); time.Now().Before(end) && !t.Failed(); time.Sleep(200 * time.Millisecond) {
			usage = append(usage, s.usage())
		}
	})
	defer sampling.Wait()
	for range 2 {
		time.Sleep(time.Duration(s.random.Int64N(int64(*soakFor / 6))))
		s.backUp(func() {})
	}
	sampling.Wait()
	if stopClients(); t.Failed() {
		return
	}
	s.mustBeFlat(usage)

	s.expire()
	s.killServer()
	s.check(s.running.Client, time.Now(), time.Now())
	s.running.stop()
	s.verify(proof.Intact, "--data", dataDir)
	t.Logf("in all: %v", s.counts)
	for _, what := range []string{"searches", "erasures", "expiries", "MCP calls", "restores"} {
		if s.counts[what] == 0 {
			t.Errorf("there were no %s, so nothing is shown of them", what)
		}
	}
}

func newSoak(t *testing.T) *soak {
	s := &soak{random: rand.New(rand.NewPCG(*soakSeed, 0)), door: newFrontDoor(t), counts: map[string]int{}}
	s.workplace, s.facts, s.erasures = newWorkplace(t), map[string]fact{}, map[string]erasure{}
	if st.OnPostgres {
		s.database = pgtest.NewCluster(t)
		s.postgres = s.database.NewDatabase(t).URL
	}
	t.Cleanup(func() {
		if log := s.log.String(); t.Failed() {
			t.Logf("the end of the processes' logs:\n%s", log[max(0, len(log)-5000):])
		}
	})
	s.running = s.serve()
	s.door.leadTo(s.running)
	s.client = s.running.Client
	s.client.URL = s.door.URL
	s.server, s.writer, s.person = &process{Client: s.client}, s.client.As("writer").Token, s.client.As("agent-user").Token
	rule := fmt.Sprintf(`{"retention":[{"action":"soak.brief","keep":"%.0f seconds"}],"masking":[]}`, shortLife.Seconds())
	s.client.Do(http.MethodPut, "/v1/rules", rule).OK()

	s.run(0, "backup", "--keys", "keys") // A copy made after a backup would know that the log went on, and refuse it.

	upstream := httptest.NewServer(http.HandlerFunc(s.serveTool))
	t.Cleanup(upstream.Close)
	s.upstream = upstream.URL
	s.startGateway()
	return s
}

// startClients starts four clerks and two agents. They pause between requests, so that the model fits in memory.
func (s *soak) startClients() (stop func()) {
	jobs := []func(){s.callTool, s.callTool}
	for i := range uint64(4) {
		jobs = append(jobs, (&clerk{soak: s, name: fmt.Sprint("clerk", i), random: rand.New(rand.NewPCG(*soakSeed, 1+i))}).work)
	}
	var isOver atomic.Bool
	var working sync.WaitGroup
	for _, job := range jobs {
		working.Go(func() {
			for ; !isOver.Load() && !s.t.Failed(); time.Sleep(20 * time.Millisecond) {
				job()
			}
		})
	}
	return func() { isOver.Store(true); working.Wait() }
}

func (s *soak) startGateway() {
	agent := s.client.With(s.person)
	agent.URL, s.proxy = s.gateway(s.upstream)
	s.agent.Store(&agent)
}

func (s *soak) killGateway() {
	st.Check(s.t, s.proxy.Process.Kill())
	s.startGateway()
	s.count("kills of the gateway")
}

func (s *soak) killServer() {
	s.door.target.Store(nil) // Its port may soon be another program's.
	s.running.kill()
	s.running = s.serve()
	s.door.leadTo(s.running)
	s.count("kills of the server")
}

// backUp takes a backup under load, with trouble on the way. If that succeeds, it restores it and checks the copy.
func (s *soak) backUp(trouble func()) {
	s.t.Run("backup", func(t *testing.T) {
		w := newWorkplace(t)
		file, from := w.path("soak.backup"), time.Now()
		backup := s.command("backup", file)
		backup.Stderr = s.log
		st.Check(t, backup.Start())
		time.Sleep(time.Duration(s.random.Int64N(int64(300 * time.Millisecond))))
		before := s.running
		trouble()
		if err := backup.Wait(); err != nil {
			if _, statErr := os.Stat(file); statErr == nil || s.running == before {
				t.Fatalf("the backup failed (%v), and either had no cause to or left its file", err)
			}
			s.count("backups cut short")
			return
		}
		until := time.Now()
		w.run(0, "restore", file, "--keys", s.path("keys"))
		st.Check(t, os.WriteFile(w.path(dataDir, "owner.token"), []byte(s.client.Token), 0o600))
		restored := w.serve()
		s.check(restored.Client, from, until)
		restored.stop()
		s.count("restores")
	})
}

// slack is how much each measure may grow, beside a quarter of itself.
var slack = map[string]float64{"goroutines": 10, "open files": 20, "heap in MiB": 16, "gateway's memory in MiB": 8}

func (s *soak) usage() map[string]float64 {
	metrics := s.insist(http.MethodGet, "/metrics", "").OK()
	metric := func(name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
		st.Check(s.t, err)
		return value
	}
	gateway, err := procfs.NewProc(s.proxy.Process.Pid)
	st.Check(s.t, err)
	stat, err := gateway.Stat()
	st.Check(s.t, err)
	return map[string]float64{
		"goroutines": metric("go_goroutines"), "open files": metric("process_open_fds"),
		"heap in MiB": metric("go_memstats_heap_alloc_bytes") / (1 << 20), "gateway's memory in MiB": float64(stat.ResidentMemory()) / (1 << 20),
	}
}

// mustBeFlat takes the least of each sixth of the samples, which leaves out garbage and work
// in progress. The last is compared with the third, since caches fill at first.
func (s *soak) mustBeFlat(usage []map[string]float64) {
	for name, slack := range slack {
		least := slices.Repeat([]float64{1e18}, 6)
		for i, sample := range usage {
			sixth := &least[i*6/len(usage)]
			*sixth = min(*sixth, sample[name])
		}
		if s.t.Logf("%s: %.0f", name, least); least[5] > least[2]*1.25+slack {
			s.t.Errorf("%s: not flat", name)
		}
	}
}
