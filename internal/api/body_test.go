package api_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// padded returns a request of size bytes that is cheap to record.
func padded(id string, size int) string {
	event := st.Event(id, "a", "x")
	return event + strings.Repeat(" ", size-len(event))
}

// sendOver sends body in even parts, and takes at least that long.
func sendOver(conn *st.Conn, body string, duration time.Duration) {
	const parts = 32
	for i := range parts {
		conn.Send(body[i*len(body)/parts : (i+1)*len(body)/parts])
		time.Sleep(duration / parts)
	}
}

// The tests of this file run alone: a starved process would look like a slow client.

func TestSlowAndBrokenUploads(t *testing.T) {
	s := st.Start(t, st.Config(t))
	// These mostly wait, so all run at once, whatever -parallel says.
	var running sync.WaitGroup
	run := func(name string, test func(*testing.T, st.Client)) {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, s.In(t)) }) })
	}

	run("a steady upload may outlast the timeout", func(_ *testing.T, c st.Client) {
		body := padded("steady", 2<<20)
		conn := c.StartAppend(len(body))
		sendOver(conn, body, api.ReadTimeout+time.Second)
		conn.Answer().OK()
	})
	run("a stall is refused, however much came before", func(_ *testing.T, c st.Client) {
		body := padded("stalled", 8<<20)
		conn := c.StartAppend(len(body) + 1)
		conn.Send(body)
		conn.Answer().Refused(http.StatusRequestTimeout)
	})
	run("a trickle is refused", func(_ *testing.T, c st.Client) {
		conn := c.StartAppend(1 << 20)
		conn.Send(st.Event("trickled", "a", "x"))
		go func() {
			for err := error(nil); err == nil; time.Sleep(300 * time.Millisecond) {
				_, err = io.WriteString(conn, " ")
			}
		}()
		conn.Answer().Refused(http.StatusRequestTimeout)
	})
	run("a head that never ends is dropped", func(t *testing.T, c st.Client) {
		conn := c.Dial()
		conn.Send("POST /v1/events HTTP/1.1\r\nHost: trilha\r\n")
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("the server kept the connection: %v", err)
		}
	})
	run("a body that is cut short is not recorded in part", func(t *testing.T, c st.Client) {
		line := st.Event("cut", "a", "x") + "\n"
		conn := c.StartAppend(2*len(line), "Content-Type: "+ndjson)
		conn.Send(line)
		st.Check(t, conn.Conn.(*net.TCPConn).CloseWrite())
		conn.Answer().Refused(http.StatusBadRequest)
	})
	run("an oversized body is refused before it is sent", func(_ *testing.T, c st.Client) {
		c.StartAppend(1 << 40).Answer().Refused(http.StatusRequestEntityTooLarge)
		c.StartAppend(1<<40, "Expect: 100-continue").Answer().Refused(http.StatusRequestEntityTooLarge)
	})
	run("a client that sends all before it reads gets its refusal", func(_ *testing.T, c st.Client) {
		body := padded("oversized", trilha.MaxRequestBytes+8<<20)
		for _, duration := range []time.Duration{0, api.ReadTimeout + time.Second} {
			conn := c.StartAppend(len(body))
			sendOver(conn, body, duration)
			conn.Answer().Refused(http.StatusRequestEntityTooLarge)
		}
		conn := c.With("wrong").StartAppend(len(body))
		conn.Send(body)
		conn.Answer().Refused(http.StatusUnauthorized)
	})
	run("an oversized body of unstated size", func(_ *testing.T, c st.Client) {
		body := padded("chunked", trilha.MaxRequestBytes+8<<20)
		conn := c.Dial()
		conn.Send("POST /v1/events HTTP/1.1\r\nHost: trilha\r\nTransfer-Encoding: chunked\r\nAuthorization: Bearer " + c.Token + "\r\n\r\n")
		conn.Send(fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body))
		conn.Answer().Refused(http.StatusRequestEntityTooLarge)
	})
	running.Wait()

	if ids := s.IDs(); ids != "steady" {
		t.Errorf("the trail has %q", ids)
	}
}

func TestOverloadIsRefusedAndPasses(t *testing.T) {
	s := st.Start(t, st.Config(t))
	// Together these are more than the server holds, and none can finish.
	const size, uploads = trilha.MaxRequestBytes, 6
	body := []byte(padded("held", size-1))
	answers := make(chan st.Answer, uploads)
	var conns []*st.Conn
	var running sync.WaitGroup
	for range uploads {
		conn := s.StartAppend(size)
		conns = append(conns, conn)
		running.Go(func() { _, _ = conn.Write(body) }) // The answer tells.
		running.Go(func() { answers <- conn.Answer() })
	}
	first := <-answers
	if first.Refused(http.StatusTooManyRequests); first.Header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	s.Record(st.Event("small", "a", "x"))

	for _, conn := range conns {
		_ = conn.Conn.(*net.TCPConn).CloseWrite() // The server may have closed it first.
	}
	running.Wait()
	s.Post("/v1/events", padded("large", size)).OK()
	if ids := s.IDs(); ids != "small large" {
		t.Errorf("the trail has %q", ids)
	}
}
