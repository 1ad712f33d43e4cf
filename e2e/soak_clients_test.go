//go:build soak && linux

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// insist sends a request again through any outage, as a client must.
func (s *soak) insist(method, path, body string) st.Answer {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		answer, err := s.client.Try(method, path, body)
		if err == nil && answer.Status != http.StatusServiceUnavailable && answer.Status != http.StatusTooManyRequests {
			return answer
		}
		if time.Now().After(deadline) || s.t.Failed() {
			s.t.Fatalf("%s %s gets no answer: %v %s", method, path, err, answer.Body)
		}
	}
}

// A clerk serves customers that nobody else does, so it knows exactly what the trail has of each.
type clerk struct {
	*soak
	name           string
	random         *rand.Rand
	serial         int
	active, erased []*patron
}

type patron struct {
	id   string
	kept []string // The ids of their events.
}

func (p *patron) email() string { return p.id + "@example.com" }

func (p *patron) event(id, action string) string {
	return st.Event(id, action, p.id, `"input":"diary of `+id+`"`, `"proposal":{"to":"`+p.email()+`"}`)
}

func (c *clerk) newID() string {
	c.serial++
	return fmt.Sprintf("soak.%s.%d", c.name, c.serial)
}

func (c *clerk) pick[T any](from []T) T { return from[c.random.IntN(len(from))] }

func (c *clerk) work() {
	if len(c.active) < 50 {
		p := &patron{id: c.newID()}
		c.active = append(c.active, p)
		c.record(p, "soak.kept")
	}
	switch p, dice := c.pick(c.active), c.random.IntN(1000); {
	case dice < 550:
		c.record(p, "soak.kept")
	case dice < 700:
		c.record(p, "soak.brief")
	case dice < 850:
		c.look(p, p.kept)
	case dice < 900:
		c.resend(p)
	case dice < 910:
		c.erase(p)
	case dice < 912:
		c.expire()
	case len(c.erased) > 0:
		p = c.pick(c.erased)
		c.resend(p)
		c.look(p, nil)
	}
}

func (c *clerk) record(p *patron, action string) {
	events := make([]string, 1+c.random.IntN(5))
	for i := range events {
		id := c.newID()
		events[i] = p.event(id, action)
		c.change(func() { c.facts[id] = fact{} })
	}
	for _, receipt := range c.insist(http.MethodPost, "/v1/events", st.Array(events...)).As[trilha.Receipts]().Receipts {
		f := fact{acknowledged: now(), receipt: receipt, person: p.id}
		if action == "soak.brief" {
			recordedAt, err := time.Parse(time.RFC3339, receipt.RecordedAt)
			st.Check(c.t, err)
			f.due = moment(recordedAt.Add(shortLife))
		} else {
			p.kept = append(p.kept, receipt.EventID)
		}
		c.change(func() { c.facts[receipt.EventID] = f })
	}
}

func (c *clerk) resend(p *patron) {
	id := c.pick(p.kept)
	var first trilha.Receipt
	c.change(func() { first = c.facts[id].receipt })
	again := c.insist(http.MethodPost, "/v1/events", p.event(id, "soak.kept")).As[trilha.Receipts]().Receipts[0]
	if first.Duplicate = true; again != first {
		c.t.Fatalf("%+v was acknowledged, and its resend got %+v", first, again)
	}
}

// look wants a search by e-mail to find exactly these events, and a reveal to have the diary only if there are any.
func (c *clerk) look(p *patron, want []string) {
	var found []string
	query := st.Query("person="+p.email(), "action=soak.kept", "order=asc", "limit=1000")
	for cursor := ""; ; {
		page := c.insist(http.MethodGet, "/v1/events"+query+cursor, "").As[trilha.Page]()
		for _, entry := range page.Events {
			found = append(found, st.Decode[trilha.Event](c.t, entry.Record).EventID)
		}
		if cursor = "&cursor=" + page.NextCursor; page.NextCursor == "" {
			break
		}
	}
	if !slices.Equal(found, want) {
		c.t.Fatalf("a search for %s finds %v, want %v", p.id, found, want)
	}
	id := c.pick(p.kept)
	revealed := c.insist(http.MethodPost, "/v1/events/"+id+"/reveal", `{"reason":"soak"}`).OK()
	if strings.Contains(revealed, "diary of "+id) != (want != nil) {
		c.t.Fatalf("%s, whose person has %d events to be found, is revealed as %s", id, len(want), revealed)
	}
	c.count("searches")
}

func (c *clerk) erase(p *patron) {
	asked := now()
	c.change(func() { c.erasures[p.id] = erasure{asked: asked} })
	order := st.JSON(map[string]any{"ids": []string{p.id, p.email()}, "reason": "soak", "confirm": true})
	if done := c.insist(http.MethodPost, "/v1/person/erase", order).As[retention.Erasure](); len(done.Deferred) > 0 {
		c.t.Fatalf("the erasure of %s is deferred: %+v", p.id, done)
	}
	c.change(func() { c.erasures[p.id] = erasure{asked, now()} })
	c.active, c.erased = slices.DeleteFunc(c.active, func(other *patron) bool { return other == p }), append(c.erased, p)
	c.look(p, nil)
	c.count("erasures")
}

func (s *soak) expire() {
	done := s.insist(http.MethodPost, "/v1/expiry", `{"confirm":true}`).As[retention.Expiry]()
	if done.Suspended {
		s.t.Fatal("expiry is suspended")
	}
	s.change(func() { s.expiries = append(s.expiries, expiry{done.At, now()}) })
	s.count("expiries")
}

// serveTool is the MCP server. A call that reaches it must have been recorded as started.
func (s *soak) serveTool(w http.ResponseWriter, r *http.Request) {
	id, arrived := readCallID(r)
	if !arrived {
		return
	}
	s.change(func() { s.facts[id+".started"] = fact{acknowledged: now()} })
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"CPF 529.982.247-25"}]}}`)
}

// callTool may fail, but a result that arrives must have been recorded as ended.
func (s *soak) callTool() {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_sql","arguments":{"sql":"SELECT cpf FROM debts"}}}`
	answer, err := s.agent.Load().Try(http.MethodPost, "", call, "Content-Type", "application/json")
	var reply struct {
		Result struct {
			Meta map[string]any `json:"_meta"`
		} `json:"result"`
	}
	if err == nil && json.Unmarshal([]byte(answer.Body), &reply) == nil && reply.Result.Meta != nil {
		s.change(func() {
			s.facts[fmt.Sprint(reply.Result.Meta[mcprecord.MetaCallID], ".ended")] = fact{acknowledged: now()}
		})
		s.count("MCP calls")
	}
}
