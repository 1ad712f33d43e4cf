//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// A cluster is three servers on one database, with 64 clients that send each
// request to one server after another until it is acknowledged.
type cluster struct {
	workplace
	servers  [3]atomic.Pointer[process]
	answered atomic.Int64

	isOver   atomic.Bool
	writing  sync.WaitGroup
	receipts [writers][]trilha.Receipt
}

func startCluster(t *testing.T, withVaultApart bool) *cluster {
	c := &cluster{workplace: newWorkplace(t)}
	if c.postgres = pgtest.New(t).URL; withVaultApart {
		c.postgresVault = pgtest.New(t).URL
	}
	for i := range c.servers {
		c.servers[i].Store(c.serve())
	}
	for i := range writers {
		c.writing.Go(func() { c.write(i) })
	}
	t.Cleanup(c.stopWriting)
	return c
}

func (c *cluster) write(writer int) {
	for sent, tries := 0, writer; !c.isOver.Load(); sent++ {
		for body := st.Array(request(fmt.Sprintf("w%d.%d", writer, sent))...); c.t.Context().Err() == nil; tries++ {
			answer, err := c.servers[tries%len(c.servers)].Load().Try(http.MethodPost, "/v1/events", body)
			if err == nil && answer.Status == http.StatusOK {
				c.receipts[writer] = append(c.receipts[writer], answer.As[trilha.Receipts]().Receipts...)
				c.answered.Add(1)
				tries++
				break
			}
			if err == nil && answer.Status != http.StatusServiceUnavailable {
				c.t.Errorf("a request was refused: %s", answer.Body)
				return
			}
		}
	}
}

func (c *cluster) stopWriting() {
	c.isOver.Store(true)
	c.writing.Wait()
}

func (c *cluster) awaitAnswers(more int64) {
	c.t.Helper()
	for want, deadline := c.answered.Load()+more, time.Now().Add(time.Minute); c.answered.Load() < want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("appends have stopped:\n%s", c.log)
		}
	}
}

// check wants the trail to have each acknowledged event once, and no other.
func (c *cluster) check() {
	c.t.Helper()
	c.stopWriting()
	acknowledged := map[string]trilha.Receipt{}
	for _, receipts := range c.receipts {
		for _, receipt := range receipts {
			acknowledged[receipt.EventID] = receipt
		}
	}
	c.t.Logf("%d events", len(acknowledged))
	c.servers[0].Load().mustHaveExactly(acknowledged)
	for i := range c.servers {
		server := c.servers[i].Load()
		last := c.receipts[i][len(c.receipts[i])-1].EventID
		name, _, _ := strings.CutLast(last, ".")
		if found := server.Find("person=" + name + "@example.com"); len(found) != eventsPerRequest {
			c.t.Errorf("a person is found in %d events", len(found))
		}
		server.stop()
	}
	c.verify(proof.Intact, "--data", dataDir)
}

func bothLayouts(t *testing.T, test func(*cluster)) {
	for _, withVaultApart := range []bool{false, true} {
		t.Run(fmt.Sprint("vault apart=", withVaultApart), func(t *testing.T) { test(startCluster(t, withVaultApart)) })
	}
}

func TestThreeServersKilledAtRandomKeepOneChain(t *testing.T) {
	bothLayouts(t, func(c *cluster) {
		random := rand.New(rand.NewPCG(3, 4))
		for range 8 {
			c.awaitAnswers(1 + random.Int64N(150))
			victim := &c.servers[random.IntN(len(c.servers))]
			victim.Load().kill()
			victim.Store(c.serve())
		}
		c.check()
	})
}

func TestAFrozenServerBlocksNobodyAndHarmsNothing(t *testing.T) {
	bothLayouts(t, func(c *cluster) {
		// The turn goes round, so with two of three frozen, one of them soon has it.
		for round := range 2 {
			c.awaitAnswers(100)
			for _, i := range []int{0, 1} {
				c.servers[i].Load().signal(syscall.SIGSTOP)
			}
			frozen := time.Now()
			c.servers[2].Load().Record(st.Event(fmt.Sprint("meanwhile-", round), "meanwhile", "x", `"input":"kept in the vault"`))
			c.t.Logf("an append took %v", time.Since(frozen))
			for _, i := range []int{0, 1} {
				c.servers[i].Load().signal(syscall.SIGCONT)
			}
		}
		c.awaitAnswers(100)
		c.check()
	})
}
