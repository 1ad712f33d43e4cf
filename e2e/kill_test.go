//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

const (
	kills            = 15
	writers          = 64
	eventsPerRequest = 5
)

// request has new people, so that each commit writes to the vault too.
func request(name string) []string {
	events := make([]string, eventsPerRequest)
	for i := range events {
		id := fmt.Sprintf("%s.%d", name, i)
		events[i] = st.Event(id, "pay", "x", `"input":"pay `+id+`@example.com"`, `"proposal":{"to":"`+name+`@example.com"}`)
	}
	return events
}

// A writer knows what a client does: its answers, and what is still unanswered.
type writer struct {
	name     string
	answers  []st.Answer
	inFlight []string
}

// write sends one request after another, until one gets no answer.
func (w *writer) write(c st.Client, answered func()) {
	for {
		w.inFlight = request(fmt.Sprintf("%s.%d", w.name, len(w.answers)))
		answer, err := c.Try(http.MethodPost, "/v1/events", st.Array(w.inFlight...))
		if err != nil {
			return
		}
		w.answers = append(w.answers, answer)
		answered()
	}
}

// killUnderLoad kills the server once it has given that many answers.
func killUnderLoad(server *process, round int, answers int64) []*writer {
	var count atomic.Int64
	var writing sync.WaitGroup
	enough := make(chan struct{})
	isEnough := sync.OnceFunc(func() { close(enough) })
	all := make([]*writer, writers)
	for i := range all {
		all[i] = &writer{name: fmt.Sprintf("r%d.w%d", round, i)}
		writing.Go(func() {
			defer isEnough() // Or a server that failed would be waited for.
			all[i].write(server.Client, func() {
				if count.Add(1) == answers {
					isEnough()
				}
			})
		})
	}
	<-enough
	server.kill()
	writing.Wait()
	return all
}

func TestSIGKILLUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	random := rand.New(rand.NewPCG(1, 2))
	acknowledged := map[string]trilha.Receipt{}
	var landed, lost int

	server := w.serve()
	for round := range kills {
		all := killUnderLoad(server, round, 1+random.Int64N(300))
		switch round % 3 {
		case 1:
			w.verify(proof.Intact, "--data", dataDir)
		case 2:
			// Again, somewhere in its recovery.
			cmd := w.command(serveArgs...)
			st.Check(t, cmd.Start())
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			st.Check(t, cmd.Process.Kill())
			_ = cmd.Wait() // It says that it was killed.
		}
		server = w.serve()
		server.MustBeIntact()

		for _, writer := range all {
			for _, answer := range writer.answers {
				for _, receipt := range answer.As[trilha.Receipts]().Receipts {
					acknowledged[receipt.EventID] = receipt
				}
			}
			if last := len(writer.answers) - 1; last >= 0 {
				for _, again := range server.Record(request(fmt.Sprintf("%s.%d", writer.name, last))...) {
					if first := acknowledged[again.EventID]; !again.Duplicate || again.Hash != first.Hash {
						t.Fatalf("%+v was acknowledged, and its resend got %+v", first, again)
					}
				}
			}
			receipts := server.Record(writer.inFlight...)
			for i, receipt := range receipts {
				if receipt.Duplicate != receipts[0].Duplicate || receipt.Index != receipts[0].Index+int64(i) {
					t.Fatalf("half of a request was kept: %+v", receipts)
				}
				acknowledged[receipt.EventID] = receipt
			}
			if receipts[0].Duplicate {
				landed++
			} else {
				lost++
			}
		}
	}
	t.Logf("%d events; of the unanswered requests, %d had been recorded and %d had not", len(acknowledged), landed, lost)

	server.mustHaveExactly(acknowledged)
	w.verify(proof.Intact)
	server.stop()
	w.verify(proof.Intact, "--data", dataDir)
}

// mustHaveExactly empties acknowledged.
func (p *process) mustHaveExactly(acknowledged map[string]trilha.Receipt) {
	p.T.Helper()
	for line := range strings.Lines(p.Get("/v1/export?format=jsonl&action=pay").OK()) {
		entry := st.Decode[trilha.Entry](p.T, []byte(line))
		id := st.Decode[trilha.Event](p.T, entry.Record).EventID
		if receipt := acknowledged[id]; receipt.Hash != entry.Hash || receipt.Index != entry.Index {
			p.T.Fatalf("record %d is a second %s, or not the one of its receipt %+v", entry.Index, id, receipt)
		}
		delete(acknowledged, id)
	}
	if len(acknowledged) > 0 {
		p.T.Errorf("%d acknowledged events are lost", len(acknowledged))
	}
}
